#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "core/motion/field.h"
#include "moblur/shutter.h"

namespace moblur {

// The times, in frames, between which the shutter is open, and the speed limit that
// `max_radius_px` implies.
struct ShutterInterval {
  ShutterInterval(const Shutter& shutter, float max_radius_px)
      : open(static_cast<float>(shutter.open_time())),
        close(static_cast<float>(shutter.close_time())),
        max_speed_px(max_radius_px / get_max_offset()) {}

  float duration() const { return close - open; }
  // The largest distance in time from the frame.
  float get_max_offset() const { return std::max({-open, close, 1e-9F}); }
  // 0, unless the whole interval lies before or after the frame.
  float get_nearest_time() const { return std::clamp(0.0F, open, close); }

  // The factor that brings `speed_px` within the limit.
  float get_speed_scale(float speed_px) const {
    return speed_px > max_speed_px ? max_speed_px / speed_px : 1;
  }
  Trajectory limit_speed(const Trajectory& trajectory) const {
    if (std::isinf(max_speed_px)) return trajectory;
    return trajectory * get_speed_scale(length(trajectory.velocity));
  }

  // The displacements at the start, the middle and the end of the interval.
  std::array<Vec2, 3> compute_streak(const Trajectory& trajectory) const {
    const Trajectory limited = limit_speed(trajectory);
    return {limited.get_displacement(open), limited.get_displacement((open + close) / 2),
            limited.get_displacement(close)};
  }

  float open;
  float close;
  float max_speed_px;
};

// The fraction of the exposure in each of `count` equal steps from open to close.
std::vector<float> tabulate_shutter(const Shutter& shutter, int count);

}  // namespace moblur
