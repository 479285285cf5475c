#pragma once

#include <array>

#include "core/decode/camera.h"
#include "core/image/vec2.h"

namespace moblur {

// The identity plus eight parameters, on coordinates that run from -1 to 1 across the image.
struct Homography {
  // Translation in x and y, the 2x2 matrix by rows, and perspective in x and y.
  using Parameters = std::array<double, 8>;

  Vec2 center;
  float radius = 1;
  Parameters p{};

  Vec2 apply(Vec2 position) const;
  Reprojection to_reprojection() const;
};

// One Gauss-Newton step on a homography's parameters, with Cauchy weights.
class NormalEquations {
 public:
  // `scale` is the typical size of a residual.
  NormalEquations(const Homography& homography, double scale)
      : homography_(homography), scale_(scale) {}

  // Adds the equation dot(gradient, change in the image of `position`) = residual.
  void add(Vec2 position, Vec2 gradient, double residual);
  Homography solve() &&;

 private:
  Homography homography_;
  double scale_;
  std::array<Homography::Parameters, 8> matrix_{};
  Homography::Parameters rhs_{};
};

}  // namespace moblur
