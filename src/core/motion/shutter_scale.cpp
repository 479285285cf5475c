#include "core/motion/shutter_scale.h"

#include "core/image/transform.h"
#include "core/motion/field.h"
#include "moblur/frame.h"

namespace moblur {
namespace {

// A smaller difference in `amount` between adjacent pixels is a gradient, not an edge.
constexpr float kMinEdgeStep = 0.02F;
// A pixel filter blends a band up to three pixels wide.
constexpr int kFilterRadiusPx = 2;
// Across a smaller difference in velocity, the matte gives a better blend weight than the vectors.
constexpr float kMinVelocityStepPx = 0.5F;

// On an edge both the vector and the amount are blends, and their product belongs to neither
// surface. So the two surfaces are scaled separately and blended again.
Trajectory scale_edge_pixel(const MotionField& motion, const Plane& amount, Pixel pixel) {
  const auto get_amount = [&](Pixel at) { return *amount.at<float>(at.x, at.y); };
  Pixel min_pixel = pixel;
  Pixel max_pixel = pixel;
  const Window neighborhood = get_neighborhood(pixel, kFilterRadiusPx);
  for_each_pixel(intersection(neighborhood, motion.window()), [&](int x, int y) {
    if (get_amount({x, y}) < get_amount(min_pixel)) min_pixel = {x, y};
    if (get_amount({x, y}) > get_amount(max_pixel)) max_pixel = {x, y};
  });
  const Trajectory blend = get_trajectory(motion, pixel);
  const Trajectory low = get_trajectory(motion, min_pixel);
  const Trajectory high = get_trajectory(motion, max_pixel);
  const Vec2 step = high.velocity - low.velocity;
  const float matte_weight =
      linear_step(get_amount(pixel), get_amount(min_pixel), get_amount(max_pixel));
  constexpr float kPrior = kMinVelocityStepPx * kMinVelocityStepPx;
  const float weight = linear_step(dot(blend.velocity - low.velocity, step) + kPrior * matte_weight,
                                   0, dot(step, step) + kPrior);
  return (blend + low * (weight - 1) + high * -weight).scale_time(get_amount(pixel)) +
         low.scale_time(get_amount(min_pixel)) * (1 - weight) +
         high.scale_time(get_amount(max_pixel)) * weight;
}

}  // namespace

Plane clamp_shutter_scale(const Plane& amount) {
  const auto clamp_sample = [](float value) {
    return std::isnan(value) ? 1 : std::clamp(value, 0.0F, kMaxAmount);
  };
  return transform_planes(SampleType::Float, clamp_sample, amount);
}

MotionField scale_motion(const MotionField& motion, const Plane& amount) {
  const Window& window = motion.window();
  MotionField result = motion;
  for (Plane* plane : get_vector_planes(result)) *plane = cloned(*plane);
  parallel_for_pixels(window, [&](int x, int y) {
    const auto get_amount = [&](int dx, int dy) {
      const Pixel clamped = clamp_to_window({x + dx, y + dy}, window);
      return *amount.at<float>(clamped.x, clamped.y);
    };
    const auto [low, high] = std::minmax({get_amount(0, -1), get_amount(-1, 0), get_amount(0, 0),
                                          get_amount(1, 0), get_amount(0, 1)});
    if (low == 1 && high == 1) return;
    const Trajectory scaled = high - low < kMinEdgeStep
                                  ? get_trajectory(motion, {x, y}).scale_time(get_amount(0, 0))
                                  : scale_edge_pixel(motion, amount, {x, y});
    set_vector(result, Side::Previous, {x, y}, scaled.get_displacement(-1));
    set_vector(result, Side::Next, {x, y}, scaled.get_displacement(1));
  });
  return result;
}

}  // namespace moblur
