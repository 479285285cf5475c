#include "batch/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <new>

#include "batch/scheduler.h"
#include "batch/task_list.h"

namespace moblur {

void protect_inputs(const Job& job, bool with_references, OutputGuard& guard) {
  const auto list_frames = [](const FilePattern& input) {
    return input.is_sequence() ? input.list_frames_on_disk() : std::vector{0};
  };
  std::vector<FilePattern> inputs = job.inputs;
  inputs.append_range(job.frame_inputs);
  guard.add_inputs([=, list_references = with_references ? job.list_references : nullptr] {
    OutputGuard::Paths paths;
    for (const FilePattern& input : inputs) {
      for (const int frame : list_frames(input)) paths.push_back(input.path(frame));
    }
    if (!list_references) return paths;
    for (const int frame : list_frames(inputs[0])) paths.append_range(list_references(frame));
    return paths;
  });
}

std::vector<std::filesystem::path> list_outputs(const Job& job) {
  std::vector<std::filesystem::path> paths;
  for (const FilePattern& output : job.outputs) {
    if (!output.is_sequence() && job.frames.size() > 1) {
      throw UsageError(
          fmt::format("{}: {} frames would be written to one name. Add a frame token (####).",
                      output.text(), job.frames.size()));
    }
    for (const int frame : job.frames) paths.push_back(output.path(frame));
  }
  return paths;
}

std::vector<FrameResult> run_job(const Job& job, const RunOptions& options, OutputGuard& guard,
                                 const RunEvents& events) {
  std::vector<FrameResult> results;
  for (const int frame : job.frames) {
    FrameResult& result = results.emplace_back(FrameResult{.frame = frame});
    for (const FilePattern& output : job.outputs) result.outputs.push_back(output.path(frame));
  }
  const TaskList tasks = plan_tasks(job, options.skip_existing, guard, events.log, results);
  bool failed = false;
  for (const FrameResult& result : results) {
    if (result.outcome != Outcome::Pending) events.finished(result);
    failed = failed || result.outcome == Outcome::Failed;
  }
  if (options.dry_run || (failed && !options.keep_going)) return results;

  remove_abandoned_writes(list_outputs(job));
  run_tasks(job, tasks, options, guard, events);
  return results;
}

std::vector<int> filter_frames(Outcome outcome, const std::vector<FrameResult>& results) {
  std::map<int, Outcome> outcomes;
  for (const FrameResult& result : results) {
    Outcome& combined = outcomes.try_emplace(result.frame, result.outcome).first->second;
    combined = std::min(combined, result.outcome);
  }
  std::vector<int> frames;
  for (const auto& [frame, combined] : outcomes) {
    if (combined == outcome) frames.push_back(frame);
  }
  return frames;
}

std::string describe_current_exception() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "out of memory. Raise the process's memory limit, or lower --memory or --threads.";
  } catch (const std::exception& failure) {
    return failure.what();
  }
}

}  // namespace moblur
