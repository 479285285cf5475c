#pragma once

// A large frame has detail that its proxy lacks, such as the sharpness of a shadow's edge. A moving
// shadow must lose it, and one that is static on screen must get it back.

#include "core/analysis/frame_triplet.h"
#include "core/illumination/layer_separation.h"

namespace moblur {

// Upsamples a log correction from the proxy to the frame. Its arguments must outlive it.
class CorrectionUpsampler {
 public:
  CorrectionUpsampler(const IlluminationFlow& flow, const LayerSeparation& separation,
                      const Image<Color>& correction, const FrameTriplet& frames,
                      float shutter_duration);

  // Sets `stops` to the correction of the frame's pixels under `region` of the proxy.
  void upsample(const Window& region, Image<Color>& stops) const;

 private:
  using CandidateValues = std::array<float, GradientCandidates::kCount>;
  struct StripCache;

  CandidateValues compute_candidate_weights(int x, int y) const;
  void add_detail(int x, int y, std::array<Color, 9>& coarse, Color* stops, std::ptrdiff_t stride,
                  StripCache* caches) const;

  const IlluminationFlow& flow_;
  const LayerSeparation& separation_;
  const Image<Color>& correction_;
  const FrameTriplet& frames_;
  // How much of the illumination layer's finest detail the correction adds, from -1 to 1.
  Image<float> detail_gains_;
  // The distance of each gradient candidate from the illumination layer's gradient.
  Image<CandidateValues> errors_;
};

}  // namespace moblur
