#pragma once

// Access to a MotionField, and the trajectory and depth order that it implies.

#include <algorithm>
#include <array>

#include "core/image/tiles.h"
#include "moblur/motion.h"
#include "moblur/sides.h"

namespace moblur {

// These three return pointers into a field, which may be const.
template <class Field>
auto get_vector_planes(Field& field, Side side) {
  return side == Side::Next ? std::array{&field.next_x, &field.next_y}
                            : std::array{&field.previous_x, &field.previous_y};
}
template <class Field>
auto get_vector_planes(Field& field) {
  return std::array{&field.previous_x, &field.previous_y, &field.next_x, &field.next_y};
}
template <class Field>
auto get_all_planes(Field& field) {
  return std::array{&field.previous_x, &field.previous_y, &field.next_x, &field.next_y,
                    &field.depth};
}

inline std::array<Plane, 5> copy_planes(const MotionField& field) {
  return {field.previous_x, field.previous_y, field.next_x, field.next_y, field.depth};
}

inline MotionField clone_field(MotionField field) {
  for (Plane* plane : get_all_planes(field)) *plane = cloned(*plane);
  return field;
}

// Whether the render has the vector to `side`, which is otherwise the negated other one.
inline bool has_vector(const MotionField& field, Side side) {
  return side == Side::Next ? field.has_next : field.has_previous;
}

inline Vec2 get_vector(const MotionField& field, Side side, Pixel pixel) {
  const auto [xs, ys] = get_vector_planes(field, side);
  return {*xs->at<float>(pixel.x, pixel.y), *ys->at<float>(pixel.x, pixel.y)};
}

inline void set_vector(MotionField& field, Side side, Pixel pixel, Vec2 vector) {
  const auto [xs, ys] = get_vector_planes(field, side);
  *xs->at<float>(pixel.x, pixel.y) = vector.x;
  *ys->at<float>(pixel.x, pixel.y) = vector.y;
}

inline float get_depth(const MotionField& field, Pixel pixel) {
  return *field.depth.at<float>(pixel.x, pixel.y);
}

// The vectors to one side and the depth, for loops that access many pixels. The field must outlive
// it.
class FlowView {
 public:
  FlowView(const MotionField& field, Side side)
      : window(field.window()),
        stride_(field.depth.stride_bytes() / std::ptrdiff_t{sizeof(float)}),
        xs_(get_vector_planes(field, side)[0]->at<float>(window.x0, window.y0)),
        ys_(get_vector_planes(field, side)[1]->at<float>(window.x0, window.y0)),
        depths_(field.depth.at<float>(window.x0, window.y0)) {}

  Vec2 get_displacement(Pixel pixel) const {
    return {xs_[get_index(pixel)], ys_[get_index(pixel)]};
  }
  float get_depth(Pixel pixel) const { return depths_[get_index(pixel)]; }

  Window window;

 private:
  std::ptrdiff_t get_index(Pixel pixel) const {
    return (pixel.y - window.y0) * stride_ + pixel.x - window.x0;
  }

  std::ptrdiff_t stride_;
  const float* xs_;
  const float* ys_;
  const float* depths_;
};

// The field with compute(pixel) as its vector to `side`, evaluated in parallel.
template <class Compute>
MotionField replace_vectors(MotionField field, Side side, Compute compute) {
  for (Plane* plane : get_vector_planes(field, side))
    *plane = Plane(field.window(), SampleType::Float);
  parallel_for_pixels(field.window(),
                      [&](int x, int y) { set_vector(field, side, {x, y}, compute(Pixel{x, y})); });
  return field;
}

// Replaces the vector to `side` by the negation of the other.
inline MotionField mirror_vectors(const MotionField& field, Side side) {
  return replace_vectors(field, side,
                         [&](Pixel pixel) { return -get_vector(field, opposite(side), pixel); });
}

// The parabola through a point's previous, current and next positions. Times are in frames.
struct Trajectory {
  Vec2 velocity;
  Vec2 half_acceleration;

  static Trajectory from_vectors(Vec2 previous, Vec2 next) {
    return {(next - previous) * 0.5F, (next + previous) * 0.5F};
  }

  Vec2 get_displacement(float time) const {
    return velocity * time + half_acceleration * (time * time);
  }
  bool is_static() const { return velocity == Vec2{} && half_acceleration == Vec2{}; }
  // The same curve, traversed `rate` times as fast.
  Trajectory scale_time(float rate) const {
    return {velocity * rate, half_acceleration * (rate * rate)};
  }
};

inline Trajectory operator+(const Trajectory& a, const Trajectory& b) {
  return {a.velocity + b.velocity, a.half_acceleration + b.half_acceleration};
}
inline Trajectory operator*(const Trajectory& a, float scale) {
  return {a.velocity * scale, a.half_acceleration * scale};
}

inline Trajectory get_trajectory(const MotionField& field, Pixel pixel) {
  return Trajectory::from_vectors(get_vector(field, Side::Previous, pixel),
                                  get_vector(field, Side::Next, pixel));
}

inline Vec2 get_velocity(const MotionField& field, Pixel pixel) {
  return get_trajectory(field, pixel).velocity;
}

// Whether the surface at `a` occludes that at `b`. Within 0.1% in depth, the faster one does.
inline bool is_in_front(const MotionField& field, Pixel a, Pixel b) {
  const float depth = get_depth(field, a);
  const float other = get_depth(field, b);
  if (depth < 0.999F * other || other < 0.999F * depth) return depth < other;
  return length(get_velocity(field, a)) > length(get_velocity(field, b));
}

// Whether neither depth exceeds the other by more than the fraction `tolerance`. Two infinite
// depths are similar.
inline bool is_depth_similar(float a, float b, float tolerance) {
  return !(std::max(a, b) > (1 + tolerance) * std::min(a, b));
}

// Inverse depths a and b lie on one surface if |a - b| <= relative * max(a, b) + absolute * a * b.
// Inverse depth is zero for empty pixels, and linear across a plane.
struct DepthTolerance {
  // Tuned on the plain shots: more merges limbs with bodies, and less splits curved surfaces.
  static constexpr float kRelative = 0.03F;

  explicit DepthTolerance(float depth_scale)
      : relative(depth_scale > 0 ? 1e-6F : kRelative), absolute(depth_scale) {}

  float relative;
  float absolute;
};

}  // namespace moblur
