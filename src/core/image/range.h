#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "moblur/plane.h"

namespace moblur {

inline constexpr float kMaxHalf = 65504;

// The largest finite value.
constexpr float get_max_sample(SampleType type) {
  return type == SampleType::Half ? kMaxHalf : std::numeric_limits<float>::max();
}

struct Range {
  float min = 0;
  float max = 0;

  bool is_finite() const { return std::isfinite(min) && std::isfinite(max); }
  float get_magnitude() const { return std::max(max, -min); }
  // Set if all samples are equal.
  std::optional<float> get_constant() const {
    return min == max ? std::optional(min) : std::nullopt;
  }
};

inline Range unite_ranges(Range a, Range b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}

// `region` lies inside the plane and is not empty. A NaN in it becomes one end of the range.
Range compute_range(const Plane& plane, const Window& region);

}  // namespace moblur
