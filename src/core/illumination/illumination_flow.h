#pragma once

// A vector gives the motion of a surface. Shadows, reflections and refractions on it move
// otherwise. This module finds their motion in three frames, and corrects a blur for it. In order:
//
//   residual_gradients.h   finds the edges that the vectors do not explain.
//   block_matching.h       tracks them into the neighbors.
//   densification.h        spreads the blocks' motion into a flow field with a confidence.
//   layer_separation.h     reconstructs the image that moves with that flow, in log radiance.
//   shutter_integration.h  computes what a blur lacks for moving that image with its surface.
//   high_frequency.h       adds the detail that is finer than the proxy.
//   layer_weights.h        divides the beauty's correction among the layers.
//
// The constants were tuned on the benchmark's plain and lit shots, but not on those held out.

#include "core/illumination/densification.h"
#include "moblur/settings.h"

namespace moblur {

struct IlluminationFlow {
  ProxyPyramid pyramid;  // of the current frame
  ProxyTriplet full;
  ProxyTriplet half;
  Image<FlowSample> flow;

  // At a pixel of the frame, and in those pixels.
  FlowSample sample(Pixel pixel) const;
};

// A neighbor's proxies under the current frame's transform, and its gain to that frame's exposure.
struct NeighborProxy {
  ProxyPyramid pyramid;
  Color gain = broadcast(1);
};

// None if the vectors explain the images.
std::optional<IlluminationFlow> estimate_illumination_flow(
    const ProxyPyramid& frame, const Sides<std::optional<NeighborProxy>>& neighbors,
    const BlurSettings& settings);

// With its speed limit in proxy pixels.
inline ShutterInterval get_proxy_interval(const BlurSettings& settings,
                                          const ProxyTransform& transform) {
  return {settings.shutter, settings.max_radius_px / static_cast<float>(transform.factor)};
}

}  // namespace moblur
