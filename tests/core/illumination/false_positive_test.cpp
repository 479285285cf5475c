// Changes that are not motion get no illumination correction, which keeps the blur's invariants.

#include <doctest/doctest.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <cmath>
#include <random>

#include "support/planes.h"
#include "support/shadow_scene.h"

namespace moblur::test {
namespace {

using Perturbation = std::function<float(float value, int x, int y, int time)>;

Frame perturb_frame(const MovingShadowScene& scene, int time, const Perturbation& perturb) {
  Frame frame = scene.render_sharp(static_cast<float>(time));
  const Plane clean = frame.beauty[0].plane;
  frame.beauty[0].plane =
      make_plane(scene.window, [&](int x, int y) { return perturb(clean.get(x, y), x, y, time); });
  return frame;
}

// Whether the correction changes no bit, on a floor that is static and on one that moves.
bool is_output_unchanged(MovingShadowScene scene, const Perturbation& perturb) {
  scene.shadow = 0;
  bool is_unchanged = true;
  for (const Vec2 velocity : {Vec2{}, Vec2{13.4F, -5.7F}}) {
    scene.velocity = velocity;
    const PreparedFrame frame = perturb_frame(scene, 0, perturb);
    const Neighbors neighbors{perturb_frame(scene, -1, perturb), perturb_frame(scene, 1, perturb)};
    is_unchanged =
        is_unchanged &&
        is_identical(blur(frame, neighbors, {}).beauty[0],
                     blur(frame, neighbors, {.light_motion = LightMotion::Off}).beauty[0]);
  }
  return is_unchanged;
}

TEST_CASE("noise is not motion") {
  std::mt19937 random(1);
  for (const float amount : {0.05F, 0.4F}) {
    std::uniform_real_distribution<float> noise(1 - amount, 1 + amount);
    CHECK(
        is_output_unchanged({}, [&](float value, int, int, int) { return value * noise(random); }));
  }
}

TEST_CASE("flicker is not motion") {
  CHECK(is_output_unchanged({}, [](float value, int x, int, int time) {
    return value * (time == 0 ? 1.5F + 0.004F * static_cast<float>(x) : 1);
  }));
}

TEST_CASE("a flash in one frame is not motion") {
  for (const int flash_time : {0, 1}) {
    CHECK(is_output_unchanged({}, [&](float value, int x, int y, int time) {
      return value * (time == flash_time && length(to_vec2(x - 90, y - 50)) < 25 ? 4 : 1);
    }));
  }
}

TEST_CASE("a texture that repeats is not motion") {
  CHECK(is_output_unchanged({.texture = make_waves(11)},
                            [](float value, int, int, int) { return value; }));
}

TEST_CASE("the bits depend on neither the threads nor the CPU") {
  const tbb::global_control thread_limit(tbb::global_control::max_allowed_parallelism, 5);
  const MovingShadowScene scene{.window = {0, 0, 1100, 100}, .shape_velocity = {40, 9}};
  const std::array frames{scene.render_sharp(-1), scene.render_sharp(), scene.render_sharp(1)};
  const auto blur_on = [&](int threads) {
    return tbb::task_arena(threads).execute(
        [&] { return blur(frames[1], {frames[0], frames[2]}, {}); });
  };
  const BlurResult expected = blur_on(1);
  REQUIRE(expected.moves);
  for_each_target([&] {
    const BlurResult result = blur_on(5);
    CHECK(is_identical(result.beauty[0], expected.beauty[0]));
    CHECK(is_identical(result.layers[0], expected.layers[0]));
  });
}

TEST_CASE("radiance stays finite and not negative, and a NaN stays in its pixel") {
  const MovingShadowScene scene{.shape_velocity = {26, 8}};
  const Perturbation perturb = [](float value, int x, int y, int time) {
    if (x == 116 && y == 56 && time == 0) return NAN;
    return x % 37 == 3 && y % 29 == 1 ? 3e38F : std::max(value - 0.2F, 0.0F);
  };
  const BlurResult result =
      blur(perturb_frame(scene, 0, perturb),
           {perturb_frame(scene, -1, perturb), perturb_frame(scene, 1, perturb)}, {});
  REQUIRE(result.moves);
  const auto count_invalid = [](const Plane& plane) {
    return compute_sum(make_plane(plane.window(), [&](int x, int y) {
      return std::isfinite(plane.get(x, y)) && plane.get(x, y) >= 0 ? 0 : 1;
    }));
  };
  CHECK(std::isnan(result.beauty[0].get(116, 56)));
  CHECK(count_invalid(result.beauty[0]) == 1);
  CHECK(count_invalid(result.layers[0]) + count_invalid(result.layers[1]) == 0);
}

TEST_CASE("the sharp frame is not written to") {
  const MovingShadowScene scene{.shape_velocity = {26, 8}};
  const Frame frame = scene.render_sharp();
  REQUIRE(blur(frame, {scene.render_sharp(-1), scene.render_sharp(1)}, {}).moves);
  CHECK(is_identical(frame.beauty[0].plane, scene.render_sharp().beauty[0].plane));
  CHECK(is_identical(frame.layers[0].plane, scene.render_sharp().layers[0].plane));
}

TEST_CASE("a neighbor may have another window, and a frame any size") {
  const MovingShadowScene scene{.shape_velocity = {26, 8}};
  MovingShadowScene cropped = scene;
  cropped.window = grown(scene.window, -15, -9);
  const Plane blurred =
      blur(scene.render_sharp(), {cropped.render_sharp(-1), cropped.render_sharp(1)}, {}).beauty[0];
  CHECK(compute_rms_difference(blurred, scene.render_blurred().beauty[0]) < 2e-3);
  for (const Window window :
       {Window{0, 0, 1, 1}, Window{0, 0, 2001, 2}, Window{-3, -500, 2, 601}}) {
    const MovingShadowScene thin{.window = window, .velocity = {2, 1}, .shape_velocity = {9, 9}};
    CHECK(std::isfinite(compute_sum(thin.render_blurred().beauty[0])));
  }
}

}  // namespace
}  // namespace moblur::test
