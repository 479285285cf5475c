// What a comp relies on: products, ranges and holdouts.

#include <doctest/doctest.h>

#include <cmath>

#include "core/decode/guided_upsampling.h"
#include "core/image/range.h"
#include "core/image/sampling.h"
#include "core/pipeline/linear_dependencies.h"
#include "moblur/error.h"
#include "moblur/holdouts.h"
#include "support/approx.h"
#include "support/planes.h"
#include "support/scene.h"

namespace moblur::test {
namespace {

constexpr Window kWindow{0, 0, 128, 64};
const BlurSettings kSettings = make_settings(Method::Layered, 360);

template <class Combine>
Plane combine_planes(const Plane& a, const Plane& b, Combine combine) {
  return make_plane(kWindow, [&](int x, int y) { return combine(a.get(x, y), b.get(x, y)); });
}

SceneObject make_ball() { return {make_disc(16), make_waves(9), 8, {56, 32}, {20, 0}}; }

TEST_CASE(
    "a lighting AOV times its albedo is the blurred beauty, and is the sharp pass where nothing "
    "moves") {
  Frame frame = Scene{kWindow, {make_ball()}}.render_sharp();
  const Plane& alpha = frame.beauty[1].plane;
  const Plane color =
      combine_planes(alpha, make_random_plane(kWindow, 1),
                     [](float a, float noise) { return a * (0.2F + 0.6F * noise); });
  const Plane lighting = combine_planes(frame.beauty[0].plane, color, [](float beauty, float c) {
    return c > 0 ? beauty / c : 0.25F;
  });
  frame.layers = {{lighting}, {color}};
  for (const Method method : {Method::Layered, Method::Classic}) {
    const auto compute_error = [&] {
      const BlurResult result = blur(frame, {}, make_settings(method, 360));
      CHECK(result.layers[0].get(2, 2) == 0.25F);
      CHECK(compute_range(result.layers[0], kWindow).max <=
            compute_range(lighting, kWindow).max * 1.002F);
      return compute_max_difference(
          combine_planes(result.layers[0], result.layers[1], std::multiplies()), result.beauty[0]);
    };
    frame.divided = {};
    CHECK(compute_error() > 0.05);
    frame.divided = {{0, 1}};
    CHECK(compute_error() < 1e-4);
  }
  frame.divided = {{0, 2}};
  CHECK_THROWS_AS(blur(frame, {}, kSettings), Error);
}

TEST_CASE("under a soft mask a lighting AOV times its albedo is still the beauty") {
  Frame frame = Scene{kWindow, {make_ball(), {make_backdrop(), make_waves(5), 20}}}.render_sharp();
  const Plane albedo = make_plane(
      kWindow, [&](int x, int y) { return frame.motion.depth.get(x, y) < 10 ? 0.9F : 0.1F; });
  frame.layers = {{combine_planes(frame.beauty[0].plane, albedo, std::divides())}, {albedo}};
  frame.divided = {{0, 1}};
  const PreparedFrame prepared(frame);
  BlurResult result = blur(prepared, {}, kSettings);
  hold_sharp(prepared, make_random_plane(kWindow, 1), result);
  CHECK(
      compute_max_difference(combine_planes(result.layers[0], result.layers[1], std::multiplies()),
                             result.beauty[0]) < 1e-4);
}

TEST_CASE("a shadow catcher's pass does not blend with its white behind objects") {
  Frame frame = Scene{kWindow, {make_ball()}}.render_sharp();
  const Plane& alpha = frame.beauty[1].plane;
  frame.layers = {{combine_planes(alpha, alpha, [](float a, float) { return a < 1 ? 0.3F : 1; })}};
  frame.divided = {{0, std::nullopt}};
  const BlurResult result = blur(frame, {}, kSettings);
  for (const int x : {34, 38, 74, 78}) {
    REQUIRE(result.beauty[1].get(x, 32) > 0.1F);
    CHECK(result.layers[0].get(x, 32) == approx(0.3, 0.02));
  }
}

TEST_CASE(
    "noisy passes stay in their range, and still add up to a beauty that they do not change") {
  Frame frame = Scene{kWindow, {make_ball(), {make_backdrop(), make_waves(5), 20}}}.render_sharp();
  const Plane alone = blur(frame, {}, kSettings).beauty[0];
  // Two ways to split the beauty, in each of which a pixel belongs to one pass only.
  for (const unsigned seed : {1U, 2U}) {
    for (const bool first : {true, false}) {
      frame.layers.push_back({combine_planes(
          frame.beauty[0].plane, make_random_plane(kWindow, seed),
          [&](float beauty, float noise) { return (noise < 0.3F) == first ? beauty : 0; })});
    }
  }
  const Plane noise = make_random_plane(kWindow, 3);
  frame.layers.push_back(
      {combine_planes(noise, noise, [](float n, float) { return n < 0.3F ? 0 : 1; })});
  frame.layers.push_back({combine_planes(noise, noise, [](float n, float) { return n - 0.5F; })});
  const BlurResult result = blur(frame, {}, kSettings);
  CHECK(compute_max_difference(result.beauty[0], alone) < 1e-6);
  for (int layer = 0; layer < 5; ++layer)
    CHECK(compute_range(result.layers[layer], kWindow).min >= 0);
  CHECK(compute_range(result.layers[4], kWindow).max <= 1);
  CHECK(compute_range(result.layers[5], kWindow).min < -0.4F);
  for (const int first : {0, 2}) {
    CHECK(compute_max_difference(
              combine_planes(result.layers[first], result.layers[first + 1], std::plus()), alone) <
          1e-4);
  }
}

TEST_CASE("sums are found among unrelated passes, however small a part is") {
  std::vector<std::vector<float>> samples(6);
  const Plane noise = make_random_plane({0, 0, 4, 500}, 1);
  for (int y = 0; y < 500; ++y) {
    const float key = noise.get(0, y);
    const float dim = 0.002F * noise.get(1, y);
    const float fill = 0.3F * noise.get(2, y);
    const std::array values{key + dim + fill, key, noise.get(3, y), dim, 0.0F, fill};
    for (std::size_t pass = 0; pass < values.size(); ++pass) samples[pass].push_back(values[pass]);
  }
  const std::vector<LinearDependency> sums = find_linear_dependencies(samples);
  REQUIRE(sums.size() == 1);
  std::array<float, 6> factors{};
  for (const Term& term : sums[0]) factors[term.pass] = std::round(100 * term.factor);
  CHECK((factors == std::array<float, 6>{-100, 100, 0, 100, 0, 100}));
}

// A ball that passes behind a pole, in view layers of their own.
struct HoldoutScene {
  SceneObject pole;

