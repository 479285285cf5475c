#pragma once

// The tile passes of the classic filter (McGuire, Hennessy, Bukowski and Osman 2012).

#include <vector>

#include "core/motion/shutter_interval.h"

namespace moblur {

struct TileVelocities {
  TileGrid grid;
  std::vector<Vec2> velocity;  // by tile, in pixels a frame
};

// The fastest velocity in each 32x32 tile, capped by the interval. Of equals, the first in
// reading order.
TileVelocities reduce_tiles(const MotionField& field, const ShutterInterval& interval);

// For each tile, the fastest of the velocities that can reach it: those of the tile itself and the
// four beside it, and of every other tile whose streak passes over it.
TileVelocities dilate_tiles(const TileVelocities& tiles, const ShutterInterval& interval);

// For each tile, the velocity reaching it that runs most across the dominant one, or else the
// dominant one. Without it, the slower of two streaks that cross would end at a tile's border.
TileVelocities find_crossing_velocities(const TileVelocities& tiles, const TileVelocities& dilated,
                                        const ShutterInterval& interval);

}  // namespace moblur
