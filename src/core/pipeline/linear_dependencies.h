#pragma once

// Which passes add up to which, found from their values.

#include <cstddef>
#include <vector>

namespace moblur {

struct Term {
  std::size_t pass = 0;
  float factor = 0;
};

// Terms that add up to zero in every pixel: the beauty with -1 and its light groups with 1, say.
using LinearDependency = std::vector<Term>;

// `samples` has each pass's finite values at the same pixels, with the beauty's first. Dependencies
// that share no pass but the beauty come out apart.
std::vector<LinearDependency> find_linear_dependencies(std::vector<std::vector<float>> samples);

}  // namespace moblur
