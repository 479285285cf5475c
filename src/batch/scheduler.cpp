// A step starts only when its dependencies are complete, and each finished step starts those that
// it unblocks. No thread blocks: an idle one steals work from the parallel loops of running steps.

#include "batch/scheduler.h"

#include <fmt/format.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <ranges>
#include <utility>

#include "batch/fingerprint.h"
#include "batch/resources.h"

namespace moblur {
namespace {

// One frame's parallel loops saturate about this many threads.
constexpr int kThreadsPerFrame = 4;

// One task's use of one source.
struct SourceUse {
  int task = 0;
  int source = 0;
  bool restart = false;  // restarts the fold's accumulator
};

// The outcome of loading a source.
struct LoadResult {
  std::shared_ptr<const std::any> value;
  std::string error;
  // True after an Error. Other exceptions, such as bad_alloc, are not caused by the source.
  bool is_damaged = false;
};

struct Slot {
  int uses_left = 0;
  bool started = false;
  bool done = false;
  LoadResult loaded;
};

struct TaskState {
  std::size_t end_use = 0;  // one past the task's last index in uses_
  std::any folded;
  bool is_folded = false;
};

// Runs `step` and returns its error message, or an empty string.
template <class Step>
std::string capture_error(const Step& step) {
  try {
    step();
    return "";
  } catch (const std::exception&) {
    return describe_current_exception();
  }
}

LoadResult load_source(const Job& job, int source, const SourceSnapshot& snapshot) {
  LoadResult loaded;
  loaded.error = capture_error([&] {
    try {
      auto value = std::make_shared<const std::any>(job.load(source));
      snapshot.verify();
      loaded.value = std::move(value);
    } catch (const Error&) {
      snapshot.verify();
      loaded.is_damaged = true;
      throw;
    }
  });
  return loaded;
}

class TaskContext : public FrameContext {
 public:
  TaskContext(const Job& job, const Task& task, Log& run_log)
      : provenance(task.provenance), job_(job), task_(task) {
    frame = task.result->frame;
    log.on_note = [&run_log](const std::string& text) { run_log.note(text); };
  }

  void skip_neighbor(int neighbor, const std::string& cause) override {
    drop_neighbor(neighbor, cause, job_.neighbors != NeighborPolicy::Require);
  }

  std::map<int, LoadResult> sources;
  Provenance provenance;

 private:
  const std::any* find(int number) override {
    const LoadResult loaded = sources[number];
    if (loaded.error.empty()) return loaded.value.get();
    if (loaded.is_damaged && job_.neighbors == NeighborPolicy::Auto &&
        !task_.required_neighbors.contains(number)) {
      throw Error(format_source_error(frame, number, loaded.error) +
                  " --neighbors available would omit it.");
    }
    drop_neighbor(number, loaded.error,
                  loaded.is_damaged && job_.neighbors == NeighborPolicy::Available);
    return nullptr;
  }

  void drop_neighbor(int neighbor, const std::string& cause, bool is_allowed) {
    if (!is_allowed || task_.required_neighbors.contains(neighbor))
      throw Error(format_source_error(frame, neighbor, cause));
    sources[neighbor] = {};
    task_.result->lost_neighbors.push_back(neighbor);
    // Strip the directory from the path at the start of `cause`, since the warning is stored.
    const std::string path = cause.substr(0, cause.find(": "));
    log.warn(WarningCode::NeighborUnusable, {frame},
             fmt::format("frame {} is not usable as a neighbor: {}", neighbor,
                         cause.substr(path.rfind('/') + 1)));
    provenance.neighbors.erase(neighbor);
    // The planner never produces this fingerprint, so a restart retries the neighbor.
    provenance.fingerprint =
        make_fingerprint(fmt::format("{} without {}", provenance.fingerprint, neighbor));
  }

  const Job& job_;
  const Task& task_;
};

class Scheduler {
 public:
  Scheduler(const Job& job, const TaskList& list, const RunOptions& options, OutputGuard& guard,
            const RunEvents& events)
      : job_(job),
        tasks_(list.tasks),
        snapshots_(list.snapshots),
        options_(options),
        guard_(guard),
        events_(events),
        states_(tasks_.size()) {
    for (int task = 0; task < std::ssize(tasks_); ++task) list_uses(task);
    // Estimate from the largest source: in a cropped render the first frame may be much smaller.
    if (job.estimate_source_bytes && list.largest_source && tasks_.size() > 1) {
      capture_error(
          [&] { largest_source_bytes_ = job.estimate_source_bytes(*list.largest_source); });
    }
  }

  void run() {
    {
      const std::scoped_lock lock(mutex_);
      start_steps();
    }
    group_.wait();
  }

 private:
  bool has_fold() const { return static_cast<bool>(job_.fold.add); }

