// Fast paths do not change the image.

#include <doctest/doctest.h>

#include "support/planes.h"
#include "support/shadow_scene.h"

namespace moblur::test {
namespace {

constexpr Window kWindow{0, 0, 320, 160};

TEST_CASE("the inside of a surface is as accurate with coarse time samples as with fine ones") {
  for (const Vec2 velocity : {Vec2{40, 0}, Vec2{23, -31}}) {
    const Scene scene{kWindow,
                      {{make_disc(14), make_waves(9), 5, {40, 40}, {-12, 4}},
                       {make_backdrop(), make_cells(11), 20, {160, 80}, velocity, {1, 2}, 0.02F}}};
    const Plane reference = scene.render_reference({})[0];
    const Plane coarse = scene.render_blurred({}, true).beauty[0];
    const Plane fine = scene.render_blurred({.samples = 16}, true).beauty[0];
    CHECK(compute_max_difference(coarse, fine) > 1e-4);
    CHECK(compute_rms_difference(coarse, reference) <
          1.1 * compute_rms_difference(fine, reference));
  }
}

TEST_CASE("layers that are locally black add up to the beauty, however many there are") {
  constexpr int kLayers = 29;
  Frame frame = Scene{kWindow,
                      {{make_disc(30), make_waves(9), 5, {150, 70}, {-22, 9}},
                       {make_backdrop(), make_cells(11), 20, {}, {14, 0}}}}
                    .render_sharp();
  const Plane beauty = frame.beauty[0].plane;
  for (int layer = 0; layer < kLayers; ++layer) {
    frame.layers.push_back({make_plane(kWindow, [&](int x, int y) {
      return (x / 50 + y / 40 * 7) % kLayers == layer ? beauty.get(x, y) : 0;
    })});
  }
  for (const Method method : {Method::Layered, Method::Classic}) {
    const BlurResult result = blur(frame, {}, {method});
    const Plane total = make_plane(kWindow, [&](int x, int y) {
      float sum = 0;
      for (const Plane& layer : result.layers) sum += layer.get(x, y);
      return sum;
    });
    CHECK(compute_max_difference(total, result.beauty[0]) < 1e-4);
  }
}

}  // namespace
}  // namespace moblur::test
