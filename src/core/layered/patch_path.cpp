#include "core/layered/patch_path.h"

namespace moblur {

PatchPath::PatchPath(const PatchInstance& instance, const Window& bounds,
                     const ShutterInterval& interval)
    : instance_(instance),
      interval_(interval),
      center_(get_center(bounds)),
      half_size_(to_vec2(bounds.width(), bounds.height()) * 0.5F) {
  const Plane& amount = instance.source->amount;
  if (!amount) return;
  float total = 0;
  instance.pixels.for_each([&](int x, int y) {
    total += *amount.at<float>(instance.tile.x0 + x, instance.tile.y0 + y);
  });
  amount_ = total / static_cast<float>(instance.pixels.size());
}

AffineField PatchPath::get_unlimited_displacement(float time) const {
  const PatchMotion& motion = instance_.patch->motion;
  const SourceFrame& source = *instance_.source;
  // The primary source's motion is scaled already. A neighbor's is scaled only from time 0 on.
  const AffineField field =
      source.is_primary() ? motion.get_displacement(time - source.time, 1 / std::max(amount_, 0.1F))
                          : motion.get_displacement(amount_ * time - source.time);
  return {field.evaluate(center_ - motion.origin), field.gradient};
}

AffineField PatchPath::get_displacement(float time) const {
  const AffineField unlimited = get_unlimited_displacement(time);
  if (std::isinf(interval_.max_speed_px)) return unlimited;
  // The limit follows the speed across the patch, or adjacent patches would separate.
  const AffineField at_zero = get_unlimited_displacement(0);
  const AffineField at_open = get_unlimited_displacement(interval_.open);
  const AffineField at_close = get_unlimited_displacement(interval_.close);
  const auto limit = [&](Vec2 offset) {
    const Vec2 start = at_zero.evaluate(offset);
    const float radius_px = std::max(length(at_open.evaluate(offset) - start),
                                     length(at_close.evaluate(offset) - start));
    return start + (unlimited.evaluate(offset) - start) *
                       interval_.get_speed_scale(radius_px / interval_.get_max_offset());
  };
  const auto differentiate = [&](Vec2 offset) {
    return (limit(offset) - limit(-offset)) * (0.5F / length(offset));
  };
  return {limit({}), {differentiate({half_size_.x, 0}), differentiate({0, half_size_.y})}};
}

float PatchPath::get_length_px(float from, float to) const {
  const AffineField first = get_displacement(from);
  const AffineField middle = get_displacement((from + to) / 2);
  const AffineField last = get_displacement(to);
  float max_length = 0;
  for (const Vec2 sign : {Vec2{-1, -1}, {1, -1}, {-1, 1}, {1, 1}}) {
    const Vec2 corner{sign.x * half_size_.x, sign.y * half_size_.y};
    max_length = std::max(max_length, length(middle.evaluate(corner) - first.evaluate(corner)) +
                                          length(last.evaluate(corner) - middle.evaluate(corner)));
  }
  return max_length;
}

}  // namespace moblur
