#pragma once

#include <array>
#include <optional>
#include <vector>

#include "moblur/blur.h"
#include "moblur/plane.h"
#include "moblur/shutter.h"

// Moving discs, whose motion blur has a closed form: a chart, and an exact answer to measure
// against.
namespace [[gnu::visibility("default")]] moblur {

using Rgb = std::array<float, 3>;

// Opaque and flat. Pixel (i, j) covers x from i to i + 1 and y from j to j + 1, with y down.
struct Disc {
  double x = 0;  // the center at time 0
  double y = 0;
  double radius_px = 1;
  double velocity_x = 0;  // pixels a frame
  double velocity_y = 0;
  Rgb color{1, 1, 1};
};

struct DiscScene {
  // No length, position or speed may be larger.
  static constexpr double kMaxPx = 1e6;

  Window window;
  std::vector<Disc> discs;        // from back to front
  std::optional<Rgb> background;  // still and opaque; without it, empty
};

// Throws Error for a value out of range.
void validate(const DiscScene& scene);

// Sizes down the rows and speeds along the columns, in a window from (0, 0).
DiscScene disc_chart(int width, int height);

// Premultiplied R, G, B and A in float, for the frame at `time`. Time is integrated exactly, and
// each pixel's square by 256 points.
std::vector<Plane> blurred_discs(const DiscScene& scene, const Shutter& shutter, double time = 0);

// The same pixels under a closed shutter, as beauty. Each has the unfiltered depth and vectors of
// the surface that covers most of it, and is empty only if none covers any.
Frame sharp_discs(const DiscScene& scene, double time = 0);

}  // namespace moblur
