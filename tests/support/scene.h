#pragma once

// A tiny renderer of flat objects, for sharp frames and for their reference blur by brute force.

#include <functional>
#include <limits>
#include <vector>

#include "core/image/vec2.h"
#include "moblur/blur.h"

namespace moblur::test {

// A function of a point in object space.
using Pattern = std::function<float(Vec2)>;

// Shapes, as signed distances.
Pattern make_box(float width, float height);
Pattern make_disc(float radius);
Pattern make_backdrop();

// Textures.
Pattern make_constant(float value);
Pattern make_waves(float period_px);

struct SceneObject {
  Pattern shape;
  Pattern texture;
  float depth = 10;
  Vec2 position;
  Vec2 velocity;
  Vec2 half_acceleration;          // is multiplied by t * t
  float angular_velocity_rad = 0;  // per frame
};

struct Scene {
  Window window;
  std::vector<SceneObject> objects;  // from front to back, over transparent black
  // Whether an edge pixel's vector is a blend, as in Cycles, or that of its center.
  bool has_filtered_vectors = true;

  // With a gray beauty and its alpha.
  Frame render_sharp(float time = 0) const;
  // Gray and alpha, averaged over many sharp time samples.
  std::vector<Plane> render_reference(const Shutter& shutter) const;
  BlurResult render_blurred(const BlurSettings& settings, bool with_neighbors = false) const;
};

BlurSettings make_settings(Method method, double angle_deg);

}  // namespace moblur::test
