#pragma once

#include <doctest/doctest.h>

namespace moblur::test {

// A purely relative tolerance. doctest::Approx alone adds 1 to the magnitude that it scales by,
// which widens the tolerance for small values. For an expected value of 0, use an absolute bound.
inline doctest::Approx approx(double expected, double relative_tolerance = 1e-5) {
  return doctest::Approx(expected).epsilon(relative_tolerance).scale(0);
}

}  // namespace moblur::test
