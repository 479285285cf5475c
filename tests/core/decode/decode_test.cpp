#include "core/decode/decode.h"

#include <doctest/doctest.h>

#include <cmath>

#include "core/repair/reprojection.h"
#include "support/planes.h"

namespace moblur {
namespace {

constexpr Window kWindow{-3, 5, 34, 40};

TEST_CASE("decoding equals its formula on every target, and does not modify the stored planes") {
  test::for_each_target([] {
    const auto stored = [](unsigned seed) { return test::make_random_plane(kWindow, seed); };
    StoredFrame passes{.display = {0, 0, 40, 20},
                       .vectors = {stored(1), test::make_random_plane(kWindow, 2, SampleType::Half),
                                   stored(3), stored(4)},
                       .depth = stored(5)};
    for (Plane* plane : {&passes.vectors[0], &passes.vectors[1], &passes.depth})
      plane->set(7, 7, 0);
    const Convention convention{
        {Units::Ndc, {2, 3}, Flip::Y, 0.5, Direction::Forward, SecondPair::Aligned},
        {DepthMeaning::Inverse}};
    const MotionField field = decode(passes, convention).motion;
    const auto expected = [&](int channel, float scale) {
      return test::make_plane(kWindow, [&](int x, int y) {
        const bool is_unwritten = channel < 2 && x == 7 && y == 7;
        return is_unwritten ? 0 : (passes.vectors[channel].get(x, y) - 0.5F) * scale;
      });
    };
    CHECK(test::compute_max_difference(field.next_x, expected(0, 40)) < 1e-5);
    CHECK(test::compute_max_difference(field.next_y, expected(1, -30)) < 1e-5);
    CHECK(test::compute_max_difference(field.previous_x, expected(2, -40)) < 1e-5);
    CHECK(test::compute_max_difference(field.previous_y, expected(3, 30)) < 1e-5);
    const Plane inverse_depth =
        test::make_plane(kWindow, [&](int x, int y) { return 1 / field.depth.get(x, y); });
    CHECK(test::compute_max_difference(inverse_depth, passes.depth) < 1e-6);
    CHECK(test::is_identical(passes.vectors[2], stored(3)));
  });
}

TEST_CASE("a reprojected field equals the reprojection of each pixel, on every target") {
  test::for_each_target([] {
    const Plane zero = filled_plane(kWindow, SampleType::Float, 0);
    const Plane depth = test::make_plane(
        kWindow, [](int x, int y) { return x < 10 ? INFINITY : static_cast<float>(y); });
    const Reprojection to{{{1.02, 0.05, 3, 20}, {-0.04, 0.99, -2, 5}, {1e-3, -2e-3, 1.1, 0.3}}};
    const Plane offsets = test::make_plane(kWindow, [&](int x, int y) {
      return reproject_point(to, to_vec2(x, y), depth.get(x, y)).x - static_cast<float>(x);
    });
    const MotionField field{zero, zero, zero, zero, depth};
    CHECK(test::compute_max_difference(
              reproject_motion(field, {std::nullopt, to}, ReprojectionScope::All).next_x, offsets) <
          1e-4);
    const Plane background_only =
        test::make_plane(kWindow, [&](int x, int y) { return x < 10 ? -offsets.get(x, y) : 0; });
    CHECK(test::compute_max_difference(
              reproject_motion(field, {std::nullopt, to}, ReprojectionScope::Background).previous_x,
              background_only) < 1e-4);
  });
}

TEST_CASE("a shifted lens is read alike in NDC and on the screen") {
  const auto camera = [](double x, bool screen) {
    // The lens is shifted by 0.3 of the height.
    const Camera::Matrix lens =
        screen ? Camera::Matrix{{{2, 0, 0, 0}, {0, 2, 0, 0}, {0, 0.6, 1, 1}, {2 * x, 0, -1, 0}}}
               : Camera::Matrix{{{1, 0, 0, 0}, {0, -1, 0, 0}, {0.5, 0.2, 1, 1}, {x, 0, -1, 0}}};
    return Camera{{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {x, 0, 0, 1}}}, lens};
  };
  for (const bool screen : {false, true}) {
    const Reprojection to =
        compute_reprojection(camera(0, screen), camera(1, screen), {0, 0, 100, 100})
            .value_or(Reprojection());
    CHECK(length(reproject_point(to, {30, 40}, 10) - Vec2{40, 40}) < 1e-3);
  }
}

}  // namespace
}  // namespace moblur
