#include "moblur/discs.h"

#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "moblur/error.h"
#include "support/approx.h"
#include "support/planes.h"

namespace moblur {
namespace {

constexpr int kAlpha = 3;

// One pixel's red from many points at many instants, with nothing solved.
double sample_red(const DiscScene& scene, const std::vector<double>& instants, int x, int y) {
  constexpr int kSide = 12;
  double total = 0;
  for (int row = 0; row < kSide; ++row) {
    for (int column = 0; column < kSide; ++column) {
      for (const double time : instants) {
        float red = scene.background ? (*scene.background)[0] : 0;
        for (const Disc& disc : scene.discs) {
          const double dx = x + (column + 0.5) / kSide - disc.x - disc.velocity_x * time;
          const double dy = y + (row + 0.5) / kSide - disc.y - disc.velocity_y * time;
          if (dx * dx + dy * dy < disc.radius_px * disc.radius_px) red = disc.color[0];
        }
        total += red;
      }
    }
  }
  return total / (kSide * kSide) / static_cast<double>(instants.size());
}

TEST_CASE("overlapping discs match dense sampling of space and time") {
  const DiscScene scene{{0, 0, 48, 32},
                        {{20, 15, 9, 14, 5, {0.3F, 0, 0}},
                         {27, 17, 5.5, -25, 8, {1, 0, 0}},
                         {22, 12, 3, 6, -21, {0, 0, 0}},
                         {25, 16, 2, 40, 1, {0.7F, 0, 0}}},
                        Rgb{0.1F, 0, 0}};
  for (const Shutter& shutter :
       {Shutter{}, Shutter{.angle_deg = 270, .phase = ShutterPhase::Start},
        Shutter{.angle_deg = 360, .offset_frames = -0.2, .shape = ShutterShape::Triangle},
        Shutter{.angle_deg = 300, .shape = ShutterShape::Gaussian}}) {
    std::vector<double> instants(300);
    for (int i = 0; i < 300; ++i) instants[i] = shutter.quantile((i + 0.5) / 300);
    const Plane red = blurred_discs(scene, shutter)[0];
    double max_error = 0;
    for (int i = 0; i < scene.window.area(); i += 13) {
      const int x = i % 48;
      const int y = i / 48;
      max_error = std::max(max_error, std::abs(red.get(x, y) - sample_red(scene, instants, x, y)));
    }
    CHECK(max_error < 0.004);
    test::for_each_target(
        [&] { CHECK(test::compute_max_difference(blurred_discs(scene, shutter)[0], red) < 1e-4); });
  }
}

TEST_CASE("a streak keeps the disc's area, and its middle is the diameter over the displacement") {
  const DiscScene scene{{-10, -10, 130, 50}, {{60.5, 20.5, 10, 160, 0}}};
  const Plane alpha = blurred_discs(scene, {})[kAlpha];
  CHECK(test::compute_sum(alpha) == test::approx(100 * std::numbers::pi, 1e-3));
  // The mean chord over the middle row of pixels is 2r - 1 / (12r).
  CHECK(alpha.get(60, 20) == test::approx((20 - 1.0 / 120) / 80, 2e-4));
  CHECK(alpha.get(9, 20) == 0);
  CHECK(alpha.get(11, 20) > 0);
}

TEST_CASE("a slowing disc blends into the sharp one") {
  DiscScene scene{{0, 0, 24, 24}, {{12.3, 11.8, 7}}};
  const Plane sharp = sharp_discs(scene).beauty[kAlpha].plane;
  CHECK(sharp.get(12, 12) == 1);
  CHECK(test::is_identical(blurred_discs(scene, {})[kAlpha], sharp));
  for (const double displacement_px : {1.0, 0.3, 0.05, 1e-3, 1e-20, 1e-320}) {
    scene.discs[0].velocity_y = 2 * displacement_px;
    const double difference = test::compute_max_difference(blurred_discs(scene, {})[kAlpha], sharp);
    CHECK(difference <= displacement_px / 4 + 1.0 / 256);
  }
}

TEST_CASE("the sharp scene has each surface's depth and vectors, and moves with time") {
  DiscScene scene{{0, 0, 64, 32}, {{16, 16, 8, 6, -2}, {22, 16, 4, -3, 0}}};
  const Frame frame = sharp_discs(scene);
  const MotionField& motion = frame.motion;
  CHECK(motion.next_x.get(12, 16) == 6);
  CHECK(motion.previous_y.get(12, 16) == 2);
  CHECK(motion.next_x.get(21, 16) == -3);
  CHECK(motion.depth.get(21, 16) < motion.depth.get(12, 16));
  CHECK(motion.depth.get(50, 16) == std::numeric_limits<float>::infinity());
  const Plane later = sharp_discs(scene, 2).beauty[kAlpha].plane;
  scene.discs = {{28, 12, 8}, {16, 16, 4}};
  CHECK(test::compute_max_difference(later, sharp_discs(scene).beauty[kAlpha].plane) <= 1.0 / 256);
}

TEST_CASE("discs out of range are refused") {
  for (const Disc& disc :
       {Disc{.radius_px = 0}, Disc{.x = std::nan("")}, Disc{.velocity_y = 1e9}}) {
    CHECK_THROWS_AS(sharp_discs({{0, 0, 8, 8}, {disc}}), Error);
  }
}

}  // namespace
}  // namespace moblur
