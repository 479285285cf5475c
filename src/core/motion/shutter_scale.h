#pragma once

#include "moblur/motion.h"

namespace moblur {

// Frame::amount as floats from 0 to kMaxAmount. NaN becomes 1.
Plane clamp_shutter_scale(const Plane& amount);

// The motion of a scene in which each surface moves `amount` times as fast.
MotionField scale_motion(const MotionField& motion, const Plane& amount);

}  // namespace moblur
