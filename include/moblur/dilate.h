#pragma once

#include <span>
#include <vector>

#include "moblur/motion.h"
#include "moblur/plane.h"

namespace [[gnu::visibility("default")]] moblur {

inline constexpr int kMaxDilateRadiusPx = 64;

// Extends velocity past silhouettes: each pixel takes the vectors of the winner among the
// (2 radius + 1)² pixels around it. Depth stays as it is. Throws Error for a radius out of range.
//
// The nearest pixel wins, with depth cut to 12 bits of mantissa (steps of 0.012% to 0.024%). Of
// equally near ones the fastest wins, by the square of its longer vector cut to 20 bits of
// mantissa; and then the topmost, and then the leftmost. A pixel whose vectors are not finite
// loses to all others.
MotionField dilate(const MotionField& field, int radius_px);

// The same for any planes over the field's window, such as vectors in a renderer's own encoding.
// Each sample of the result is a copy, bit for bit, of the winner's.
std::vector<Plane> dilate(const MotionField& field, int radius_px, std::span<const Plane> planes);

}  // namespace moblur