  void list_uses(int task) {
    std::span<const int> added = tasks_[task].sources;
    bool restart = true;
    if (job_.fold.continues && !uses_.empty() &&
        std::ranges::binary_search(added, uses_.back().source)) {
      restart = false;
      added = {std::ranges::upper_bound(added, uses_.back().source), added.end()};
    }
    std::vector<int> sources(added.begin(), added.end());
    sources.append_range(std::views::keys(tasks_[task].provenance.neighbors));
    for (const int source : sources) {
      uses_.push_back({task, source, std::exchange(restart, false)});
      ++slots_[source].uses_left;
    }
    states_[task].end_use = uses_.size();
  }

  // The members from here to `launch` are called with the mutex held.

  // Later stages go first, since they free memory.
  void start_steps() {
    while (can_start() && (start_processing() || start_fold() || start_load())) {
    }
  }

  bool can_start() const {
    if (failed_ || (options_.stop != nullptr && *options_.stop != 0)) return false;
    if (running_ == 0) return true;
    // Running steps may not have allocated yet, so add step_bytes_ for each to the resident size.
    return step_bytes_ && get_memory_usage().resident_bytes + (running_ + 1) * *step_bytes_ <=
                              options_.memory_bytes;
  }

  std::size_t get_first_use_index(int task) const {
    return task == 0 ? 0 : states_[task - 1].end_use;
  }

  LoadResult take_source(int source) {
    Slot& slot = slots_[source];
    return --slot.uses_left == 0 ? std::move(slot.loaded) : slot.loaded;
  }

  bool start_load() {
    while (next_load_ < uses_.size() && slots_[uses_[next_load_].source].started) ++next_load_;
    if (next_load_ == uses_.size() ||
        loading_ >= max_frames_in_flight_ + (processing_ == 0 ? 1 : 0))
      return false;
    const SourceUse& use = uses_[next_load_];
    if (has_fold() ? next_load_ > next_add_ + max_frames_in_flight_
                   : use.task >= next_process_ + max_frames_in_flight_)
      return false;

    slots_[use.source].started = true;
    ++loading_;
    launch([this, source = use.source] { load(source); });
    return true;
  }

  // Accumulates the next source, or takes the fold result of a task whose sources are all added.
  bool start_fold() {
    if (!has_fold() || folding_ || next_fold_result_ == std::ssize(tasks_)) return false;
    if (next_add_ == states_[next_fold_result_].end_use) {
      if (next_fold_result_ >= next_process_ + max_frames_in_flight_) return false;
      launch([this, task = next_fold_result_++] { take_fold_result(task); });
    } else {
      if (!slots_[uses_[next_add_].source].done) return false;
      launch([this, use = uses_[next_add_++]] { add(use); });
    }
    folding_ = true;
    return true;
  }

  bool is_ready(int task) {
    if (has_fold()) return states_[task].is_folded;
    return std::all_of(uses_.data() + get_first_use_index(task),
                       uses_.data() + states_[task].end_use,
                       [&](const SourceUse& use) { return slots_[use.source].done; });
  }

  bool start_processing() {
    if (next_process_ == std::ssize(tasks_) || processing_ >= max_frames_in_flight_ ||
        writing_ > max_frames_in_flight_)
      return false;
    if (!is_ready(next_process_)) return false;
    ++processing_;
    launch([this, task = next_process_++] { process_and_write(task); });
    return true;
  }

  // Moves the task's sources into `context`, or sets the task's error.
  void assign_sources(int index, TaskContext& context) {
    const Task& task = tasks_[index];
    context.folded = std::exchange(states_[index].folded, {});
    for (std::size_t use = get_first_use_index(index); !has_fold() && use < states_[index].end_use;
         ++use) {
      context.sources[uses_[use].source] = take_source(uses_[use].source);
    }
    if (task.sources.empty()) return;
    const auto first_error = errors_.lower_bound(task.sources.front());
    if (first_error != errors_.end() && first_error->first <= task.sources.back()) {
      task.result->error =
          format_source_error(context.frame, first_error->first, first_error->second);
    }
  }

  template <class Step>
  void launch(Step step) {
    ++running_;
    group_.run([this, step] {
      step();
      const std::scoped_lock lock(mutex_);
      --running_;
      // The first step runs alone and loads one frame. Processing needs about twice that memory.
      if (!step_bytes_)
        step_bytes_ = 2 * std::max(get_memory_usage().peak_bytes, largest_source_bytes_);
      start_steps();
    });
  }

  // The steps, which hold the mutex only around their bookkeeping.

  void load(int source) {
    LoadResult loaded = load_source(job_, source, snapshots_.at(source));
    const std::scoped_lock lock(mutex_);
    if (!loaded.error.empty()) errors_[source] = loaded.error;
    Slot& slot = slots_[source];
    slot.loaded = std::move(loaded);
    slot.done = true;
    --loading_;
  }

