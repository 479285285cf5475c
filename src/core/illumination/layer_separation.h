#pragma once

// Separates a frame, in log radiance, into an image that moves with its surfaces and one that moves
// with the illumination flow (after Weiss, Deriving Intrinsic Images from Image Sequences).

#include "core/illumination/illumination_flow.h"
#include "core/illumination/log_encoding.h"

namespace moblur {

// Six estimates of the illumination layer's gradient, each right unless another edge is
// superimposed: zero; the frame's; the frame's less that of a neighbor warped along the surface;
// and that of a neighbor warped along the flow.
struct GradientCandidates {
  static constexpr int kCount = 6;
  static constexpr int kCurrent = 1;
  static constexpr int get_surface_index(Side side) { return 2 + static_cast<int>(side); }
  static constexpr int get_flow_index(Side side) { return 4 + static_cast<int>(side); }

  std::array<Gradient, kCount> gradients;
  std::array<float, kCount> weights{};  // zero where a neighbor does not show the pixel
};

// All images are full proxies, defined inside `mask`.
struct LayerSeparation {
  explicit LayerSeparation(const IlluminationFlow& flow);

  GradientCandidates get_candidates(int x, int y) const;
  // How much better the flow explains the frames than the vectors do.
  float get_likelihood_ratio(int x, int y) const {
    return likelihood_ratios.sample_linear(to_level(to_vec2(x, y), kFlowCellPx));
  }

  TileMask mask;  // where the flow has any confidence
  LogEncoding encoding;
  // The encoded frames.
  Image<Color> current;
  Sides<WarpedImage> along_surface;
  Sides<WarpedImage> along_flow;
  Image<float> likelihood_ratios;  // by flow cell
  // The result. Only differences within one surface are meaningful, and it is zero outside `mask`.
  Image<Color> illumination;
};

}  // namespace moblur
