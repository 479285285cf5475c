#pragma once

#include <string>
#include <vector>

namespace moblur::cli {

// Returns " Did you mean NAME?" if one of `names` is close to `word`, or else an empty string.
std::string format_suggestion(const std::string& word, const std::vector<std::string>& names);

}  // namespace moblur::cli
