#include "moblur/dilate.h"

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <tuple>

#include "moblur/error.h"
#include "support/planes.h"

namespace moblur {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

double truncate_mantissa(float value, int mantissa_bits) {
  int exponent = 0;
  const double mantissa = std::frexp(value, &exponent);
  return std::ldexp(std::floor(std::ldexp(mantissa, mantissa_bits + 1)),
                    exponent - mantissa_bits - 1);
}

// The winner around (x, y), by the definition in the header.
std::pair<int, int> find_winner(const MotionField& field, int x, int y, int radius_px) {
  const Window around =
      intersection(grown({x, y, x + 1, y + 1}, radius_px, radius_px), field.window());
  std::tuple<double, double, int, int> best{kInfinity, kInfinity, 0, 0};
  for (int j = around.y0; j < around.y1; ++j) {
    for (int i = around.x0; i < around.x1; ++i) {
      const double depth = truncate_mantissa(field.depth.get(i, j), 12);
      if (depth > std::get<0>(best)) continue;
      const auto squared = [&](const Plane& plane) { return std::pow(plane.get(i, j), 2); };
      const double speed = std::max(squared(field.previous_x) + squared(field.previous_y),
                                    squared(field.next_x) + squared(field.next_y));
      best = std::min(best, {depth, -truncate_mantissa(static_cast<float>(speed), 20), j, i});
    }
  }
  return {std::get<3>(best), std::get<2>(best)};
}

// Few values, so that each rule of the order has ties to break.
MotionField make_field_with_ties(const Window& window, unsigned seed) {
  std::mt19937 random(seed);
  const auto vectors = [&] {
    return test::make_plane(window, [&](int, int) { return static_cast<float>(random() % 7) - 3; });
  };
  const Plane depth = test::make_plane(window, [&](int, int) {
    constexpr std::array kDepths{5.0F, 5.0001F, 5.002F, 80.0F, kInfinity};
    return random() % 3000 == 0 ? 1 : kDepths[random() % kDepths.size()];
  });
  return {vectors(), vectors(), vectors(), vectors(), depth};
}

TEST_CASE("dilation equals a search of every window") {
  for (const int radius_px : {1, 2, 7, 32, 64}) {
    CAPTURE(radius_px);
    const Window window{-20, -7, 251, 260};
    const MotionField field = make_field_with_ties(window, radius_px);
    const std::array coordinates{
        test::make_plane(
            window, [](int x, int) { return static_cast<float>(x); }, SampleType::Half),
        test::make_plane(window, [](int, int y) { return static_cast<float>(y); })};
    const auto winners = dilate(field, radius_px, coordinates);
    int mismatch_count = 0;
    // The search is slow, so wide windows are tried at pixels spread over the image.
    for (int i = 0; i < window.area();
         i += radius_px == 1 ? 1 : 2 * radius_px * radius_px / 5 + 4) {
      const int x = window.x0 + i % window.width();
      const int y = window.y0 + i / window.width();
      const std::pair<int, int> actual(winners[0].get(x, y), winners[1].get(x, y));
      mismatch_count += actual == find_winner(field, x, y, radius_px) ? 0 : 1;
    }
    CHECK(mismatch_count == 0);
    test::for_each_target([&] {
      const auto again = dilate(field, radius_px, coordinates);
      CHECK(test::is_identical(again[0], winners[0]));
      CHECK(test::is_identical(again[1], winners[1]));
    });
  }
}

TEST_CASE("two dilations equal one by the sum of their radii where depth is constant") {
  const Window window{0, 0, 300, 140};
  const Plane zero = filled_plane(window, SampleType::Float, 0);
  const Plane speeds = test::make_random_plane(window, 1);
  const MotionField field{zero, zero, speeds, zero, filled_plane(window, SampleType::Float, 1)};
  CHECK(test::compute_max_difference(dilate(dilate(field, 23), 41).next_x,
                                     dilate(field, 64).next_x) < 1e-6);
}

TEST_CASE("a still surface in front beats a fast one behind, and depth is unchanged") {
  const Window window{0, 0, 9, 1};
  const Plane zero = filled_plane(window, SampleType::Float, 0);
  const auto split = [&](float left, float right) {
    return test::make_plane(window, [=](int x, int) { return x < 4 ? left : right; });
  };
  const MotionField field{zero, zero, split(0, 30), zero, split(1, 2)};
  const MotionField dilated = dilate(field, 2);
  CHECK(dilated.next_x.get(5, 0) == 0);
  CHECK(dilated.next_x.get(6, 0) == 30);
  CHECK(test::is_identical(dilated.depth, field.depth));
  CHECK(test::is_identical(dilate(field, 0).next_x, field.next_x));
  CHECK_THROWS_AS(dilate(field, 65), Error);
  CHECK_THROWS_AS(dilate(field, -1), Error);
}

TEST_CASE("a vector that is not finite does not spread") {
  MotionField field = make_field_with_ties({0, 0, 8, 8}, 3);
  field.depth.set(2, 2, 0.1F);
  field.next_y.set(2, 2, std::nanf(""));
  field.depth.set(5, 5, 0.1F);
  field.previous_x.set(5, 5, kInfinity);
  test::for_each_target([&] {
    const MotionField dilated = dilate(field, 1);
    CHECK(std::isfinite(test::compute_sum(dilated.next_y) + test::compute_sum(dilated.previous_x)));
  });
}

}  // namespace
}  // namespace moblur
