#pragma once

#include <cstdint>

#include "core/image/range.h"

namespace moblur {

struct FinitePlane {
  Plane plane;
  std::int64_t nonfinite_samples = 0;  // that were replaced
  Range range;
};

// Replaces NaN and infinite samples by the mean of their finite neighbors. A plane that has none
// shares its pixels with the result.
FinitePlane replace_nonfinite(const Plane& plane);

// Copies the NaN and infinite samples in `region` of `original` to `blurred`.
void restore_nonfinite(const Plane& original, const Window& region, Plane& blurred);

}  // namespace moblur
