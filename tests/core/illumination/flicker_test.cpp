// The error of consecutive blurred frames must be small and steady.

#include <doctest/doctest.h>

#include <algorithm>
#include <vector>

#include "support/planes.h"
#include "support/shadow_scene.h"

namespace moblur::test {
namespace {

constexpr int kFrameCount = 8;

// The RMS error of each frame as a fraction of its error without illumination correction.
std::vector<double> compute_error_ratios(const MovingShadowScene& scene) {
  std::vector<PreparedFrame> frames;
  for (int index = -1; index <= kFrameCount; ++index)
    frames.emplace_back(scene.render_sharp(static_cast<float>(index) - 0.5F * kFrameCount));
  std::vector<double> ratios;
  for (int index = 0; index < kFrameCount; ++index) {
    const Plane expected =
        scene.render_reference({}, static_cast<float>(index) - 0.5F * kFrameCount);
    const auto compute_error = [&](LightMotion mode) {
      const Neighbors neighbors{frames[index], frames[index + 2]};
      return compute_rms_difference(
          blur(frames[index + 1], neighbors, {.light_motion = mode}).beauty[0], expected);
    };
    ratios.push_back(compute_error(LightMotion::Auto) / compute_error(LightMotion::Off));
  }
  return ratios;
}

TEST_CASE("the illumination correction does not flicker over a sequence") {
  const Window window{0, 0, 288, 112};
  const std::pair<MovingShadowScene, double> scenes_and_bounds[] = {
      {{.window = window, .shape_velocity = {21.3F, 3.4F}}, 0.17},
      {{.window = window, .velocity = {-17.6F, 2.3F}}, 0.55},
      {{.window = window, .velocity = {0.7F, 9.2F}, .shape_velocity = {-19.5F, 0}}, 0.46}};
  for (const auto& [scene, max_ratio] : scenes_and_bounds) {
    const auto [min, max] = std::ranges::minmax(compute_error_ratios(scene));
    CHECK(max < max_ratio);
    CHECK(min > 0.6 * max);
  }
}

}  // namespace
}  // namespace moblur::test