  Frame render_pole(float time) const { return Scene{kWindow, {pole}}.render_sharp(time); }

  // The pole is black, so that the ball's radiance is that of the whole scene.
  Frame render_ball(float time) const {
    Frame frame = Scene{kWindow, {make_ball()}}.render_sharp(time);
    const Frame front = render_pole(time);
    for_each_pixel(kWindow, [&](int x, int y) {
      const float transparency = 1 - front.beauty[1].plane.get(x, y);
      for (LightChannel& channel : frame.beauty)
        channel.plane.set(x, y, channel.plane.get(x, y) * transparency);
      if (transparency > 0.5F) return;
      MotionField& motion = frame.motion;
      motion.depth.set(x, y, INFINITY);
      for (Plane* plane : {&motion.previous_x, &motion.next_x}) plane->set(x, y, 0);
    });
    return frame;
  }

  double compute_error(const std::function<Frame(float)>& render_frame, bool holdouts) const {
    BlurSettings settings = kSettings;
    settings.holdouts = holdouts;
    const BlurResult result = blur(render_frame(0), {render_frame(-1), render_frame(1)}, settings);
    return compute_rms_difference(
        result.beauty[0],
        Scene{kWindow, {pole, make_ball()}}.render_reference(settings.shutter)[0]);
  }
};

SceneObject make_pole(float speed) {
  return {make_box(24, 200), make_constant(0), 4, {75.5F, 32}, {speed, 0}};
}

TEST_CASE("a ball stays behind a still holdout, found from the neighbors alone") {
  const HoldoutScene layers{make_pole(0)};
  const auto alone = [&](float time) { return layers.render_ball(time); };
  CHECK(layers.compute_error(alone, true) < 0.25 * layers.compute_error(alone, false));
}

TEST_CASE("a holdout that moves comes from the view layer that has it") {
  const HoldoutScene layers{make_pole(-8)};
  const auto alone = [&](float time) { return layers.render_ball(time); };
  const auto shared = [&](float time) {
    Frame back = layers.render_ball(time);
    Frame front = layers.render_pole(time);
    share_holdouts(std::array{&back, &front});
    return back;
  };
  const double baseline_error = layers.compute_error(alone, false);
  CHECK(layers.compute_error(alone, true) <= baseline_error);
  CHECK(layers.compute_error(shared, true) < 0.25 * baseline_error);
}

TEST_CASE(
    "a holdout that moves almost with the ball, as in a pan, is tracked from frame to frame") {
  const HoldoutScene layers{make_pole(13)};
  const auto alone = [&](float time) { return layers.render_ball(time); };
  CHECK(layers.compute_error(alone, true) < 0.5 * layers.compute_error(alone, false));
}

TEST_CASE("neither a layer that is whole behind another nor one that vanishes is held out") {
  const Scene scene{kWindow, {make_ball()}};
  Frame whole = scene.render_sharp();
  Frame front = HoldoutScene{make_pole(0)}.render_pole(0);
  share_holdouts(std::array{&whole, &front});
  CHECK(is_identical(whole.motion.depth, scene.render_sharp().motion.depth));

  BlurSettings off = kSettings;
  off.holdouts = false;
  const Neighbors neighbors{scene.render_sharp(-1), Scene{kWindow, {}}.render_sharp()};
  CHECK(is_identical(blur(whole, neighbors, kSettings).beauty[1],
                     blur(whole, neighbors, off).beauty[1]));
}

TEST_CASE("data at a quarter of the size takes the beauty's edges, and is never blended") {
  const auto is_in_front = [](int x, int y) { return x + y / 2 < 61; };
  const LightChannel beauty{
      make_plane(kWindow, [&](int x, int y) { return is_in_front(x, y) ? 1 : 0.2F; })};
  const Window small{0, 0, 32, 16};
  const Plane depth =
      make_plane(small, [&](int x, int y) { return is_in_front(4 * x + 2, 4 * y + 2) ? 3 : 9; });
  const Plane fitted = upsample_guided(std::array{depth}, small, kWindow, std::array{beauty}, 0)[0];
  const Plane expected =
      make_plane(kWindow, [&](int x, int y) { return is_in_front(x, y) ? 3 : 9; });
  CHECK(compute_max_difference(reframed(fitted, grown(kWindow, 0, -2)), expected) == 0);
}

}  // namespace
}  // namespace moblur::test