  // Accumulation continues past a failed source. Only the frames that depend on it fail.
  void add(const SourceUse& use) {
    std::unique_lock lock(mutex_);
    std::shared_ptr<const std::any> loaded = take_source(use.source).value;
    lock.unlock();
    must_restart_ = must_restart_ || use.restart;
    const std::string error = capture_error([&] {
      if (!loaded) return;
      job_.fold.add(tasks_[use.task].result->frame, use.source, *loaded, must_restart_);
      must_restart_ = false;
    });
    loaded.reset();
    lock.lock();
    if (!error.empty()) errors_[use.source] = error;
    folding_ = false;
  }

  void take_fold_result(int task) {
    FrameResult& result = *tasks_[task].result;
    std::any total;
    if (!must_restart_)
      result.error = capture_error([&] { total = job_.fold.result(result.frame); });
    const std::scoped_lock lock(mutex_);
    states_[task].folded = std::move(total);
    states_[task].is_folded = true;
    folding_ = false;
  }

  // Processing may reread input files long after loading. A continuing fold rereads only its last
  // source, which is in frame_inputs.
  void verify_sources(const Task& task) const {
    task.frame_inputs.verify();
    if (job_.fold.continues) return;
    for (const int source : task.sources) snapshots_.at(source).verify();
    for (const auto& [neighbor, hash] : task.provenance.neighbors) snapshots_.at(neighbor).verify();
  }

  struct ProcessedFrame {
    std::vector<EncodeStep> steps;
    Provenance provenance;
  };

  ProcessedFrame process(int index) {
    const Task& task = tasks_[index];
    FrameResult& result = *task.result;
    TaskContext context(job_, task, events_.log);
    std::unique_lock lock(mutex_);
    assign_sources(index, context);
    lock.unlock();
    if (!result.error.empty()) return {};
    std::vector<EncodeStep> steps;
    result.error = capture_error([&] { steps = job_.process(context); });
    // A changed source takes precedence over other errors, which it may have caused.
    if (auto error = capture_error([&] { verify_sources(task); }); !error.empty())
      result.error = std::move(error);
    if (!result.error.empty()) return {};
    result.report_values = context.provenance.report_values = std::move(context.report_values);
    context.provenance.warnings = context.log.warnings();
    events_.log.add_warnings(context.provenance.warnings);
    return {std::move(steps), std::move(context.provenance)};
  }

  void process_and_write(int task) {
    const auto start = std::chrono::steady_clock::now();
    FrameResult& result = *tasks_[task].result;
    ProcessedFrame processed = process(task);

    std::unique_lock lock(mutex_);
    --processing_;
    if (!processed.steps.empty()) {
      ++writing_;
      start_steps();
      lock.unlock();
      result.error = capture_error([&] {
        // Check all outputs first, so that a rejected file does not leave the frame partly
        // replaced.
        for (const std::filesystem::path& output : result.outputs) guard_.check(output);
        for (const EncodeStep& encode : processed.steps) guard_.write(encode(processed.provenance));
      });
      processed.steps.clear();
      lock.lock();
      --writing_;
    }
    result.outcome = result.error.empty() ? Outcome::Written : Outcome::Failed;
    result.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    failed_ = failed_ || (result.outcome == Outcome::Failed && !options_.keep_going);
    events_.finished(result);
  }

  const Job& job_;
  const std::vector<Task>& tasks_;
  const std::map<int, SourceSnapshot>& snapshots_;
  const RunOptions& options_;
  OutputGuard& guard_;
  const RunEvents& events_;
  const int max_frames_in_flight_ =
      (tbb::this_task_arena::max_concurrency() - 1) / kThreadsPerFrame + 1;
  std::vector<SourceUse> uses_;
  std::int64_t largest_source_bytes_ = 0;
  bool must_restart_ = false;  // accessed only by the one running fold step

  std::mutex mutex_;  // guards all below
  std::map<int, Slot> slots_;
  std::map<int, std::string> errors_;  // by source
  std::vector<TaskState> states_;
  std::size_t next_load_ = 0;  // these two index uses_
  std::size_t next_add_ = 0;
  int next_fold_result_ = 0;  // these two index tasks_
  int next_process_ = 0;
  int running_ = 0;
  int loading_ = 0;
  int processing_ = 0;
  int writing_ = 0;
  bool folding_ = false;
  bool failed_ = false;
  std::optional<std::int64_t> step_bytes_;
  tbb::task_group group_;
};

}  // namespace

void run_tasks(const Job& job, const TaskList& list, const RunOptions& options, OutputGuard& guard,
               const RunEvents& events) {
  Scheduler(job, list, options, guard, events).run();
}

}  // namespace moblur
