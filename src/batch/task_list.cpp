#include "batch/task_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "batch/fingerprint.h"
#include "core/image/tiles.h"

namespace moblur {
namespace {

constexpr const char* kRestartRemedy =
    " The existing output is kept. To replace it anyway, delete it or omit --skip-existing.";

// The outputs of one frame from an earlier run.
struct ExistingFrame {
  std::optional<Provenance> provenance;  // of its first intact file
  bool is_complete = false;              // all of its files are intact, with one fingerprint
};

ExistingFrame read_existing_frame(const FrameResult& result, OutputGuard& guard) {
  ExistingFrame existing{.is_complete = true};
  for (const std::filesystem::path& output : result.outputs) {
    const std::optional<Provenance> provenance = guard.get_status(output).provenance;
    if (!existing.provenance) existing.provenance = provenance;
    if (!provenance || provenance->fingerprint != existing.provenance->fingerprint)
      existing.is_complete = false;
  }
  return existing;
}

// Frames, and the neighbors that they lack.
struct MissingNeighbors {
  std::vector<int> frames;
  std::set<int> neighbors;

  void add(int frame, const std::vector<int>& missing) {
    if (!missing.empty()) frames.push_back(frame);
    neighbors.insert_range(missing);
  }

  void warn(const Job& job, const char* consequence, Log& log) const {
    if (frames.empty()) return;
    log.warn(WarningCode::NeighborMissing, frames,
             fmt::format("{}: missing as neighbors: {}. {}", job.inputs.front().text(),
                         format_frame_list({neighbors.begin(), neighbors.end()}), consequence));
  }
};

class Planner {
 public:
  Planner(const Job& job, Log& log) : job_(job), log_(log) {
    for (const int source : job.sources) {
      const SourceSnapshot& snapshot = get_snapshot(source);
      hash_sums_.push_back(hash_sums_.back() + snapshot.compute_hash());
      if (!snapshot.error.empty()) unavailable_.insert(source);
    }
  }

  void plan_frame(FrameResult& result, const ExistingFrame& existing) {
    const FrameDependencies dependencies =
        job_.get_dependencies ? job_.get_dependencies(result.frame) : FrameDependencies{};
    Task task = make_task(result, dependencies.sources);
    Provenance& provenance = task.provenance;
    const bool is_restart = existing.provenance && existing.provenance->origin == provenance.origin;
    const Provenance previous = is_restart ? *existing.provenance : Provenance();
    if (result.error.empty()) result.error = find_lost_inputs(previous, provenance);
    const std::vector<int> removed = add_neighbors(dependencies, previous, task);
    // Not a restart: regenerate the frame even if a neighbor that it used before is gone.
    for (const int neighbor : dependencies.possible_neighbors) {
      if (!is_restart && job_.neighbors != NeighborPolicy::Off && existing.provenance &&
          existing.provenance->neighbors.contains(neighbor))
        result.lost_neighbors.push_back(neighbor);
    }
    for (const auto& [neighbor, hash] : provenance.neighbors)
      provenance.fingerprint =
          make_fingerprint(fmt::format("{} {} {}", provenance.fingerprint, neighbor, hash));

    const bool is_current = existing.is_complete && existing.provenance &&
                            existing.provenance->fingerprint == provenance.fingerprint;
    for (const int neighbor : removed) {
      if (!is_current) fail_frame(result, neighbor, get_snapshot(neighbor), kRestartRemedy);
    }
    if (!result.error.empty()) {
      result.outcome = Outcome::Failed;
      return;
    }
    lost_.add(result.frame, result.lost_neighbors);
    if (!is_current) {
      list_.tasks.push_back(std::move(task));
      return;
    }
    result.outcome = Outcome::Skipped;
    result.report_values = existing.provenance->report_values;
    log_.add_warnings(existing.provenance->warnings);
    removed_.add(result.frame, removed);
  }

  TaskList finish() && {
    lost_.warn(job_, "The adjacent frames are blurred without them.", log_);
    removed_.warn(job_, "The outputs that were made with them are kept.", log_);
    const auto get_size = [](const auto& entry) { return entry.second.byte_count; };
    if (!list_.snapshots.empty())
      list_.largest_source = std::ranges::max_element(list_.snapshots, {}, get_size)->first;
    return std::move(list_);
  }

 private:
  const SourceSnapshot& get_snapshot(int source) {
    const auto [entry, is_new] = list_.snapshots.try_emplace(source, job_.inputs, source);
    if (is_new && job_.list_references && entry->second.error.empty()) {
      for (const auto& path : job_.list_references(source)) entry->second.add_reference(path);
    }
    return entry->second;
  }

