#include "cli/session.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "batch/resources.h"
#include "cli/signals.h"
#include "core/image/memory.h"
#include "io/sequence/shot.h"
#include "io/text/escape.h"
#include "io/text/name_list.h"
#include "passes/existing_output.h"

namespace moblur::cli {
namespace {

// Limits the log size when a whole frame list fails.
constexpr int kMaxErrorsShown = 100;
// A shorter run shows each warning once, at its end, with all of its frames.
constexpr double kWarningDelaySeconds = 10;

std::string format_frame_count(std::size_t count) {
  return fmt::format("{} frame{}", count, count == 1 ? "" : "s");
}

OutputStatus probe_output(const std::filesystem::path& path) {
  return path.native().ends_with(".json") ? probe_report(path) : passes::probe_image(path);
}

// The chunks of a farm job share their options, so each also gets a report named for its frames.
OutputGuard::Paths list_report_paths(const Invocation& invocation) {
  if (invocation.common.report.empty()) return {};
  OutputGuard::Paths paths{invocation.common.report};
  for (const Option& option : invocation.options.all()) {
    if (option.name != "--frames" || option.given_values.empty()) continue;
    const std::vector<int> frames = parse_frame_list(option.given_values.back());
    paths.emplace_back(invocation.common.report)
        .replace_extension(fmt::format("{}-{}.json", frames.front(), frames.back()));
  }
  return paths;
}

}  // namespace

ProgramSession::ProgramSession(const Invocation& invocation, Console& console, Report& report)
    : invocation_(invocation),
      console_(console),
      report_(report),
      guard_(probe_output),
      report_paths_(list_report_paths(invocation)) {
  log_.on_note = [this](const std::string& text) { console_.note(text); };
  guard_.add_inputs([&invocation] { return invocation.common.configs; });
}

std::int64_t ProgramSession::memory_bytes() const {
  return invocation_.common.memory_bytes.value_or(get_default_memory_budget());
}

double ProgramSession::get_elapsed_seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void ProgramSession::validate_reports() {
  // --overwrite takes effect in validate_outputs, once the inputs are known.
  if (!invocation_.common.overwrite) guard_.validate(report_paths_);
}

void ProgramSession::write_reports() {
  remove_abandoned_writes(report_paths_);
  for (const std::filesystem::path& path : report_paths_) {
    // The run may have ended before its inputs were known, but a modified report is never an input.
    if (invocation_.common.overwrite && guard_.get_status(path).state == OutputState::Modified)
      guard_.allow_overwrite();
    guard_.write(encode_report(path, report_));
  }
}

OutputGuard& ProgramSession::validate_outputs(std::span<const Job> jobs) {
  const bool overwrite = invocation_.common.overwrite;
  OutputGuard::Paths paths = report_paths_;
  // Listing the references opens every frame. They are foreign, so only --overwrite could replace
  // them.
  for (const Job& job : jobs) protect_inputs(job, overwrite, guard_);
  for (const Job& job : jobs) paths.append_range(list_outputs(job));
  if (overwrite) guard_.allow_overwrite();
  guard_.validate(paths);
  return guard_;
}

void ProgramSession::run(std::vector<Job> jobs) {
  std::size_t frame_count = 0;
  for (Job& job : jobs) {
    job.options =
        fmt::format("{} {}", invocation_.info.name, invocation_.options.get_fingerprint_values());
    warn_of_gaps(job);
    frame_count += job.frames.size();
  }
  report_.encoding = jobs[0].encoding;
  validate_outputs(jobs);
  RunOptions options = invocation_.common.run;
  options.memory_bytes = memory_bytes();
  limit_pixel_cache(options.memory_bytes / 4 * 3);  // reserves a quarter for other allocations
  options.stop = &get_stop_signal();

  const double start_seconds = get_elapsed_seconds();
  console_.start_progress(options.dry_run ? 0 : frame_count);
  for (const Job& job : jobs) {
    // After a failure, the later jobs are only planned, so that the report lists their frames.
    if (error_count_ > 0 && !options.keep_going) options.dry_run = true;
    report_.frames.append_range(
        run_job(job, options, guard_,
                {log_, [&](const FrameResult& result) { show_finished(job, result); }}));
  }
  console_.end_progress();
  show_warnings(true);

  if (invocation_.common.run.dry_run) {
    list_plan();
  } else {
    summarize(jobs, get_elapsed_seconds() - start_seconds);
  }
  const std::vector<int> failed = filter_frames(Outcome::Failed, report_.frames);
  if (!failed.empty() && frame_count > 1) list_failures(failed);
  if (!failed.empty() || get_stop_signal() != 0) throw IncompleteRun();
}

void ProgramSession::show_warnings(bool show_updates) {
  for (const Warning& warning : log_.warnings()) {
    std::size_t& shown_count = shown_frame_counts_[warning.text];
    if (shown_count == warning.frames.size() || (shown_count > 0 && !show_updates)) continue;
    shown_count = warning.frames.size();
    console_.warning(fmt::format("{} [{}]", describe(warning), get_code_name(warning.code)));
  }
}

void ProgramSession::warn_of_gaps(const Job& job) {
  if (job.inputs.empty() || !job.inputs.front().is_sequence() || job.frames.empty()) return;
  if (is_given("--frames")) return;
  const Shot found{.on_disk = job.frames, .range = {job.frames.front(), job.frames.back()}};
  if (const std::vector<int> gaps = found.list_gaps(); !gaps.empty()) {
    log_.warn(WarningCode::FramesMissing, gaps,
              fmt::format("{}: not on disk, so skipped.", job.inputs.front().text()));
  }
}

void ProgramSession::show_finished(const Job& job, const FrameResult& result) {
  if (result.outcome == Outcome::Failed && ++error_count_ <= kMaxErrorsShown) {
    console_.error(job.frames.size() == 1 && !job.outputs.front().is_sequence()
                       ? result.error
                       : fmt::format("frame {}: {}", result.frame, result.error));
  }
  const bool is_written = result.outcome == Outcome::Written;
  if (is_written && get_elapsed_seconds() > kWarningDelaySeconds) show_warnings(false);
  console_.advance_progress(is_written);
}

void ProgramSession::list_plan() {
  for (const FrameResult& result : report_.frames) {
    if (result.outcome == Outcome::Failed) continue;
    for (const std::filesystem::path& output : result.outputs) {
      print(fmt::format("would {} {}\n", result.outcome == Outcome::Skipped ? "skip" : "write",
                        escape_controls(output.native())));
    }
  }
}

void ProgramSession::summarize(std::span<const Job> jobs, double seconds) {
  std::vector<std::string> names;
  for (const Job& job : jobs) {
    for (const FilePattern& output : job.outputs)
      names.push_back(job.frames.size() == 1 ? output.path(job.frames[0]).string() : output.text());
  }
  const auto count_results = [&](Outcome outcome) {
    return std::ranges::count(report_.frames, outcome, &FrameResult::outcome);
  };
  if (const auto count = count_results(Outcome::Written); count > 0) {
    if (!jobs[0].summary.empty()) console_.status(jobs[0].summary);
    console_.status(fmt::format("Wrote {} in {}: {}", format_frame_count(count),
                                format_duration(seconds), format_name_list(names, 4)));
  }
  if (const auto count = count_results(Outcome::Skipped); count > 0)
    console_.status(fmt::format("Skipped {}, already up to date.", format_frame_count(count)));
}

void ProgramSession::list_failures(const std::vector<int>& failed) {
  const std::vector<int> pending = filter_frames(Outcome::Pending, report_.frames);
  if (!pending.empty() && !invocation_.common.run.keep_going && !invocation_.common.run.dry_run) {
    console_.status(fmt::format("Stopped with {} not tried. --keep-going would finish the rest.",
                                format_frame_count(pending.size())));
  }
  std::set<int> frames;
  for (const FrameResult& result : report_.frames) frames.insert(result.frame);
  console_.error(fmt::format("{} of {} failed: --frames {}", failed.size(),
                             format_frame_count(frames.size()), format_frame_list(failed)));
}

}  // namespace moblur::cli
