#pragma once

// Where a pixel shows two surfaces through each other, a path tracer blends their vectors, and
// writes the depth of whichever its first ray hit.

#include "core/image/channel_group.h"
#include "core/motion/bounds.h"

namespace moblur {

// Gives the soft edge of a bright, defocused object the motion of its core. `rgba` is finite.
// Planes are replaced, never written to.
void repair_defocused_edges(MotionField& motion, const TileBounds& bounds,
                            const ChannelGroup& rgba);

// Gives the speckles that a semi-transparent surface leaves in the depth the depth behind them.
void despeckle_depth(MotionField& motion);

}  // namespace moblur