  // Returns an error message if `current` has fewer inputs than `previous`, or an empty string.
  std::string find_lost_inputs(const Provenance& previous, const Provenance& current) const {
    const bool lacks_input = previous.input_count > current.input_count;
    if (!lacks_input && (job_.is_range_final || previous.source_count <= current.source_count))
      return "";
    return fmt::format("it was made from {} frames of {} sequences, and now has {} frames of {}.{}",
                       previous.source_count, previous.input_count, current.source_count,
                       current.input_count, kRestartRemedy);
  }

  // Keeps the first error.
  static void fail_frame(FrameResult& result, int source, const SourceSnapshot& snapshot,
                         const char* remedy) {
    if (snapshot.is_missing && !std::ranges::contains(result.missing_sources, source))
      result.missing_sources.push_back(source);
    if (result.error.empty())
      result.error = format_source_error(result.frame, source, snapshot.error) + remedy;
  }

  // Sets the result's error if a source is unavailable.
  Task make_task(FrameResult& result, const FrameRange& range) {
    const auto first = std::ranges::lower_bound(job_.sources, range.first);
    const auto end = std::ranges::upper_bound(job_.sources, range.last);
    Task task{&result, {first, end}, {job_.frame_inputs, result.frame}};
    constexpr const char* kCurrentFrameRemedy = " Render it, or leave it out of --frames.";
    for (auto source = unavailable_.lower_bound(range.first);
         source != unavailable_.end() && range.contains(*source); ++source) {
      fail_frame(result, *source, get_snapshot(*source),
                 *source == result.frame ? kCurrentFrameRemedy : " Render it.");
    }
    if (!task.frame_inputs.error.empty())
      fail_frame(result, result.frame, task.frame_inputs, kCurrentFrameRemedy);

    const std::uint64_t main_hash = first == end ? 0 : get_snapshot(end[-1]).compute_hash(1);
    task.provenance = {
        .fingerprint = make_fingerprint(fmt::format(
            "{}\n{}\n{}\nframe {}\n{} {}", MOBLUR_VERSION, job_.options, job_.settings,
            result.frame,
            hash_sums_[end - job_.sources.begin()] - hash_sums_[first - job_.sources.begin()],
            task.frame_inputs.compute_hash())),
        .origin = fmt::format("{:016x}", compute_stable_hash(job_.options) ^ main_hash),
        .input_count = static_cast<int>(job_.inputs.size()),
        .source_count = static_cast<int>(task.sources.size())};
    return task;
  }

  // Returns the neighbors of `previous` that have been removed from disk. They keep their recorded
  // hashes, so that the fingerprint shows whether anything else has changed.
  std::vector<int> add_neighbors(const FrameDependencies& dependencies, const Provenance& previous,
                                 Task& task) {
    std::vector<int> removed;
    if (job_.neighbors == NeighborPolicy::Off) return removed;
    std::set<int> candidates(std::from_range, dependencies.neighbors);
    for (const int neighbor : dependencies.possible_neighbors) {
      if (previous.neighbors.contains(neighbor)) candidates.insert(neighbor);
    }
    for (const int neighbor : candidates) {
      const SourceSnapshot& snapshot = get_snapshot(neighbor);
      const bool was_used = previous.neighbors.contains(neighbor);
      const bool is_required = job_.neighbors == NeighborPolicy::Require &&
                               std::ranges::contains(dependencies.neighbors, neighbor);
      if (snapshot.error.empty()) {
        task.provenance.neighbors[neighbor] = fmt::format("{:016x}", snapshot.compute_hash());
        if (was_used) task.required_neighbors.insert(neighbor);
      } else if (was_used && !is_required) {
        task.provenance.neighbors[neighbor] = previous.neighbors.at(neighbor);
        removed.push_back(neighbor);
      } else if (job_.neighbors != NeighborPolicy::Available) {
        fail_frame(*task.result, neighbor, snapshot,
                   " Render it, or give --neighbors available to omit it.");
      } else if (task.result->error.empty()) {
        task.result->lost_neighbors.push_back(neighbor);
      }
    }
    return removed;
  }

  const Job& job_;
  Log& log_;
  TaskList list_;
  // Prefix sums of the sources' hashes, so that hashing a range is O(1) even for a long pre-roll.
  std::vector<std::uint64_t> hash_sums_{0};
  std::set<int> unavailable_;
  MissingNeighbors lost_;
  MissingNeighbors removed_;
};

}  // namespace

TaskList plan_tasks(const Job& job, bool skip_existing, OutputGuard& guard, Log& log,
                    std::vector<FrameResult>& results) {
  std::vector<ExistingFrame> existing(results.size());
  parallel_for(skip_existing ? static_cast<int>(results.size()) : 0,
               [&](int index) { existing[index] = read_existing_frame(results[index], guard); });
  Planner planner(job, log);
  for (auto [result, previous] : std::views::zip(results, existing))
    planner.plan_frame(result, previous);
  return std::move(planner).finish();
}

std::string format_source_error(int frame, int source, const std::string& cause) {
  return source == frame ? cause : fmt::format("it needs frame {}: {}", source, cause);
}

}  // namespace moblur
