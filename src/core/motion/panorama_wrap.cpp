#include "core/motion/panorama_wrap.h"

#include <algorithm>

#include "core/motion/field.h"

namespace moblur {
namespace {

// A whip pan has vectors that are as long, but most of those leave the image.
bool has_wrapped_vectors(const MotionField& field, const Window& display) {
  const int margin = display.width() / 7;
  int votes = 0;
  const auto vote = [&](int x, int y) {
    for (const Side side : kSides) {
      const float dx = get_vector(field, side, {x, y}).x;
      if (!has_vector(field, side) || std::abs(dx) < static_cast<float>(display.width() - margin))
        continue;
      const int target = x + round_int(dx);
      const bool is_other_short =
          !has_vector(field, opposite(side)) ||
          std::abs(get_vector(field, opposite(side), {x, y}).x) < static_cast<float>(margin);
      votes += target >= display.x0 - 1 && target <= display.x1 && is_other_short ? 1 : -1;
    }
  };
  for (const int left : {display.x0, display.x1 - margin})
    for_each_step({left, field.window().y0, left + margin, field.window().y1}, 2, vote);
  return votes > 0;
}

// A pixel that only partly crosses the seam has a blend of a wrapped and an unwrapped vector. It
// takes the longest vector in its neighborhood.
Vec2 unwrap_vector(const MotionField& field, Side side, Pixel pixel) {
  constexpr int kFilterRadiusPx = 2;
  const Window& window = field.window();
  const Vec2 stored = get_vector(field, side, pixel);
  const auto unwrap = [width = static_cast<float>(window.width())](Vec2 vector) {
    return Vec2{vector.x - width * std::round(vector.x / width), vector.y};
  };
  if (stored.x == 0 || std::min(pixel.x - window.x0, window.x1 - pixel.x) > window.width() / 4)
    return stored;
  Vec2 longest;
  for_each_pixel(intersection(get_neighborhood(pixel, kFilterRadiusPx), window), [&](int x, int y) {
    const Vec2 vector = get_vector(field, side, {x, y});
    if (std::abs(vector.x) > std::abs(longest.x)) longest = vector;
  });
  const bool is_blend = 2 * std::abs(longest.x) > static_cast<float>(window.width()) &&
                        std::abs(unwrap(stored).x) > 1.5F * std::abs(unwrap(longest).x) + 2;
  return unwrap(is_blend ? longest : stored);
}

Plane pad_periodic(const Plane& plane, const Window& window, int margin) {
  const Plane period = reframed(plane, window);
  Plane padded = reframed(period, grown(window, margin, 0));
  const int bytes = margin * sample_bytes(plane.type());
  for (int y = window.y0; y < window.y1; ++y) {
    std::copy_n(period.at<std::byte>(window.x0, y), bytes, padded.at<std::byte>(window.x1, y));
    std::copy_n(period.at<std::byte>(window.x1 - margin, y), bytes,
                padded.at<std::byte>(window.x0 - margin, y));
  }
  return padded;
}

}  // namespace

void wrap_panorama(Frame& frame) {
  MotionField& field = frame.motion;
  const Window window = field.window();
  if (window.x0 != frame.display.x0 || window.x1 != frame.display.x1 ||
      !has_wrapped_vectors(field, frame.display))
    return;
  for (const Side side : kSides)
    field = replace_vectors(field, side, [&](Pixel at) { return unwrap_vector(field, side, at); });
  const int margin = std::min(window.width(), 2 * ceil_int(max_speed_px(field)) + 1);
  std::vector<Plane*> planes(std::from_range, get_all_planes(field));
  for (auto* channels : {&frame.beauty, &frame.layers}) {
    for (LightChannel& channel : *channels) planes.push_back(&channel.plane);
  }
  if (frame.amount) planes.push_back(&(frame.amount = reframed(frame.amount, window, 1)));
  for (Cryptomatte& matte : frame.cryptomattes) {
    for (CryptomatteRank& rank : matte) planes.insert(planes.end(), {&rank.id, &rank.coverage});
  }
  for (Plane* plane : planes) *plane = pad_periodic(*plane, window, margin);
  if (!frame.read_layers) return;
  frame.read_layers = [read = std::move(frame.read_layers), window, margin](
                          std::span<const std::size_t> layers, const Window& region) {
    std::vector<Plane> rows = read(layers, region);
    for (Plane& plane : rows) plane = pad_periodic(plane, intersection(region, window), margin);
    return rows;
  };
}

}  // namespace moblur
