#include "cli/execute.h"

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include "batch/resources.h"
#include "cli/session.h"
#include "cli/signals.h"

namespace moblur::cli {
namespace {

int run_command(Invocation& invocation, ProgramSession& session, Console& console, Report& report) {
  int exit_code = kExitFailure;
  try {
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, report.threads);
    tbb::task_arena(report.threads).execute([&] {
      session.validate_reports();
      invocation.command->run(session);
    });
    return kExitSuccess;
  } catch (const IncompleteRun&) {
    return kExitFailure;
  } catch (const UsageError& usage_error) {
    report.error = usage_error.what();
    exit_code = kExitUsage;
  } catch (const std::exception&) {
    report.error = describe_current_exception();
  }
  console.end_progress();
  session.show_warnings(true);
  console.error(report.error);
  return exit_code;
}

}  // namespace

int execute(Invocation& invocation, const std::vector<std::string>& command_line,
            Console& console) {
  const CommonSettings& common = invocation.common;
  raise_open_file_limit();
  if (common.quiet) console.set_quiet();
  Report report{.command_line = command_line, .threads = common.threads.value_or(0)};
  if (report.threads == 0) report.threads = get_thread_limit();
  report.settings = invocation.options.get_settings();

  std::optional<StopSignals> signals;
  if (invocation.info.runs_jobs) signals.emplace();
  ProgramSession session(invocation, console, report);
  report.exit_code = run_command(invocation, session, console, report);
  if (get_stop_signal() != 0) {
    report.exit_code = 128 + get_stop_signal();
    report.error = "stopped by a signal. Run it again with --skip-existing to finish.";
    console.error(report.error);
  }
  report.seconds = session.get_elapsed_seconds();
  report.notes = session.log().notes();
  report.warnings = session.log().warnings();
  try {
    session.write_reports();
  } catch (const Error& failure) {
    if (failure.what() != report.error) console.error(failure.what());
    if (report.exit_code == kExitSuccess) report.exit_code = kExitFailure;
  }
  signals.reset();
  reraise_stop_signal();
  return report.exit_code;
}

}  // namespace moblur::cli
