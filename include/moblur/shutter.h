#pragma once

#include <cstdint>

namespace [[gnu::visibility("default")]] moblur {

// Which moment of the exposure falls on the frame's own time.
enum class ShutterPhase : std::uint8_t { Center, Start, End };

enum class ShutterShape : std::uint8_t { Box, Triangle, Gaussian, Trapezoid };

// How much each moment contributes to a frame. Times are in frames, from the frame's own time.
struct Shutter {
  static constexpr double kMaxAngleDeg = 720;
  static constexpr double kMaxOffsetFrames = 1;

  double angle_deg = 180;  // open for angle / 360 of a frame
  ShutterPhase phase = ShutterPhase::Center;
  double offset_frames = 0;  // moves the whole exposure later
  ShutterShape shape = ShutterShape::Box;
  double efficiency = 0.75;  // a trapezoid's light against a box's: 0.5 (triangle) to 1 (box)

  double duration() const { return angle_deg / 360; }
  double open_time() const;
  double close_time() const { return open_time() + duration(); }

  // The fraction of the exposure gathered before `time`: 0 until it opens, 1 once it has closed.
  double cumulative(double time) const;
  // The time by which `share` (0 to 1) of the exposure is gathered.
  double quantile(double share) const;
};

// Throws Error for a value out of range.
void validate(const Shutter& shutter);

}  // namespace moblur
