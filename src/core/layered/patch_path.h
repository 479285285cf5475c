#pragma once

#include "core/layered/patch_instance.h"
#include "core/motion/shutter_interval.h"

namespace moblur {

// A patch instance's displacement as a function of shutter time. All of the layered method's timing
// goes through get_displacement, which is where a time offset per output row belongs.
class PatchPath {
 public:
  // `bounds` are those of the instance's pixels and fragments.
  PatchPath(const PatchInstance& instance, const Window& bounds, const ShutterInterval& interval);

  Vec2 center() const { return center_; }
  // As a function of the offset from the center.
  AffineField get_displacement(float time) const;
  // The center's displacement between two times.
  Vec2 get_chord(float from, float to) const {
    return get_displacement(to).at_origin - get_displacement(from).at_origin;
  }
  // The longest path of any corner between two times.
  float get_length_px(float from, float to) const;

 private:
  AffineField get_unlimited_displacement(float time) const;

  const PatchInstance& instance_;
  const ShutterInterval& interval_;
  Vec2 center_;
  Vec2 half_size_;
  float amount_ = 1;  // the mean over the instance's pixels
};

}  // namespace moblur
