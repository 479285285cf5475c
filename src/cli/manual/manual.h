#pragma once

// Build-time generators for the manual page and the shell completions.

#include <string>

#include "cli/invocation.h"

namespace moblur::manual {

// Returns `page` with each section between `.\" begin NAME` and `.\" end` regenerated.
std::string update_man_page(const std::string& page, const cli::Invocations& all);

std::string make_bash_completion(const cli::Invocations& all);
std::string make_zsh_completion(const cli::Invocations& all);
std::string make_fish_completion(const cli::Invocations& all);

}  // namespace moblur::manual
