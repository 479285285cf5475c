#pragma once

#include "core/illumination/block_matching.h"
#include "core/motion/shutter_interval.h"

namespace moblur {

// The screen-space motion of the illumination at one position.
struct FlowSample {
  Sides<Vec2> vectors;
  Vec2 surface_velocity;  // of the surface on which it was measured
  float confidence = 0;   // at 0 the illumination is taken to move with its surface

  Vec2 get_velocity() const { return compute_velocity(vectors); }
};

inline FlowSample operator+(const FlowSample& a, const FlowSample& b) {
  return {{a.vectors.previous + b.vectors.previous, a.vectors.next + b.vectors.next},
          a.surface_velocity + b.surface_velocity,
          a.confidence + b.confidence};
}
inline FlowSample operator*(const FlowSample& a, float scale) {
  return {{a.vectors.previous * scale, a.vectors.next * scale},
          a.surface_velocity * scale,
          a.confidence * scale};
}
inline FlowSample operator-(const FlowSample& a, const FlowSample& b) { return a + b * -1; }

// The side of the cell of proxy pixels that one FlowSample covers.
inline constexpr int kFlowCellPx = 4;

// `position` and `region` are in proxy pixels.
inline FlowSample sample_flow(const Image<FlowSample>& flow, Vec2 position) {
  return flow.sample_linear(to_level(position, kFlowCellPx));
}
bool has_confidence(const Image<FlowSample>& flow, const Window& region);

// Spreads each block's motion over the positions that its illumination passes during `interval`,
// which is in proxy pixels, as the result is. It is absent if no block is reliable.
Image<FlowSample> densify_flow(std::vector<Block> blocks, const ProxyPyramid& frame,
                               Sides<bool> has_neighbor, const ShutterInterval& interval);

}  // namespace moblur
