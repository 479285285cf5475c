#pragma once

#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/invocation.h"

namespace moblur::cli {

// Schedulers read these. OpenCue treats 33 and 137 as out of memory, so neither is used.
constexpr int kExitSuccess = 0;
constexpr int kExitFailure = 1;  // bad input or a failed frame; a retry may succeed
constexpr int kExitUsage = 2;    // an invalid command line

// Runs a command whose options are set, writes its report, and returns its exit code. After SIGINT,
// SIGTERM or SIGHUP it finishes the running steps and then re-raises the signal.
int execute(Invocation& invocation, const std::vector<std::string>& command_line, Console& console);

}  // namespace moblur::cli
