#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/analysis/analyzed_frame.h"
#include "core/analysis/warp_cost.h"
#include "core/image/tile_bitmask.h"

namespace moblur {

// The round-trip error that is accepted: `absolute_px` plus the fraction `relative` of the longer
// vector, in the L1 norm.
struct ConsistencyTolerance {
  // The defaults are for full resolution, and were tuned on the plain shots.
  float absolute_px = 1.5F;
  float relative = 0.06F;
};

// Forward-backward consistency: whether `backward`, at the end of `forward`, returns to its start.
inline bool is_consistent(Vec2 forward, Vec2 backward, ConsistencyTolerance tolerance = {}) {
  return l1_norm(forward + backward) <=
         tolerance.absolute_px + tolerance.relative * std::max(l1_norm(forward), l1_norm(backward));
}

// A pixel of a source frame, and where a motion moves it in a target frame.
struct Correspondence {
  Pixel source;
  Pixel target;
};

// Whether luma agrees along the correspondences, up to a global change. Images that are too flat or
// too noisy to tell count as agreeing.
bool is_same_image(const AnalyzedFrame& source, const AnalyzedFrame& target,
                   std::span<const Correspondence> correspondences);

// What a sparse grid of consistent vectors shows about the target as a whole.
struct GlobalAlignment {
  Color gain = broadcast(1);  // gives the target's RGB the source's exposure
  float depth_offset = 0;     // to add to the target's depth, as when the camera advances
};

// All that is known about a source frame and the neighbor that is its target. Each result is
// computed on first use, so a pair is for one thread.
class FramePair {
 public:
  FramePair(AnalyzedFrame source, AnalyzedFrame target, Side side)
      : source_(std::move(source)), target_(std::move(target)), side_(side) {}

  const AnalyzedFrame& source() const { return source_; }
  const AnalyzedFrame& target() const { return target_; }
  Side side() const { return side_; }  // of the target
  FramePair reverse() const { return {target_, source_, opposite(side_)}; }

  // The source's vector at `pixel`, and the pixel of the target's plane at which it ends.
  Vec2 get_vector(Pixel pixel) const { return moblur::get_vector(source_.motion, side_, pixel); }
  Pixel warp(Pixel pixel) const { return pixel + round_to_pixel(get_vector(pixel)); }
  // Whether it ends inside the target, at a vector that returns.
  bool is_consistent_at(Pixel pixel, ConsistencyTolerance tolerance = {}) const;

  // The photometric residual of the source's vectors, as a function of their scale.
  const WarpCost& get_warp_cost() const;
  // None if the vectors do not lead to the same image, as across a cut.
  const std::optional<GlobalAlignment>& get_alignment() const;

  // By tile of the target: its pixels that are occluded in the source or lie outside it. It
  // requires get_alignment() to have a value.
  std::vector<TileBitmask> compute_occlusion_mask() const;

 private:
  AnalyzedFrame source_;
  AnalyzedFrame target_;
  Side side_;
  mutable std::optional<WarpCost> warp_cost_;
  mutable std::optional<std::optional<GlobalAlignment>> alignment_;
};

// An occluder has at most this fraction of the depth of what it hides.
inline constexpr float kMaxOccluderDepthRatio = 1 - DepthTolerance::kRelative;

}  // namespace moblur
