// The classic gather against an implementation that works on one pixel at a time.

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/classic/tile_velocities.h"
#include "core/motion/field.h"
#include "support/planes.h"
#include "support/scene.h"

namespace moblur::test {
namespace {

// For a centered box shutter, an even number of taps and no cap.
class ScalarGather {
 public:
  ScalarGather(const Frame& frame, const BlurSettings& settings)
      : frame_(frame),
        window_(frame.motion.window()),
        taps_(settings.samples),
        interval_(settings.shutter, settings.max_radius_px),
        tiles_(reduce_tiles(frame.motion, interval_)),
        dominant_(dilate_tiles(tiles_, interval_)),
        crossing_(find_crossing_velocities(tiles_, dominant_, interval_)) {}

  float compute_pixel(int x, int y) const {
    const Plane& beauty = frame_.beauty[0].plane;
    const int tile = find_jittered_tile(x, y);
    const Vec2 center = read_velocity(x, y);
    const bool is_moving = length(center) * interval_.close > 0.5F;
    const std::array lines{dominant_.velocity[tile], is_moving ? center : crossing_.velocity[tile]};
    float covered = 0;
    float covering_sum = 0;
    float center_weight = 0;
    float center_sum = 0;
    for (int index = 0; index < taps_; ++index) {
      const Vec2 line = lines[index % 2];
      const float jitter =
          std::fmod(compute_noise(x, y, 49471, 37345) + (index % 2 == 0 ? 0 : 0.5F), 1.0F);
      const float stratum = std::floor(static_cast<float>(index) / 2) + jitter;
      const float distance =
          (interval_.open + stratum * 2 * interval_.duration() / taps_) * get_speed(line);
      const Vec2 offset = normalize(line) * distance;
      const int tap_x =
          std::clamp(x - static_cast<int>(std::lrint(offset.x)), window_.x0, window_.x1 - 1);
      const int tap_y =
          std::clamp(y - static_cast<int>(std::lrint(offset.y)), window_.y0, window_.y1 - 1);

      const float near = 1 / get_depth(frame_.motion, {x, y});
      const float tap_near = 1 / get_depth(frame_.motion, {tap_x, tap_y});
      const float depth_difference =
          (tap_near - near) / (DepthTolerance::kRelative * std::max(near, tap_near));
      const Vec2 tap = read_velocity(tap_x, tap_y);
      const float speed_priority = std::max(1 - std::abs(depth_difference), 0.0F) *
                                   std::max(1 - get_speed(center) / get_speed(tap), 0.0F);
      const float in_front = std::clamp(depth_difference, 0.0F, 1.0F) + speed_priority;
      const auto fraction = [&](Vec2 motion) {
        return compute_time_fraction(motion, line, lines[1 - index % 2], distance);
      };
      const float covering = length(tap) * interval_.duration() > 1 ? in_front * fraction(tap) : 0;
      const float uncovered = is_moving ? (1 - in_front) * fraction(center) : 0;
      covered += covering;
      covering_sum += covering * beauty.get(tap_x, tap_y);
      center_weight += uncovered;
      center_sum += uncovered * beauty.get(tap_x, tap_y);
    }
    if (covered >= 1) return covering_sum / covered;
    return covering_sum +
           (1 - covered) * (center_weight > 0 ? center_sum / center_weight : beauty.get(x, y));
  }

 private:
  static float compute_noise(int x, int y, int step_x, int step_y) {
    return static_cast<float>(((x & 0x3FFF) * step_x + (y & 0x3FFF) * step_y) & 0xFFFF) / 0x10000;
  }
  static Vec2 normalize(Vec2 velocity) { return velocity * (1 / (length(velocity) + 1e-9F)); }
  float get_speed(Vec2 velocity) const {
    return std::max(length(velocity), 1 / interval_.duration());
  }

  // The kernel keeps eight bits of each component.
  Vec2 read_velocity(int x, int y) const {
    const auto round_to_bfloat = [](float value) {
      return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + 0x8000) & 0xFFFF0000);
    };
    const Vec2 exact = get_velocity(frame_.motion, {x, y});
    return {round_to_bfloat(exact.x), round_to_bfloat(exact.y)};
  }

