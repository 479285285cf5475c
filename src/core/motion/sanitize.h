#pragma once

#include "core/motion/bounds.h"

namespace moblur {

struct SanitizeResult {
  std::int64_t repaired_pixels = 0;
  std::shared_ptr<const TileBounds> bounds;  // of the sanitized field
};

SanitizeResult sanitize_motion(MotionField& field, const Window& display);

}  // namespace moblur
