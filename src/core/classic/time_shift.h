#pragma once

#include "core/image/image.h"
#include "core/motion/shutter_interval.h"

namespace moblur {

// For each pixel of the frame at the interval's nearest time, the pixel of the sharp frame that it
// shows. Pixels move along their velocity, and uncovered ones are copied from the background.
Image<Pixel> compute_time_shift(const MotionField& motion, const ShutterInterval& interval);

// The plane whose pixels come from `sources`, which has its size.
Plane gather_pixels(const Plane& plane, const Image<Pixel>& sources);

}  // namespace moblur
