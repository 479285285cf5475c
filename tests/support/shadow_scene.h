#pragma once

// A textured floor under two lights, with a shadow or reflection that has no vectors.

#include "support/scene.h"

namespace moblur::test {

// Irregular cells of about this size, from 0.2 to 0.8.
Pattern make_cells(float size_px);

struct MovingShadowScene {
  Window window{0, 0, 192, 112};
  Pattern texture = make_cells(7);
  Vec2 velocity;
  // The shape that slides over it, from the middle of the window.
  Pattern shape = make_disc(20);
  Vec2 shape_velocity;
  // Within the shape, the fraction of the sun that is occluded, and the reflected radiance.
  float shadow = 1;
  float reflection = 0;

  // With a gray beauty. Its layers are the sun's light, with the reflection, and the sky's.
  Frame render_sharp(float time = 0) const;
  // Of the beauty.
  Plane render_reference(const Shutter& shutter = {}, float frame_time = 0) const;
  BlurResult render_blurred(const BlurSettings& settings = {}) const;
};

}  // namespace moblur::test
