#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "cli/execute.h"
#include "cli/help.h"
#include "cli/settings.h"
#include "cli/suggest.h"

namespace moblur::cli {
namespace {

// Removes the command's name from the arguments.
Invocation& choose_command(std::vector<std::string>& arguments, const Invocations& all) {
  for (const auto& invocation : all) {
    if (!arguments.empty() && arguments.front() == invocation->info.name) {
      arguments.erase(arguments.begin());
      return *invocation;
    }
  }
  return *all.at(0);
}

// Returns a hint for a misspelled or misplaced command name, which is parsed as an input.
std::string format_command_hint(const std::vector<std::string>& command_line,
                                const Invocations& all) {
  std::vector<std::string> names;
  for (const auto& invocation : all) names.push_back(invocation->info.name);
  const auto named = std::ranges::find_first_of(command_line, names);
  if (named == command_line.begin() + 1) return "";
  if (named != command_line.end()) return " If " + *named + " is the command, put it first.";
  return command_line[1].find_first_of("-./") == std::string::npos
             ? format_suggestion(command_line[1], names)
             : "";
}

// Opens /dev/null read-only on closed standard descriptors. Otherwise a later open would reuse one,
// and log text would go into that file. Writes to them still fail.
void reserve_standard_descriptors() {
  int descriptor = 0;
  while (descriptor >= 0 && descriptor <= STDERR_FILENO) descriptor = ::open("/dev/null", O_RDONLY);
  ::close(descriptor);
}

int run(const std::vector<std::string>& command_line, Console& console) {
  std::vector<std::string> arguments(command_line.begin() + 1, command_line.end());
  const auto has_argument = [&](const char* word) {
    const auto end = std::find(arguments.begin(), arguments.end(), "--");
    return std::find(arguments.begin(), end, word) != end;
  };
  if (has_argument("--version")) {
    console.print("moblur " MOBLUR_VERSION "\n");
    return kExitSuccess;
  }
  const Invocations all = make_invocations();
  Invocation& invocation = choose_command(arguments, all);
  if (has_argument("--help") || has_argument("-h") || command_line.size() == 1) {
    console.print(format_help(invocation, all));
    return command_line.size() == 1 ? kExitUsage : kExitSuccess;
  }
  try {
    apply_settings(arguments, invocation, all);
  } catch (const Error& failure) {
    console.error(failure.what() + format_command_hint(command_line, all));
    return kExitUsage;
  }
  return execute(invocation, command_line, console);
}

}  // namespace
}  // namespace moblur::cli

int main(int argc, char** argv) {
  moblur::cli::reserve_standard_descriptors();
  moblur::cli::Console console;
  try {
    return moblur::cli::run({argv, argv + argc}, console);
  } catch (const std::exception&) {
    console.error(moblur::describe_current_exception());
    return moblur::cli::kExitFailure;
  }
}
