#pragma once

#include <cstdint>
#include <optional>

#include "core/decode/camera.h"
#include "core/motion/field.h"

namespace moblur {

// Background pixels have empty depth and zero vectors.
enum class ReprojectionScope : std::uint8_t { All, Background };

// NaN if the point passes behind the camera.
Vec2 reproject_point(const Reprojection& reprojection, Vec2 position, float depth);

// The inverse for points that are infinitely far.
Reprojection invert_at_infinity(const Reprojection& reprojection);

// The field with the vectors of the pixels in `scope` given by `reprojections`. At least one is
// set, and its negation replaces a missing one.
MotionField reproject_motion(const MotionField& field,
                             const Sides<std::optional<Reprojection>>& reprojections,
                             ReprojectionScope scope);

}  // namespace moblur
