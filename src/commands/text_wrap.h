#pragma once

#include <string>
#include <vector>

namespace moblur {

// Wraps `pieces`, separated by spaces, into lines indented to `column`. The first line starts with
// `label`. A line exceeds `width` only if one piece does. Control characters in `pieces` are
// escaped.
std::string wrap_text(const std::string& label, const std::vector<std::string>& pieces,
                      std::size_t column, std::size_t width);

}  // namespace moblur
