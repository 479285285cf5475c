#include "io/text/name_list.h"

#include <fmt/ranges.h>

namespace moblur {

std::string format_name_list(std::span<const std::string> names, std::size_t max_count) {
  if (names.size() <= max_count + 1) return fmt::to_string(fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.first(max_count), ", "),
                     names.size() - max_count);
}

}  // namespace moblur
