#pragma once

#include <string>
#include <vector>

namespace moblur {

// The constraints on a list of numbers.
struct NumberList {
  const char* expected_format;  // for the error, as in "'1,2' is not x,y,width,height."
  double min;
  double max;
  std::vector<std::size_t> lengths;  // empty for any
  bool is_integer = false;
  char separator = ',';
};

// Throws Error.
std::vector<double> parse_numbers(const std::string& text, const NumberList& list);

}  // namespace moblur
