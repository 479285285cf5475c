#pragma once

#include <span>

#include "moblur/decode.h"

namespace moblur {

// The beauty's alpha, or no plane.
Plane find_alpha(std::span<const LightChannel> beauty);

// Whether a stored depth is one that renderers write where a ray hit nothing.
bool is_empty_depth(float stored);

// The frame's motion over `window`, not yet sanitized. Consumes the stored vectors and depth.
MotionField decode_motion(StoredFrame& stored, const Convention& convention, const Window& window,
                          DecodeFindings& findings);

// Divides `planes` by `alpha` where they were multiplied by it, and returns whether any pixel was.
// `is_premultiplied` decides that for all pixels. If unset, each semi-transparent pixel is tested:
// Cycles multiplies vectors against the background, but not against a holdout. An `offset` may have
// been added before or after the multiplication.
bool undo_premultiplication(std::span<Plane> planes, const Plane& alpha, float offset,
                            std::optional<bool> is_premultiplied);

}  // namespace moblur
