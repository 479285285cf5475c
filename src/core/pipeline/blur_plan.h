#pragma once

// Builds a BlurPlan without reading any layer, and applies it.

#include <optional>
#include <vector>

#include "core/classic/classic.h"
#include "core/illumination/illumination_flow.h"
#include "core/layered/layered.h"
#include "core/pipeline/prepared_frame.h"
#include "core/repair/motion_repair.h"

namespace moblur {

// The prepared frames must outlive it.
struct RepairedFrames {
  const Prepared* current;
  Sides<const Prepared*> neighbors;  // null where the triplet has none
  FrameTriplet triplet;
  RepairReport report;

  // Whether there is a neighbor on that side, and no cut before it.
  bool is_aligned(Side side) const {
    return triplet.pairs()[side] && triplet.pairs()[side]->get_alignment();
  }
};

// Pairs the frame with its neighbors and repairs their motion. Throws Error.
RepairedFrames repair_frames(const PreparedFrame& frame, const Neighbors& neighbors,
                             const BlurSettings& settings);

// The frames that supply pixels: the current one, and the neighbors within its shot. They are
// segmented only if the layered method has something to draw. The result serves any positive
// shutter angle, and `frames` must outlive it.
std::vector<SourceFrame> segment_sources(const RepairedFrames& frames,
                                         const BlurSettings& settings);

// None if all illumination moves with its surface, or if the settings turn this off.
std::optional<IlluminationFlow> estimate_illumination_flow(const RepairedFrames& frames,
                                                           const BlurSettings& settings);

// The blur of one frame as an operator that applies to any channels. `frames` must outlive it.
class BlurPlan {
 public:
  BlurPlan(const RepairedFrames& frames, std::vector<SourceFrame> sources,
           const BlurSettings& settings, const Progress& progress);

  const RepairedFrames& frames() const { return frames_; }
  const BlurSettings& settings() const { return settings_; }
  const std::vector<SourceFrame>& sources() const { return sources_; }
  const Prepared& get_prepared(int source) const {
    return source == 0 ? *frames_.current : *frames_.neighbors[sources_[source].pair->side()];
  }
  // Unset if no illumination moves on its own.
  const std::optional<IlluminationFlow>& illumination() const { return illumination_; }
  bool has_filter() const { return layered_ || classic_; }

  // Blurs channels along the surfaces' motion into `output`. With more than one of `bands`, it
  // reads only a part of them at a time.
  void apply_filter(const GroupReader& read, const TileGrid& bands, std::span<Plane> output,
                    const Progress& progress) const;

 private:
  const RepairedFrames& frames_;
  std::vector<SourceFrame> sources_;
  BlurSettings settings_;
  std::optional<LayeredFilter> layered_;
  std::optional<ClassicFilter> classic_;
  std::optional<IlluminationFlow> illumination_;
};

// False for a shutter interval that is too short for float precision, or a maximum radius of 0.
bool has_nonzero_exposure(const BlurSettings& settings);

// Runs all channels of the plan's frame through these stages: modulate, filter, inpaint, correct
// illumination, clamp, demodulate, and restore the samples that are not finite.
BlurResult apply_plan(const BlurPlan& plan, const Progress& progress);

}  // namespace moblur
