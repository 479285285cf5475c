#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "batch/job.h"
#include "batch/output_guard.h"

namespace moblur {

struct RunOptions {
  bool skip_existing = false;
  bool keep_going = false;
  bool dry_run = false;
  // Steps overlap only while resident memory stays under this limit. One step may always run.
  std::int64_t memory_bytes = INT64_MAX;
  // No step starts once this is nonzero. A signal handler may set it.
  const std::atomic<int>* stop = nullptr;
};

// A frame stays Pending in a dry run, or if the run stops before it.
enum class Outcome : std::uint8_t { Failed, Pending, Written, Skipped };

struct FrameResult {
  int frame = 0;
  Outcome outcome = Outcome::Pending;
  std::vector<std::filesystem::path> outputs;
  std::string error;
  // The neighbors that were skipped.
  std::vector<int> lost_neighbors;
  // For a failed frame: its required source frames that are not rendered yet.
  std::vector<int> missing_sources;
  std::map<std::string, ReportValue> report_values;
  double seconds = 0;  // processing and writing
};

struct RunEvents {
  Log& log;
  // Called once for each frame that is no longer pending. Calls are serialized.
  std::function<void(const FrameResult&)> finished;
};

// Adds the job's input files to the guard, with the files that they refer to if `with_references`.
void protect_inputs(const Job& job, bool with_references, OutputGuard& guard);

// Throws UsageError if several frames map to one path.
std::vector<std::filesystem::path> list_outputs(const Job& job);

// Runs the job on the current TBB arena and returns a result for each of its frames.
std::vector<FrameResult> run_job(const Job& job, const RunOptions& options, OutputGuard& guard,
                                 const RunEvents& events);

// Returns the frames with `outcome`, ascending. A frame with one result per subframe counts once,
// by the precedence failed, pending, written, skipped.
std::vector<int> filter_frames(Outcome outcome, const std::vector<FrameResult>& results);

// Returns the error message for the exception being handled.
std::string describe_current_exception();

}  // namespace moblur
