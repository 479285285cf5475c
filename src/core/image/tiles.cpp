#include "core/image/tiles.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <mutex>

namespace moblur {

void parallel_for(int count, const std::function<void(int)>& body, const Progress& progress) {
  std::mutex mutex;
  int finished_count = 0;
  bool is_cancelled = false;
  const auto run = [&](int index) {
    body(index);
    if (!progress) return;
    const std::scoped_lock lock(mutex);
    is_cancelled = is_cancelled || !progress(static_cast<double>(++finished_count) / count);
    if (is_cancelled) throw Cancelled();
  };
  // An isolated context keeps an exception in another task from cancelling this loop.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(0, count, run, context); });
}

void report_progress(const Progress& progress, double fraction) {
  if (progress && !progress(fraction)) throw Cancelled();
}

Progress make_subrange(Progress progress, double begin, double end) {
  if (!progress) return {};
  return [progress = std::move(progress), begin, end](double fraction) {
    return progress(std::lerp(begin, end, fraction));
  };
}

Progress make_step_range(Progress progress, std::size_t index, std::size_t count) {
  const auto total = static_cast<double>(count);
  return make_subrange(std::move(progress), static_cast<double>(index) / total,
                       static_cast<double>(index + 1) / total);
}

void for_each_band(const Window& window, const std::function<void(const Window&)>& body) {
  const TileGrid bands = make_bands(window);
  parallel_for(bands.count(), [&](int index) { body(bands.tile(index)); });
}

}  // namespace moblur
