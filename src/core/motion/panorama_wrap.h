#pragma once

#include "moblur/frame.h"

namespace moblur {

// In a panorama, a point that crosses the seam has a vector of nearly the image's width. If `frame`
// has such vectors, this unwraps them and pads all planes periodically on both sides.
void wrap_panorama(Frame& frame);

}  // namespace moblur
