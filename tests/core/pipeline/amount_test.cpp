// More or less blur on one object, against the reference blur of an object that is as much faster
// or slower.

#include <doctest/doctest.h>

#include <cmath>

#include "support/planes.h"
#include "support/shadow_scene.h"

namespace moblur::test {
namespace {

constexpr Window kWindow{0, 0, 160, 96};

Scene make_ball_scene(Vec2 wall_velocity) {
  return {kWindow,
          {{make_disc(16), make_waves(9), 5, {80.3F, 47.6F}, {20, 6}, {0, 2}},
           {make_backdrop(), make_cells(8), 20, {}, wall_velocity}}};
}

// With the first object's amount at `factor`, through an anti-aliased matte.
Plane blur_scaled(const Scene& scene, float factor, const BlurSettings& settings = {}) {
  const auto render_frame = [&](float time) {
    const Plane matte = Scene{kWindow, {scene.objects[0]}}.render_sharp(time).beauty[1].plane;
    Frame frame = scene.render_sharp(time);
    frame.amount =
        make_plane(kWindow, [&](int x, int y) { return 1 + (factor - 1) * matte.get(x, y); });
    return frame;
  };
  return blur(render_frame(0), {render_frame(-1), render_frame(1)}, settings).beauty[0];
}

Scene scale_first_object(Scene scene, float factor) {
  SceneObject& object = scene.objects[0];
  object.velocity = object.velocity * factor;
  object.half_acceleration = object.half_acceleration * (factor * factor);
  object.angular_velocity_rad *= factor;
  return scene;
}

TEST_CASE(
    "an amount gives an object the blur of one that is so much faster, and others their own") {
  for (const bool filtered : {true, false}) {
    for (const Vec2 wall_velocity : {Vec2{}, Vec2{-10, 0}}) {
      Scene scene = make_ball_scene(wall_velocity);
      scene.has_filtered_vectors = filtered;
      for (const float factor : {0.0F, 0.5F, 2.0F}) {
        INFO(filtered, " ", wall_velocity.x, " ", factor);
        const Plane expected = scale_first_object(scene, factor).render_reference({})[0];
        CHECK(compute_rms_difference(blur_scaled(scene, factor), expected) < 0.008);
        CHECK(compute_rms_difference(blur_scaled(scene, 1), expected) > 0.016);
        const Plane classic =
            scale_first_object(scene, factor).render_blurred({Method::Classic}).beauty[0];
        CHECK(compute_rms_difference(blur_scaled(scene, factor, {Method::Classic}), expected) <
              1.1 * compute_rms_difference(classic, expected) + 0.001);
      }
    }
  }
}

TEST_CASE("at an amount of 0 the only thing that moves is sharp, with no halo") {
  const Scene scene = make_ball_scene({});
  for (const Method method : {Method::Layered, Method::Classic})
    CHECK(compute_max_difference(blur_scaled(scene, 0, {method}),
                                 scene.render_sharp().beauty[0].plane) < 0.01);
}

TEST_CASE("a wheel keeps to its circle at a high amount") {
  const Scene scene{kWindow, {{make_disc(40), make_cells(9), 5, {80, 48}, {}, {}, 0.35F}}};
  const Plane expected = scene.render_reference({720})[0];
  CHECK(compute_rms_difference(blur_scaled(scene, 4), expected) <
        1.5 * compute_rms_difference(scene.render_blurred({.shutter = {720}}, true).beauty[0],
                                     expected));
}

TEST_CASE("a shadow blurs by the amount of the surface that it is on") {
  const MovingShadowScene scene{.shape_velocity = {24, 0}};
  const auto render_frame = [&](float time) {
    Frame frame = scene.render_sharp(time);
    frame.amount = filled_plane(scene.window, SampleType::Half, 0.5F);
    return frame;
  };
  const Plane actual = blur(render_frame(0), {render_frame(-1), render_frame(1)}, {}).beauty[0];
  CHECK(compute_rms_difference(actual, scene.render_reference({90})) <
        0.5 * compute_rms_difference(actual, scene.render_reference({180})));
}

TEST_CASE("an amount elsewhere leaves a shadow's blur as it is") {
  const MovingShadowScene scene{.shape_velocity = {24, 0}};
  const auto render_frame = [&](float time) {
    Frame frame = scene.render_sharp(time);
    frame.amount = filled_plane({0, 0, 4, 4}, SampleType::Float, kMaxAmount);
    return frame;
  };
  CHECK(is_identical(blur(render_frame(0), {render_frame(-1), render_frame(1)}, {}).beauty[0],
                     scene.render_blurred().beauty[0]));
}

TEST_CASE("an amount that is out of range, or NaN, is clamped") {
  Frame frame = make_ball_scene({}).render_sharp();
  const auto blur_with_amount = [&](float amount) {
    frame.amount = filled_plane(kWindow, SampleType::Float, amount);
    return blur(frame, {}, {}).beauty[0];
  };
  CHECK(is_identical(blur_with_amount(NAN), blur_with_amount(1)));
  CHECK(is_identical(blur_with_amount(-3), blur_with_amount(0)));
  CHECK(is_identical(blur_with_amount(INFINITY), blur_with_amount(kMaxAmount)));
}

}  // namespace
}  // namespace moblur::test
