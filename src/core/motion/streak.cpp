#include <algorithm>
#include <bit>

#include "core/motion/shutter_interval.h"
#include "moblur/settings.h"

namespace moblur {
namespace {

// The largest of get_value(pixel) and 0, without NaN.
template <class GetValue>
float reduce_max(const Window& window, GetValue get_value) {
  const TileGrid bands = make_bands(window);
  const auto maxima = parallel_map(bands.count(), [&](int band) {
    // Floats that are not negative sort as their bits do, and an integer maximum is vectorized.
    std::int32_t max_bits = 0;
    for_each_pixel(bands.tile(band), [&](int x, int y) {
      const float value = get_value(Pixel{x, y});
      max_bits = std::max(max_bits, std::bit_cast<std::int32_t>(value > 0 ? value : 0));
    });
    return max_bits;
  });
  return maxima.empty() ? 0 : std::bit_cast<float>(std::ranges::max(maxima));
}

}  // namespace

float max_speed_px(const MotionField& field) {
  return std::sqrt(reduce_max(field.window(), [&](Pixel pixel) {
    return std::max(squared_length(get_vector(field, Side::Previous, pixel)),
                    squared_length(get_vector(field, Side::Next, pixel)));
  }));
}

Window streak_bounds(const MotionField& motion, const BlurSettings& settings) {
  if (settings.shutter.angle_deg == 0) return motion.window();
  const float time = ShutterInterval(settings.shutter, settings.max_radius_px).get_max_offset();
  // The longest vector bounds both the velocity and half the acceleration.
  const float radius_px = max_speed_px(motion) * (time + time * time);
  if (radius_px == 0) return motion.window();
  const int margin = ceil_int(std::min(radius_px, settings.max_radius_px)) + 1;
  return grown(motion.window(), margin, margin);
}

float longest_streak_px(const MotionField& motion, const BlurSettings& settings) {
  const ShutterInterval interval(settings.shutter, settings.max_radius_px);
  return reduce_max(motion.window(), [&](Pixel pixel) {
    const auto [start, middle, end] = interval.compute_streak(get_trajectory(motion, pixel));
    return length(middle - start) + length(end - middle);
  });
}

}  // namespace moblur
