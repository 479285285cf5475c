#include "support/scene.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace moblur::test {
namespace {

constexpr int kReferenceSampleCount = 64;

// An object at one time.
struct Pose {
  Pose(const SceneObject& object, float time)
      : position(object.position + object.velocity * time +
                 object.half_acceleration * (time * time)),
        cosine(std::cos(object.angular_velocity_rad * time)),
        sine(std::sin(object.angular_velocity_rad * time)) {}

  Vec2 to_object(Vec2 point) const {
    const float x = point.x - position.x;
    const float y = point.y - position.y;
    return {cosine * x + sine * y, cosine * y - sine * x};
  }
  Vec2 to_image(Vec2 point) const {
    return position + Vec2{cosine * point.x - sine * point.y, sine * point.x + cosine * point.y};
  }

  Vec2 position;
  float cosine;
  float sine;
};

// Calls visit(x, y, object, point in object space, fraction of the pixel) for all that is visible.
template <class Visit>
void for_each_visible(const Scene& scene, float time, Visit visit) {
  std::vector<Pose> poses;
  poses.reserve(scene.objects.size());
  for (const SceneObject& object : scene.objects) poses.emplace_back(object, time);
  for (int y = scene.window.y0; y < scene.window.y1; ++y) {
    for (int x = scene.window.x0; x < scene.window.x1; ++x) {
      float transmittance = 1;
      for (std::size_t i = 0; i < poses.size() && transmittance > 0; ++i) {
        const Vec2 local = poses[i].to_object(to_vec2(x, y));
        const float coverage = 0.5F - scene.objects[i].shape(local);
        if (coverage <= 0) continue;
        const float fraction = coverage < 1 ? transmittance * coverage : transmittance;
        visit(x, y, scene.objects[i], local, fraction);
        transmittance -= fraction;
      }
    }
  }
}

}  // namespace

Pattern make_box(float width, float height) {
  return [=](Vec2 point) {
    return std::max(std::abs(point.x) - width / 2, std::abs(point.y) - height / 2);
  };
}

Pattern make_disc(float radius) {
  return [=](Vec2 point) { return length(point) - radius; };
}

Pattern make_backdrop() { return make_constant(-1); }

Pattern make_constant(float value) {
  return [=](Vec2) { return value; };
}

Pattern make_waves(float period_px) {
  const float rate = 2 * std::numbers::pi_v<float> / period_px;
  return [=](Vec2 point) {
    return 0.5F + 0.25F * std::sin(rate * point.x) + 0.2F * std::cos(0.8F * rate * point.y);
  };
}

Frame Scene::render_sharp(float time) const {
  const auto make_filled = [&](float value) {
    return filled_plane(window, SampleType::Float, value);
  };
  Frame frame{{make_filled(0), make_filled(0), make_filled(0), make_filled(0),
               make_filled(std::numeric_limits<float>::infinity())},
              {{make_filled(0), Component::Gray}, {make_filled(0), Component::Coverage}}};
  MotionField& motion = frame.motion;
  for_each_visible(
      *this, time, [&](int x, int y, const SceneObject& object, Vec2 local, float fraction) {
        *frame.beauty[0].plane.at<float>(x, y) += fraction * object.texture(local);
        const float alpha = *frame.beauty[1].plane.at<float>(x, y) += fraction;
        float& depth = *motion.depth.at<float>(x, y);
        const bool at_center = object.shape(local) <= 0 && std::isinf(depth);
        if (at_center) depth = object.depth;
        // Filtered vectors are the mean over what the pixel shows, not counting emptiness.
        const float weight =
            has_filtered_vectors ? fraction / alpha : static_cast<float>(at_center);
        const auto blend = [&](Plane& along_x, Plane& along_y, float step) {
          const Vec2 offset =
              Pose(object, time + step).to_image(local) - Pose(object, time).to_image(local);
          *along_x.at<float>(x, y) += weight * (offset.x - *along_x.at<float>(x, y));
          *along_y.at<float>(x, y) += weight * (offset.y - *along_y.at<float>(x, y));
        };
        blend(motion.previous_x, motion.previous_y, -1);
        blend(motion.next_x, motion.next_y, 1);
      });
  return frame;
}

std::vector<Plane> Scene::render_reference(const Shutter& shutter) const {
  Plane gray = filled_plane(window, SampleType::Float, 0);
  Plane alpha = cloned(gray);
  for (int sample = 0; sample < kReferenceSampleCount; ++sample) {
    const auto time = static_cast<float>(shutter.quantile((sample + 0.5) / kReferenceSampleCount));
    for_each_visible(
        *this, time, [&](int x, int y, const SceneObject& object, Vec2 local, float fraction) {
          *gray.at<float>(x, y) += fraction * object.texture(local) / kReferenceSampleCount;
          *alpha.at<float>(x, y) += fraction / kReferenceSampleCount;
        });
  }
  return {gray, alpha};
}

BlurResult Scene::render_blurred(const BlurSettings& settings, bool with_neighbors) const {
  if (!with_neighbors) return blur(render_sharp(), {}, settings);
  const Frame previous = render_sharp(-1);
  const Frame next = render_sharp(1);
  return blur(render_sharp(), {&previous, &next}, settings);
}

BlurSettings make_settings(Method method, double angle_deg) {
  return {.method = method, .shutter = {.angle_deg = angle_deg}};
}

}  // namespace moblur::test
