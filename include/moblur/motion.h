#pragma once

#include <cstdint>

#include "moblur/plane.h"

namespace [[gnu::visibility("default")]] moblur {

// Where each pixel's surface is one frame earlier and one frame later, as offsets in pixels with x
// right and y down, and how far away it is. All five planes are float and share one window.
struct MotionField {
  Plane previous_x;
  Plane previous_y;
  Plane next_x;
  Plane next_y;
  // Linear and positive; larger is farther, and infinity is empty. Without depth, use a constant.
  Plane depth;

  // Where a render has one vector only, the other is its negation and is marked as such. With
  // neither, both are zero. A blur then finds what is missing from the neighbors.
  bool has_previous = true;
  bool has_next = true;
  // The one vector is the velocity at the frame's own instant, and need not lead to a neighbor.
  bool is_instant = false;
  // The step to which the render rounds even short vectors, as half floats around 0.5 do.
  float rounding_px = 0;

  const Window& window() const { return depth.window(); }
};

// A vector longer than this many frame diagonals is a renderer's glitch.
inline constexpr float kMaxVectorDiagonals = 4;

// Gives each pixel with a NaN, infinite or absurd vector, or a NaN or non-positive depth, the
// values of a valid pixel beside it, or else no motion and empty depth. `display` is the frame
// whose diagonal counts. Returns how many pixels it repaired; shared planes are not written to.
std::int64_t sanitize(MotionField& field, const Window& display);

// The fastest travel of any pixel, in pixels a frame.
float max_speed_px(const MotionField& field);

}  // namespace moblur
