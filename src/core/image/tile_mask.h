#pragma once

#include <numeric>
#include <vector>

#include "core/image/image.h"

namespace moblur {

// The square tiles of an Image that need processing.
class TileMask {
 public:
  static constexpr int kDefaultTilePx = 8;

  TileMask() = default;
  // Selects the tiles of `window` for which is_selected(tile) holds. `tile_px` is a power of two.
  TileMask(const Window& window, const std::function<bool(const Window&)>& is_selected,
           int tile_px = kDefaultTilePx);

  const Window& window() const { return window_; }
  bool contains(int x, int y) const {
    return window_.contains(x, y) && flags_(x >> tile_shift_, y >> tile_shift_) != 0;
  }
  // The mask for the next pyramid level. It selects everything once tiles are single pixels.
  TileMask downsample_2x() const;

  // Calls visit(run) for each horizontal run of selected tiles.
  template <class Visit>
  void parallel_for_runs(Visit visit, const Progress& progress = {}) const {
    const auto visit_task = [&](int task) { std::ranges::for_each(tasks_[task], visit); };
    parallel_for(static_cast<int>(tasks_.size()), visit_task, progress);
  }
  template <class Visit>
  void parallel_for_pixels(Visit visit) const {
    parallel_for_runs([&](const Window& run) { for_each_pixel(run, visit); });
  }

  // The sum of term(x, y), in an order that does not depend on the number of threads.
  template <class Term>
  Color compute_sum(Term term) const {
    const std::vector<Color> sums = parallel_map(static_cast<int>(tasks_.size()), [&](int task) {
      Color sum{};
      for (const Window& run : tasks_[task])
        for_each_pixel(run, [&](int x, int y) { sum += term(x, y); });
      return sum;
    });
    return std::accumulate(sums.begin(), sums.end(), Color{});
  }

  // The image that is compute(x, y) inside the mask and `outside` elsewhere.
  template <class Compute, class T = std::invoke_result_t<Compute, int, int>>
  Image<T> make_image(Compute compute, T outside = T()) const {
    Image<T> image(window_, outside);
    parallel_for_pixels([&](int x, int y) { image(x, y) = compute(x, y); });
    return image;
  }

 private:
  Window window_;
  int tile_shift_ = 0;
  FlagImage flags_;                         // by tile
  std::vector<std::vector<Window>> tasks_;  // the runs that one thread processes together
};

}  // namespace moblur
