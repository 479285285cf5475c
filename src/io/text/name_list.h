#pragma once

#include <span>
#include <string>

namespace moblur {

// Like "a, b and 7 more". A single name past `max_count` is listed too.
std::string format_name_list(std::span<const std::string> names, std::size_t max_count);

}  // namespace moblur
