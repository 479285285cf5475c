#pragma once

// A layer takes as much of the beauty's correction as it has of the illumination layer's edges. The
// weight is linear in the layer, so those of layers that sum to the beauty sum to 1. It is 0 for a
// layer that moves with its surface.

#include "core/illumination/layer_separation.h"

namespace moblur {

// One channel group of the current frame and its neighbors, box-filtered to the half proxy's size.
struct GroupProxies {
  Image<Color> current;
  Sides<Image<Color>> neighbors;
};

// `flow` must outlive it.
class LayerWeightEstimator {
 public:
  LayerWeightEstimator(const IlluminationFlow& flow, const LayerSeparation& separation,
                       const GroupProxies& beauty);

  // By flow cell, what to multiply the beauty's correction by. `lanes` has the lane of the beauty
  // that each channel belongs to.
  Image<Color> estimate(const GroupProxies& group, ColorMask lanes) const;

 private:
  Image<Gradient> compute_residuals(const GroupProxies& group, ColorMask lanes) const;
  // By flow cell, the projection of `residuals` onto `edges_`.
  Image<Color> project_residuals(const GroupProxies& group, ColorMask lanes,
                                 const Image<Gradient>& residuals) const;

  const ProxyTriplet& frames_;
  TileMask mask_;
  Sides<FlagImage> is_visible_;
  // The illumination layer's gradients, where the beauty's residuals confirm them.
  Image<Gradient> edges_;
  Image<Color> beauty_projection_;
};

}  // namespace moblur
