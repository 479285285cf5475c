#pragma once

#include <span>
#include <vector>

#include "core/classic/tile_velocities.h"
#include "core/image/channel_group.h"
#include "core/image/image.h"
#include "moblur/settings.h"

namespace moblur {

// The real-time reconstruction filter.
struct ClassicFilter {
  // More groups at once would share more of the weights, but take more memory.
  static constexpr std::size_t kMaxGroups = 6;

  ClassicFilter(MotionField motion, const BlurSettings& settings);

  // Blurs at most kMaxGroups `groups`, which are finite and span the motion's window, into
  // `output`.
  void apply(std::span<const ChannelGroup> groups, std::span<Plane> output,
             const Progress& progress) const;

  // If the shutter is not open at time 0: the pixel that each shows at its nearest time. The other
  // members are of that shifted frame.
  Image<Pixel> time_shift;
  ShutterInterval interval;
  DepthTolerance tolerance;
  int tap_count;
  std::vector<float> shutter_weights;  // at even steps, with a mean of 1; empty for a box
  Plane depth;
  Plane packed_velocity;  // the high halves of two floats, which one gather fetches
  TileVelocities dominant;
  TileVelocities crossing;
};

}  // namespace moblur
