// A pixel does not depend on the data window, as long as that contains the object.

#include <doctest/doctest.h>

#include <random>

#include "core/motion/field.h"
#include "support/planes.h"
#include "support/shadow_scene.h"

namespace moblur::test {
namespace {

// Everything outside `data` becomes empty, and is removed if `is_cropped` is set.
Frame restrict_frame(Frame frame, const Window& data, bool is_cropped) {
  frame.display = frame.motion.window();
  const auto restrict_plane = [&](Plane& plane, float empty) {
    plane = reframed(reframed(plane, data), is_cropped ? data : frame.display, empty);
  };
  for (Plane* plane : get_vector_planes(frame.motion)) restrict_plane(*plane, 0);
  restrict_plane(frame.motion.depth, INFINITY);
  restrict_plane(frame.beauty[0].plane, 0);
  frame.beauty.resize(1);
  frame.layers.clear();
  return frame;
}

void check_crop(const std::function<Frame(float time)>& render, const Window& data) {
  const auto blur_restricted = [&](bool is_cropped) {
    const auto restrict_at = [&](float time) {
      return PreparedFrame(restrict_frame(render(time), data, is_cropped), {});
    };
    return blur(restrict_at(0), {restrict_at(-1), restrict_at(1)}, {}).beauty[0];
  };
  const Plane full = blur_restricted(false);
  const Plane cropped = blur_restricted(true);
  REQUIRE(cropped.window() != full.window());
  const Window inside = grown(data, -16, -16);
  CHECK(compute_max_difference(reframed(cropped, inside), render(0).beauty[0].plane) > 0.1);
  CHECK(compute_max_difference(reframed(cropped, inside), full) < 1e-3);
}

TEST_CASE("fur is blurred the same in a cropped render") {
  constexpr Window kWindow{0, 0, 640, 384};
  const auto render = [&](float /*time*/) {
    const auto make_noise = [&](unsigned seed, float scale, float offset) {
      const Plane noise = make_random_plane(kWindow, seed);
      return make_plane(kWindow, [&](int x, int y) { return offset + scale * noise.get(x, y); });
    };
    return Frame{{make_noise(1, -9, -20), make_noise(2, -9, 4), make_noise(1, 9, 20),
                  make_noise(2, 9, -4), make_noise(3, 5, 5)},
                 {{make_noise(4, 1, 0)}}};
  };
  check_crop(render, {243, 141, 381, 250});
}

TEST_CASE("a shadow is blurred the same in a cropped render") {
  const MovingShadowScene scene{.window = {0, 0, 1100, 160}, .shape_velocity = {26, 8}};
  check_crop([&](float time) { return scene.render_sharp(time); }, {433, 19, 671, 147});
}

}  // namespace
}  // namespace moblur::test
