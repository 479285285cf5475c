#pragma once

#include <string>
#include <vector>

#include "cli/invocation.h"

namespace moblur::cli {

// The command that runs if none is named.
constexpr const char* kDefaultCommand = "blur";

// "moblur trail IN -o OUT [options]"
std::string format_usage(const CommandInfo& info);
// "-o, --output OUT"
std::string format_signature(const Option& option);
// Returns the option's help text with its choices and default.
std::string format_option_help(const Option& option);

struct OptionGroup {
  std::string title;
  std::vector<const Option*> options;
};

// In the order of first appearance.
std::vector<OptionGroup> group_options(const Options& options);

// Returns the --help text. For the default command it also lists the other commands.
std::string format_help(const Invocation& invocation, const Invocations& all);

}  // namespace moblur::cli
