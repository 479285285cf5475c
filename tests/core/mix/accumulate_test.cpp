#include "moblur/accumulate.h"

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <limits>

#include "moblur/discs.h"
#include "moblur/error.h"
#include "support/approx.h"
#include "support/planes.h"

namespace moblur {
namespace {

constexpr Window kWindow{-3, 2, 34, 21};

std::array<Plane, 1> make_constant(float value, SampleType type = SampleType::Float) {
  return {filled_plane(kWindow, type, value)};
}

TEST_CASE("a trail is the geometric sum of its frames") {
  constexpr double kStrength = 0.7;
  constexpr int kFrames = 6;
  std::array<Plane, kFrames> frames;
  for (int i = 0; i < kFrames; ++i) frames[i] = test::make_random_plane(kWindow, i);
  for (const TrailStart start : {TrailStart::First, TrailStart::Black}) {
    const Plane expected = test::make_plane(kWindow, [&](int x, int y) {
      double sum =
          start == TrailStart::First ? std::pow(kStrength, kFrames) * frames[0].get(x, y) : 0;
      for (int age = 0; age < kFrames; ++age) {
        sum += (1 - kStrength) * std::pow(kStrength, age) * frames[kFrames - 1 - age].get(x, y);
      }
      return static_cast<float>(sum);
    });
    test::for_each_target([&] {
      Trail trail(kStrength, start);
      for (const Plane& frame : frames) trail.add({&frame, 1});
      CHECK(test::compute_max_difference(trail.result()[0], expected) < 1e-6);
    });
  }
}

TEST_CASE("a trail fades to 1% in its duration at any frame rate, and then to nothing") {
  for (const int rate : {24, 60}) {
    Trail trail(trail_strength(0.5, rate));
    trail.add(make_constant(1, SampleType::Half));
    for (int i = 0; i < rate / 2; ++i) trail.add(make_constant(0, SampleType::Half));
    CHECK(trail.result()[0].get(5, 5) == test::approx(0.01, 0x1p-11));  // as a half
    for (int i = 0; i < 2 * rate; ++i) trail.add(make_constant(0, SampleType::Half));
    CHECK(trail.result()[0].get(5, 5) == 0);
  }
}

TEST_CASE("a frame after a gap counts as if it had been held") {
  Trail held(0.6);
  Trail stepped(0.6);
  held.add(make_constant(1));
  stepped.add(make_constant(1));
  for (int i = 0; i < 3; ++i) held.add(make_constant(5));
  stepped.add(make_constant(5), 3);
  CHECK(test::compute_max_difference(held.result()[0], stepped.result()[0]) < 1e-5);
}

TEST_CASE("a still image, and any image at strength 0, keeps its bits") {
  const std::array still{test::make_random_plane(kWindow, 1, SampleType::Half),
                         test::make_random_plane(kWindow, 2)};
  Trail trail(0.93);
  for (int i = 0; i < 20; ++i) trail.add(still);
  CHECK(test::is_identical(trail.result()[0], still[0]));
  CHECK(test::is_identical(trail.result()[1], still[1]));
  Trail disabled(0);
  disabled.add(make_constant(1e6));
  disabled.add({&still[1], 1});
  CHECK(test::is_identical(disabled.result()[0], still[1]));
  CHECK(disabled.preroll_frames() == 0);
}

TEST_CASE("moving windows shift nothing") {
  Trail cropped(0.5);
  Trail whole(0.5);
  for (int i = 0; i < 4; ++i) {
    const Plane crop = test::make_random_plane({20 - 7 * i, 3 * i, 31 - 5 * i, 9 + 4 * i}, i);
    cropped.add({&crop, 1});
    whole.add(std::array{reframed(crop, {-10, -10, 50, 50})});
  }
  CHECK(cropped.result()[0].window() == Window{-1, 0, 31, 21});
  CHECK(test::is_identical(reframed(cropped.result()[0], {-10, -10, 50, 50}), whole.result()[0]));
}

TEST_CASE("a pre-roll forgets even the brightest half") {
  for (const double strength : {0.1, 0.5, 0.95}) {
    Trail full(strength);
    Trail chunk(strength);
    full.add(make_constant(65504));
    for (int i = 0; i <= chunk.preroll_frames(); ++i) {
      full.add(make_constant(0.25F));
      chunk.add(make_constant(0.25F));
    }
    const double error = test::compute_max_difference(full.result()[0], chunk.result()[0]);
    CHECK(error <= 65504 * Trail::kPrerollError);
    CHECK(error > 0);
  }
}

TEST_CASE("a sample that is not finite shows once and leaves no trail") {
  test::for_each_target([] {
    Trail trail(0.5);
    trail.add(make_constant(1));
    auto damaged = make_constant(1);
    damaged[0].set(33, 4, std::nanf(""));
    damaged[0].set(0, 20, std::numeric_limits<float>::infinity());
    CHECK(trail.add(damaged) == 2);
    CHECK(std::isnan(trail.result()[0].get(33, 4)));
    CHECK(trail.add(make_constant(1)) == 0);
    CHECK(test::is_identical(trail.result()[0], make_constant(1)[0]));
  });
}

TEST_CASE("trails reject invalid parameters") {
  for (const double strength : {-0.1, 1.0, 1 - 1e-12, std::nan("")}) {
    CHECK_THROWS_AS(Trail{strength}, Error);
  }
  CHECK_THROWS_AS(trail_strength(0, 24), Error);
  Trail trail(0.5);
  trail.add(make_constant(1));
  CHECK_THROWS_AS(trail.add(std::array{make_constant(1)[0], make_constant(1)[0]}), Error);
  const Plane far_away = filled_plane({1 << 30, 0, (1 << 30) + 4, 4}, SampleType::Half, 0);
  CHECK_THROWS_AS(trail.add({&far_away, 1}), Error);
}

void check_weights(const Shutter& shutter, int count, int first,
                   const std::vector<double>& expected) {
  const auto weights = subframe_weights(shutter, count);
  REQUIRE(weights.size() == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    CHECK(weights[i].index == first + static_cast<int>(i));
    CHECK(weights[i].weight == test::approx(expected[i]));
  }
}

TEST_CASE("subframes are weighted by the fraction of the exposure in their slices") {
  check_weights({.angle_deg = 360}, 3, 0, {1.0 / 3, 1.0 / 3, 1.0 / 3});
  check_weights({}, 8, 2, {0.25, 0.25, 0.25, 0.25});
  check_weights({}, 3, 0, {1.0 / 6, 2.0 / 3, 1.0 / 6});
  check_weights({.angle_deg = 120}, 6, 2, {0.5, 0.5});
  check_weights({.angle_deg = 360, .phase = ShutterPhase::Start}, 2, 1, {0.5, 0.5});
  check_weights({.angle_deg = 360, .phase = ShutterPhase::End}, 2, -1, {0.5, 0.5});
  check_weights({.angle_deg = 360, .shape = ShutterShape::Triangle}, 4, 0,
                {0.125, 0.375, 0.375, 0.125});
  check_weights({.angle_deg = 0}, 5, 2, {1});
}

TEST_CASE("an average of sharp subframes comes out as the exact blur") {
  constexpr int kCount = 64;
  const DiscScene scene{{0, 0, 40, 24}, {{18, 12, 6, 12, 3, {2, 0, 0}}, {22, 11, 4, -9, 0}}};
  const Shutter shutter{
      .angle_deg = 250, .phase = ShutterPhase::Start, .shape = ShutterShape::Trapezoid};
  Average average;
  for (const auto [index, weight] : subframe_weights(shutter, kCount)) {
    average.add(blurred_discs(scene, {.angle_deg = 0}, (index + 0.5) / kCount - 0.5), weight);
  }
  CHECK(test::compute_max_difference(average.result()[0], blurred_discs(scene, shutter)[0]) <
        0.005);
}

}  // namespace
}  // namespace moblur
