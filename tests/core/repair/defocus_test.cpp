#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/approx.h"
#include "support/planes.h"
#include "support/scene.h"

namespace moblur::test {
namespace {

constexpr Window kWindow{0, 0, 96, 96};

TEST_CASE("a highlight out of focus streaks as a bar, and not as a diamond") {
  const Pattern soft_disc = [](Vec2 at) { return (length(at) - 6) / 8; };
  const Scene scene{kWindow,
                    {{soft_disc, make_constant(10), 5, {48, 48}, {0, 60}},
                     {make_backdrop(), make_constant(0.3F), 10}}};
  const Plane blurred = scene.render_blurred({}, true).beauty[0];
  const Plane reference = scene.render_reference({})[0];
  // Its edge moves as far as its core.
  for (const int y : {40, 48, 56}) CHECK(blurred.get(54, y) == approx(reference.get(54, y), 0.1));
}

TEST_CASE("a ball that spins keeps its vectors, though they fade with its radiance") {
  const auto get_facing_ratio = [](int x, int y) {
    return std::sqrt(
        std::max(1 - dot(to_vec2(x - 48, y - 48), to_vec2(x - 48, y - 48)) / 100, 0.0F));
  };
  const auto plane = [&](float outside, float per_facing) {
    return make_plane(kWindow,
                      [&](int x, int y) { return outside + per_facing * get_facing_ratio(x, y); });
  };
  const Plane depth = make_plane(kWindow, [&](int x, int y) {
    return get_facing_ratio(x, y) > 0 ? 6 - get_facing_ratio(x, y) : 10;
  });
  const Frame frame{{plane(0, -20), plane(0, 0), plane(0, 20), plane(0, 0), depth},
                    {{plane(0.1F, 5)}}};
  CHECK(is_identical(PreparedFrame(frame).frame().motion.next_x, frame.motion.next_x));
}

TEST_CASE(
    "the speckles that a semi-transparent surface leaves in the depth do not hide what passes "
    "behind it") {
  const Scene scene{kWindow,
                    {{make_disc(14), make_constant(1), 5, {48, 48}, {30, 0}},
                     {make_backdrop(), make_constant(0.2F), 10}}};
  Frame speckled = scene.render_sharp();
  const Plane noise = make_random_plane(kWindow, 3);
  speckled.motion.depth = make_plane(kWindow, [&](int x, int y) {
    return noise.get(x, y) < 0.2F ? 2 : speckled.motion.depth.get(x, y);
  });
  CHECK(compute_rms_difference(blur(speckled, {}, {}).beauty[0],
                               scene.render_blurred({}).beauty[0]) < 0.01);
}

}  // namespace
}  // namespace moblur::test
