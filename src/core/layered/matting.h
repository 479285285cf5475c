#pragma once

// Splits anti-aliased edge pixels between the two surfaces that they show. It normally reads the
// vectors from before repair_motion, since their blend gives the coverage.

#include <cstdint>
#include <vector>

#include "core/analysis/analyzed_frame.h"

namespace moblur {

// From a pixel to one nearby. In hair most pixels have two, so it is small.
struct PixelOffset {
  std::int8_t x = 0;
  std::int8_t y = 0;
};

inline Pixel operator+(Pixel pixel, PixelOffset offset) {
  return pixel + Pixel{offset.x, offset.y};
}

// One surface's part of an edge pixel. A reference pixel is a nearby one that shows a single
// surface.
struct Fragment {
  Pixel pixel;
  PixelOffset reference_offset;
  PixelOffset other_reference_offset;
  float coverage = 0;
  // The fragment's part of the difference between the pixel and the blend of the two references.
  float residual_weight = 0;

  Pixel get_reference() const { return pixel + reference_offset; }
  Pixel get_other_reference() const { return pixel + other_reference_offset; }
  bool is_partial() const { return coverage > 0 && coverage < 1; }
  Fragment get_complement() const {
    return {pixel, other_reference_offset, reference_offset, 1 - coverage, 1 - residual_weight};
  }

  // The premultiplied value, from those at the three pixels. A pixel's two fragments sum to it. In
  // the lanes of `is_matte` neither is negative or exceeds its coverage.
  Color compute_value(Color value, Color reference, Color other, ColorMask is_matte) const {
    const Color expected = coverage * reference;
    const Color estimate = expected + residual_weight * (value - expected - (1 - coverage) * other);
    const Color limited =
        clamp(estimate, max(value - (1 - coverage), Color{}), min(value, broadcast(coverage)));
    return (is_matte & (value >= 0) & (value <= 1)) != 0 ? limited : estimate;
  }
};

struct MattedTile {
  std::vector<Fragment> silhouette;  // the front surface's fragment of each edge pixel
  Color mean{};                      // of the beauty
  Color peak{};                      // of its absolute values
};

// By tile of the frame's bounds.
using Matting = std::vector<MattedTile>;

Matting compute_matting(const AnalyzedFrame& frame, float depth_scale);

}  // namespace moblur
