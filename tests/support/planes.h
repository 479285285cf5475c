#pragma once

#include <functional>

#include "moblur/plane.h"

namespace moblur::test {

Plane make_plane(const Window& window, const std::function<float(int x, int y)>& value,
                 SampleType type = SampleType::Float);
Plane make_random_plane(const Window& window, unsigned seed, SampleType type = SampleType::Float);

// The same window, type and bits.
bool is_identical(const Plane& a, const Plane& b);
// Over a's window. NaN if either plane holds one.
double compute_max_difference(const Plane& a, const Plane& b);
double compute_rms_difference(const Plane& a, const Plane& b);
double compute_sum(const Plane& plane);

// Runs the checks once on each SIMD target that this CPU has.
void for_each_target(const std::function<void()>& checks);

}  // namespace moblur::test
