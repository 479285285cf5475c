#include "commands/options/number_list.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/options/options.h"
#include "moblur/error.h"
#include "passes/names.h"

namespace moblur {

std::vector<double> parse_numbers(const std::string& text, const NumberList& list) {
  const std::vector<std::string> pieces = passes::split(text, list.separator);
  const bool has_no_empty_item = std::ssize(pieces) == std::ranges::count(text, list.separator) + 1;
  if (!has_no_empty_item ||
      (!list.lengths.empty() && !std::ranges::contains(list.lengths, pieces.size()))) {
    throw Error(fmt::format("'{}' is not {}.", text, list.expected_format));
  }
  std::vector<double> numbers;
  for (const std::string& piece : pieces) {
    numbers.push_back(parse_number(passes::trim(piece), list.min, list.max, list.is_integer));
  }
  return numbers;
}

}  // namespace moblur
