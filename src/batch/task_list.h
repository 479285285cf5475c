#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "batch/runner.h"
#include "batch/source_snapshot.h"

namespace moblur {

// An output frame to process. Its sources and neighbors were on disk when the run began.
struct Task {
  FrameResult* result = nullptr;
  std::span<const int> sources;  // a subrange of Job::sources
  SourceSnapshot frame_inputs;
  Provenance provenance;  // without warnings and report values; lists the neighbors to load
  // The neighbors that the existing output used. The frame fails if one of them is unusable.
  std::set<int> required_neighbors;
};

struct TaskList {
  std::vector<Task> tasks;
  std::map<int, SourceSnapshot> snapshots;  // by source frame
  std::optional<int> largest_source;        // by file size
};

// Decodes no pixels. Marks as failed the frames that lack a source, marks as skipped those whose
// outputs are up to date, and lists the others.
TaskList plan_tasks(const Job& job, bool skip_existing, OutputGuard& guard, Log& log,
                    std::vector<FrameResult>& results);

// Returns the error message for `frame` when `source` is unavailable because of `cause`.
std::string format_source_error(int frame, int source, const std::string& cause);

}  // namespace moblur
