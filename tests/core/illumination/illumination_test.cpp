// Illumination that moves differently from its surface gets its own blur.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/planes.h"
#include "support/shadow_scene.h"

namespace moblur::test {
namespace {

// The error as a fraction of that without the illumination correction.
double compute_error_ratio(const MovingShadowScene& scene, BlurSettings settings = {}) {
  const Plane reference = scene.render_reference(settings.shutter);
  const double error = compute_rms_difference(scene.render_blurred(settings).beauty[0], reference);
  settings.light_motion = LightMotion::Off;
  return error / compute_rms_difference(scene.render_blurred(settings).beauty[0], reference);
}

Plane scale_plane(const Plane& plane, float factor) {
  return make_plane(plane.window(), [&](int x, int y) { return plane.get(x, y) * factor; });
}

TEST_CASE("a shadow's edge becomes a ramp as long as its displacement, though no vector moves") {
  const MovingShadowScene scene{.shape = make_box(60, 40), .shape_velocity = {32, 0}};
  const BlurResult result = scene.render_blurred();
  CHECK(result.moves);
  CHECK((result.used.previous && result.used.next));
  for (int x = 110; x < 142; ++x) {
    CAPTURE(x);
    const float sun = std::clamp(0.5F + static_cast<float>(x - 126) / 16, 0.0F, 1.0F);
    CHECK(std::abs(result.beauty[0].get(x, 56) / scene.texture(to_vec2(x, 56)) - 0.25F - sun) <
          0.08);
  }
  const Plane sharp = scene.render_sharp().beauty[0].plane;
  for (const Window far : {Window{0, 0, 192, 12}, Window{0, 0, 28, 112}, Window{164, 0, 192, 112}})
    CHECK(is_identical(reframed(result.beauty[0], far), reframed(sharp, far)));
  const BlurResult off = scene.render_blurred({.light_motion = LightMotion::Off});
  CHECK(is_identical(off.beauty[0], sharp));
  CHECK(!off.moves);
}

TEST_CASE("a shadow that the camera follows stays sharp on a floor that streaks") {
  CHECK(compute_error_ratio({.velocity = {-24, 4}}) < 0.35);
}

TEST_CASE("a shadow and its floor are blurred along their own motions") {
  CHECK(compute_error_ratio({.velocity = {0, 12}, .shape_velocity = {-30, 0}}) < 0.3);
}

TEST_CASE("a reflection is blurred too") {
  CHECK(compute_error_ratio({.shape_velocity = {22, -14}, .shadow = 0, .reflection = 0.5F}) < 0.4);
}

TEST_CASE("illumination follows the shutter's length, phase and shape") {
  for (const Shutter& shutter : {Shutter{.angle_deg = 360}, Shutter{.phase = ShutterPhase::Start},
                                 Shutter{.angle_deg = 360, .shape = ShutterShape::Triangle}}) {
    CHECK(compute_error_ratio({.shape_velocity = {26, 8}}, {.shutter = shutter}) < 0.2);
  }
}

TEST_CASE("illumination moves no farther than the maximum radius") {
  const MovingShadowScene scene{.shape_velocity = {32, 0}};
  const Plane capped = scene.render_blurred({.max_radius_px = 4}).beauty[0];
  CHECK(compute_rms_difference(capped, scene.render_reference({.angle_deg = 90})) <
        0.3 * compute_rms_difference(capped, scene.render_reference()));
}

TEST_CASE("one neighbor does nearly as well as two") {
  const MovingShadowScene scene{.shape_velocity = {26, 8}};
  const Plane reference = scene.render_reference();
  const double unblurred = compute_rms_difference(scene.render_sharp().beauty[0].plane, reference);
  for (const Side side : kSides) {
    Neighbors one;
    one[side] = scene.render_sharp(static_cast<float>(time_of(side)));
    CHECK(compute_rms_difference(blur(scene.render_sharp(), one, {}).beauty[0], reference) <
          0.3 * unblurred);
  }
}

TEST_CASE("in a large frame no crisp edge stays behind, and a still one stays crisp") {
  MovingShadowScene scene{
      .window = {-900, 10, 900, 130}, .texture = make_cells(16), .shape = make_disc(40)};
  const auto find_max_step = [](const Plane& plane) {
    float max_ratio = 0;
    for (int x = 30; x < 50; ++x)
      max_ratio = std::max(max_ratio, plane.get(x + 1, 70) / plane.get(x, 70));
    return max_ratio;
  };
  scene.shape_velocity = {90, 0};
  const Plane sky = scene.render_sharp().layers[1].plane;
  const Plane moved = scene.render_blurred().beauty[0];
  // The sun's edge is a step from 1 to 5, and its ramp rises by under 5% a pixel.
  CHECK(find_max_step(make_plane({30, 70, 51, 71}, [&](int x, int y) {
          return moved.get(x, y) / sky.get(x, y);
        })) < 1.25);
  std::swap(scene.velocity, scene.shape_velocity);
  CHECK(find_max_step(scene.render_blurred().beauty[0]) >
        0.7 * find_max_step(scene.render_sharp().beauty[0].plane));
}

TEST_CASE("the exposure of the render does not matter") {
  const MovingShadowScene scene{.shape_velocity = {26, 8}};
  const auto render_dim = [&](float time) {
    Frame frame = scene.render_sharp(time);
    frame.beauty[0].plane = scale_plane(frame.beauty[0].plane, 1.0F / 64);
    return frame;
  };
  const Plane blurred = blur(render_dim(0), {render_dim(-1), render_dim(1)}, {}).beauty[0];
  CHECK(compute_rms_difference(scale_plane(blurred, 64), scene.render_blurred().beauty[0]) < 1e-3);
}

TEST_CASE("a shadow catcher's alpha is blurred, though the image has nothing else") {
  const MovingShadowScene scene{.texture = make_constant(0.8F), .shape_velocity = {44, 0}};
  const auto to_shadow_alpha = [](const Plane& radiance) {
    return make_plane(radiance.window(), [&](int x, int y) { return 1 - radiance.get(x, y); });
  };
  const auto render_catcher = [&](float time) {
    Frame frame = scene.render_sharp(time);
    const Plane radiance = frame.beauty[0].plane;
    frame.beauty = {{scale_plane(radiance, 0)}, {to_shadow_alpha(radiance), Component::Coverage}};
    frame.layers.clear();
    return frame;
  };
  const BlurResult result = blur(render_catcher(0), {render_catcher(-1), render_catcher(1)}, {});
  const Plane reference = to_shadow_alpha(scene.render_reference());
  CHECK(compute_rms_difference(result.beauty[1], reference) <
        0.2 * compute_rms_difference(render_catcher(0).beauty[1].plane, reference));
  CHECK(compute_sum(result.beauty[0]) == 0);
}

TEST_CASE("a shadow pass by itself is blurred") {
  CHECK(compute_error_ratio(
            {.texture = make_constant(0.8F), .shape = make_disc(30), .shape_velocity = {56, 0}}) <
        0.2);
}

TEST_CASE("light groups sum to the beauty, and one without the shadow gets no imprint") {
  for (const MovingShadowScene& scene :
       {MovingShadowScene{.shape_velocity = {26, 8}, .shadow = 0.9F},
        MovingShadowScene{.velocity = {-24, 4}, .shadow = 0.7F}}) {
    const BlurResult result = scene.render_blurred();
    const BlurResult off = scene.render_blurred({.light_motion = LightMotion::Off});
    const Plane total = make_plane(scene.window, [&](int x, int y) {
      return result.layers[0].get(x, y) + result.layers[1].get(x, y);
    });
    CHECK(compute_max_difference(total, result.beauty[0]) < 1e-4);
    CHECK(compute_max_difference(result.layers[0], off.layers[0]) > 0.1);
    CHECK(compute_max_difference(result.layers[1], off.layers[1]) < 2e-3);
  }
}

TEST_CASE("under a gray beauty, layers of every color get its correction") {
  const MovingShadowScene scene{.shape_velocity = {26, 8}};
  const auto render = [&](float time) {
    Frame frame = scene.render_sharp(time);
    const Plane gray = frame.beauty[0].plane;
    frame.layers = {{gray, Component::Red}, {gray, Component::Green}, {gray, Component::Blue}};
    return frame;
  };
  const BlurResult result = blur(render(0), {render(-1), render(1)}, {});
  REQUIRE(result.moves);
  for (const Plane& layer : result.layers)
    CHECK(compute_max_difference(layer, result.beauty[0]) < 1e-4);
}

TEST_CASE("a group that is black in a shadow stays at zero or above, and the sum still holds") {
  const MovingShadowScene scene{.shape_velocity = {26, 8}, .shadow = 1};
  const BlurResult result = scene.render_blurred();
  const Plane total = make_plane(scene.window, [&](int x, int y) {
    return std::max(result.layers[0].get(x, y), 0.0F) + result.layers[1].get(x, y);
  });
  CHECK(compute_max_difference(total, result.beauty[0]) < 1e-4);
}

}  // namespace
}  // namespace moblur::test
