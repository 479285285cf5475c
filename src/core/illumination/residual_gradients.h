#pragma once

// Warping a neighbor back along the vectors aligns the surfaces' own texture. A gradient that then
// has no counterpart is a residual: it belongs to a shadow, a reflection or a refraction.

#include "core/illumination/proxy_frame.h"

namespace moblur {

// Its results are gradients of the square root of radiance. `frames` must outlive it.
class ResidualGradientEstimator {
 public:
  explicit ResidualGradientEstimator(const ProxyTriplet& frames);

  // Zero on a surface that no neighbor shows.
  Image<Gradient> estimate_current() const;
  // On a surface that the current frame does not show, all gradients are residuals.
  Image<Gradient> estimate_neighbor(Side side) const;

 private:
  const ProxyTriplet& frames_;
  Image<Color> current_;
  Sides<Image<Color>> neighbors_;
  Sides<WarpedImage> warped_;
};

}  // namespace moblur
