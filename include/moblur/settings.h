#pragma once

#include <cstdint>
#include <limits>

#include "moblur/motion.h"
#include "moblur/shutter.h"

namespace [[gnu::visibility("default")]] moblur {

enum class Method : std::uint8_t { Layered, Classic };

// Whether layered tracks shadows, reflections and refractions in the neighbors, and blurs them by
// their own motion.
enum class LightMotion : std::uint8_t { Auto, Off };

struct BlurSettings {
  static constexpr int kMaxSamples = 1024;

  Method method = Method::Layered;
  Shutter shutter;
  // Taps for classic, time samples for layered. 0 chooses: 16 taps, or what each region needs.
  int samples = 0;
  // The largest distance by which a pixel is moved.
  float max_radius_px = std::numeric_limits<float>::infinity();
  // The depth difference, in depth's units, that separates two surfaces. 0 is relative to depth.
  float depth_scale = 0;
  // How far classic extends the vectors past silhouettes first: see moblur/dilate.h.
  int dilate_px = 0;
  // Whether layered treats holes that objects pass behind as holdouts. See moblur/holdouts.h too.
  bool holdouts = true;
  LightMotion light_motion = LightMotion::Auto;
};

// Throws Error for a value out of range.
void validate(const BlurSettings& settings);

// A window that contains the field's own and every position of its pixels while the shutter is
// open.
Window streak_bounds(const MotionField& motion, const BlurSettings& settings);

// The longest path of any pixel while the shutter is open.
float longest_streak_px(const MotionField& motion, const BlurSettings& settings);

}  // namespace moblur