  int find_jittered_tile(int x, int y) const {
    const auto find_tile = [&](Vec2 position) {
      return std::clamp(static_cast<int>(position.y / 32), 0, tiles_.grid.rows() - 1) *
                 tiles_.grid.columns() +
             std::clamp(static_cast<int>(position.x / 32), 0, tiles_.grid.columns() - 1);
    };
    const Vec2 position = to_vec2(x - window_.x0, y - window_.y0);
    const int near = find_tile(position + Vec2{compute_noise(x, y, 40503, 27146) - 0.5F,
                                               compute_noise(x, y, 19843, 47976) - 0.5F} *
                                              16);
    const int center = find_tile(position);
    return length(dominant_.velocity[near]) > length(dominant_.velocity[center]) / 2 ? near
                                                                                     : center;
  }

  float compute_time_fraction(Vec2 motion, Vec2 line, Vec2 other, float distance) const {
    const auto is_in_range = [&](Vec2 velocity) {
      return std::abs(distance) <= get_speed(velocity) * interval_.close;
    };
    const auto alignment = [&](Vec2 with) {
      return std::pow(dot(normalize(with), normalize(motion)), 4.0F);
    };
    const float density = std::max(alignment(line), 0.4F) / get_speed(line) +
                          (is_in_range(other) ? alignment(other) / get_speed(other) : 0);
    return is_in_range(motion) ? alignment(line) / get_speed(motion) / (density * taps_ / 2) : 0;
  }

  const Frame& frame_;
  Window window_;
  int taps_;
  ShutterInterval interval_;
  TileVelocities tiles_;
  TileVelocities dominant_;
  TileVelocities crossing_;
};

TEST_CASE("the gather equals the scalar one on every target, for half and float") {
  const Scene scene{{-7, -30, 140, 45},
                    {{make_disc(12), make_waves(7), 3, {30, 0}, {41, 5}, {}, 0.2F},
                     {make_box(25, 18), make_waves(9), 3.05F, {52, 8}, {-3, 22}},
                     {make_box(200, 20), make_waves(13), 9, {70, 35}, {6, 0}},
                     {make_backdrop(), make_waves(11), 20}}};
  BlurSettings settings = make_settings(Method::Classic, 270);
  settings.samples = 16;
  for (const SampleType type : {SampleType::Float, SampleType::Half}) {
    Frame frame = scene.render_sharp();
    const Plane gray = frame.beauty[0].plane;
    frame.beauty[0].plane =
        make_plane(scene.window, [&](int x, int y) { return gray.get(x, y); }, type);
    const ScalarGather scalar(frame, settings);
    const Plane expected =
        make_plane(scene.window, [&](int x, int y) { return scalar.compute_pixel(x, y); });
    for_each_target([&] {
      const Plane blurred = blur(frame, {}, settings).beauty[0];
      // A tap that falls exactly between two pixels may round either way.
      int mismatch_count = 0;
      for (int y = scene.window.y0; y < scene.window.y1; ++y) {
        for (int x = scene.window.x0; x < scene.window.x1; ++x) {
          mismatch_count +=
              static_cast<int>(std::abs(blurred.get(x, y) - expected.get(x, y)) > 5e-4F);
        }
      }
      CHECK(mismatch_count <= 5);
    });
  }
}

TEST_CASE("more samples reduce the error") {
  const Scene scene{{0, 0, 128, 32}, {{make_disc(9), make_waves(7), 5, {64, 16}, {80, 0}}}};
  BlurSettings settings = make_settings(Method::Classic, 360);
  const Plane reference = scene.render_reference(settings.shutter)[0];
  double previous_error = 1;
  for (const int samples : {1, 4, 16, 64}) {
    settings.samples = samples;
    const double error =
        compute_rms_difference(scene.render_blurred(settings).beauty[0], reference);
    CHECK(error < 0.8 * previous_error);
    previous_error = error;
  }
}

}  // namespace
}  // namespace moblur::test
