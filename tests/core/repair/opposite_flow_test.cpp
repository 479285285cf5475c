#include "core/repair/steps.h"

#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "core/image/sampling.h"
#include "core/motion/field.h"
#include "support/planes.h"

namespace moblur::test {
namespace {

MotionField make_forward_field(const Window& window,
                               const std::function<Vec2(int x, int y)>& next) {
  const auto plane = [&](float Vec2::* axis, float sign) {
    return make_plane(window, [&](int x, int y) { return sign * (next(x, y).*axis); });
  };
  return {plane(&Vec2::x, -1),
          plane(&Vec2::y, -1),
          plane(&Vec2::x, 1),
          plane(&Vec2::y, 1),
          filled_plane(window, SampleType::Float, 5),
          false};
}

AnalyzedFrame analyze(const MotionField& field) { return AnalyzedFrame().with_motion(field); }

// Neither starts at the origin, nor is made of whole tiles or cells.
constexpr std::array kWindows{Window{-7, 3, 94, 70}, Window{5, -9, 102, 57}};

TEST_CASE("a steady rotation is inverted along its circle, and static pixels stay static") {
  constexpr float kRadiusPx = 24;
  for (const Window& window : kWindows) {
    const Vec2 center = to_vec2(window.x0 + 40, window.y0 + 33);
    const auto get_rotation_vector = [&](int x, int y, float angle) {
      const Vec2 p = to_vec2(x, y) - center;
      const Vec2 to = p * std::cos(angle) + Vec2{-p.y, p.x} * std::sin(angle);
      return length(p) > kRadiusPx ? Vec2() : to - p;
    };
    const MotionField field =
        make_forward_field(window, [&](int x, int y) { return get_rotation_vector(x, y, 0.4F); });
    const std::optional<MotionField> completed =
        estimate_opposite_flow(field, analyze(field), &field);
    REQUIRE(completed);
    float inside = 0;
    float outside = 0;
    for_each_pixel(window, [&](int x, int y) {
      const float error =
          length(get_vector(*completed, Side::Previous, {x, y}) - get_rotation_vector(x, y, -0.4F));
      const float radius = length(to_vec2(x, y) - center);
      if (radius < kRadiusPx - 3) inside = std::max(inside, error);
      if (radius > kRadiusPx) outside = std::max(outside, error);
    });
    CHECK(inside < 0.01F);
    CHECK(outside == 0);
  }
}

TEST_CASE("every pixel gets a second vector, however uneven the first is") {
  std::mt19937 random(7);
  for (const Window& window : kWindows) {
    for (const float noise_px : {0.2F, 1.0F, 3.0F}) {
      std::uniform_real_distribution<float> noise(-noise_px, noise_px);
      const auto make_noisy_field = [&](float speed) {
        return make_forward_field(
            window, [&](int, int) { return Vec2{speed + noise(random), noise(random)}; });
      };
      const MotionField ahead = make_noisy_field(16);
      const std::optional<MotionField> completed =
          estimate_opposite_flow(make_noisy_field(12), analyze(make_noisy_field(8)), &ahead);
      REQUIRE(completed);
      const auto pixels = static_cast<double>(window.area());
      CHECK(std::abs(compute_sum(completed->previous_x) / pixels + 8) < 0.5);
      CHECK(std::abs(compute_sum(completed->previous_y) / pixels) < 0.5);
    }
  }
}

}  // namespace
}  // namespace moblur::test
