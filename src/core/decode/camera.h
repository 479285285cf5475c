#pragma once

#include <array>
#include <optional>

#include "moblur/frame.h"

namespace moblur {

// Takes the pixel center (x, y) at depth z to another frame: the rows, times (x, y, 1, 1 / z), give
// x w, y w and w there. Pixel (0, 0) has its center at (0.5, 0.5).
using Reprojection = std::array<std::array<double, 4>, 3>;

// Maps static points from the image of `from` to that of `to`. None if a matrix is singular.
std::optional<Reprojection> compute_reprojection(const Camera& from, const Camera& to,
                                                 const Window& display);

// The function (a v + b) / (c v + d), which turns every kind of stored depth v into a linear one.
struct DepthCurve {
  double a = 1;
  double b = 0;
  double c = 0;
  double d = 1;
};

// For a depth buffer with the near plane at 0 or, if `reversed`, at 1, whatever the direction of
// the projection.
DepthCurve invert_projection(const Camera& camera, bool reversed);

// The ray through pixel center (x, y) has the slopes (x - center_x) per_pixel_x, and so for y.
struct RaySlopes {
  double center_x = 0;
  double center_y = 0;
  double per_pixel_x = 0;
  double per_pixel_y = 0;
};

RaySlopes compute_ray_slopes(const Camera& camera, const Window& display);

}  // namespace moblur
