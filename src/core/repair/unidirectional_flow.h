#pragma once

#include <optional>

#include "core/motion/field.h"

namespace moblur {

// Adjacent vectors that differ by more belong to different surfaces.
inline constexpr float kMaxSurfaceStepPx = 1.5F;

// The vectors of a field to one side, and their local structure.
struct UnidirectionalFlow : FlowView {
  UnidirectionalFlow(const MotionField& field, Side side)
      : FlowView(field, side), noise_variance(field.rounding_px * field.rounding_px) {}

  // None where the flow is not locally linear, as at a silhouette.
  std::optional<Matrix2> compute_gradient(Pixel pixel) const;
  // The inverse Jacobian of the map from this frame to the next. None where that nearly collapses.
  std::optional<Matrix2> compute_inverse_jacobian(Pixel pixel) const;
  // Whether the vector does not lie between those on either side of it.
  bool is_unblended(Pixel pixel) const;
  // The flow at any position inside a smooth surface, which extends beyond the window.
  std::optional<Vec2> interpolate(Vec2 position) const;

  float noise_variance;  // from the rounding of the stored vectors
};

}  // namespace moblur
