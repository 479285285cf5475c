#pragma once

#include <string>
#include <vector>

#include "cli/invocation.h"

namespace moblur::cli {

// Sets a command's options from `arguments` and the config files that they name. `all`
// distinguishes other commands' keys from misspelled ones. Throws Error.
void apply_settings(const std::vector<std::string>& arguments, Invocation& invocation,
                    const Invocations& all);

}  // namespace moblur::cli
