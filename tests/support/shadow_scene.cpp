#include "support/shadow_scene.h"

#include <algorithm>
#include <cstdint>

#include "support/planes.h"

namespace moblur::test {
namespace {

constexpr float kSky = 0.25F;

float hash_cell(int x, int y) {
  std::uint32_t bits =
      static_cast<std::uint32_t>(x) * 0x9E3779B1U + static_cast<std::uint32_t>(y) * 0x85EBCA77U;
  for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 15) * 0x2C1B3C6DU;
  return static_cast<float>(bits >> 16) / 65536;
}

struct Lighting {
  float sun;
  float sky;
};

Lighting compute_lighting(const MovingShadowScene& scene, int x, int y, float time) {
  const Vec2 middle =
      to_vec2(scene.window.x0 + scene.window.x1, scene.window.y0 + scene.window.y1) * 0.5F;
  const float texture = scene.texture(to_vec2(x, y) - scene.velocity * time);
  const float inside = std::clamp(
      0.5F - scene.shape(to_vec2(x, y) - middle - scene.shape_velocity * time), 0.0F, 1.0F);
  return {texture * (1 - scene.shadow * inside) + scene.reflection * inside, texture * kSky};
}

}  // namespace

Pattern make_cells(float size_px) {
  return [=](Vec2 at) {
    const Vec2 position = Vec2{at.x + 0.3F * at.y, at.y - 0.2F * at.x} * (1 / size_px);
    const int x = floor_int(position.x);
    const int y = floor_int(position.y);
    // Each cell fades into the next over a pixel and a half.
    const float right = std::max((position.x - x - 1) * size_px / 1.5F + 1, 0.0F);
    const float below = std::max((position.y - y - 1) * size_px / 1.5F + 1, 0.0F);
    const auto row = [&](int at_y) {
      return hash_cell(x, at_y) * (1 - right) + hash_cell(x + 1, at_y) * right;
    };
    return 0.2F + 0.6F * (row(y) * (1 - below) + row(y + 1) * below);
  };
}

Frame MovingShadowScene::render_sharp(float time) const {
  const auto make_filled = [&](float value) {
    return filled_plane(window, SampleType::Float, value);
  };
  Frame frame{{make_filled(-velocity.x), make_filled(-velocity.y), make_filled(velocity.x),
               make_filled(velocity.y), make_filled(10)},
              {{make_filled(0)}},
              {{make_filled(0)}, {make_filled(0)}}};
  for (int y = window.y0; y < window.y1; ++y) {
    for (int x = window.x0; x < window.x1; ++x) {
      const auto [sun, sky] = compute_lighting(*this, x, y, time);
      *frame.beauty[0].plane.at<float>(x, y) = sun + sky;
      *frame.layers[0].plane.at<float>(x, y) = sun;
      *frame.layers[1].plane.at<float>(x, y) = sky;
    }
  }
  return frame;
}

Plane MovingShadowScene::render_reference(const Shutter& shutter, float frame_time) const {
  std::array<float, 24> times{};
  for (std::size_t i = 0; i < times.size(); ++i)
    times[i] = static_cast<float>(shutter.quantile((static_cast<double>(i) + 0.5) / times.size()));
  return make_plane(window, [&](int x, int y) {
    float total = 0;
    for (const float time : times) {
      const auto [sun, sky] = compute_lighting(*this, x, y, frame_time + time);
      total += sun + sky;
    }
    return total / static_cast<float>(times.size());
  });
}

BlurResult MovingShadowScene::render_blurred(const BlurSettings& settings) const {
  return blur(render_sharp(), {render_sharp(-1), render_sharp(1)}, settings);
}

}  // namespace moblur::test
