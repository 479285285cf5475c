#pragma once

// Per-tile extremes of a motion field, with which loops skip the interiors of smooth surfaces.

#include <vector>

#include "core/image/range.h"
#include "core/motion/field.h"

namespace moblur {

struct VectorBounds {
  Vec2 min;
  Vec2 max;

  void include(Vec2 vector) {
    min = {std::min(min.x, vector.x), std::min(min.y, vector.y)};
    max = {std::max(max.x, vector.x), std::max(max.y, vector.y)};
  }
  float get_extent() const { return std::max(max.x - min.x, max.y - min.y); }
  // Contains each pixel of `source` after a displacement within the bounds.
  Window displace(const Window& source) const {
    return {source.x0 + floor_int(min.x), source.y0 + floor_int(min.y), source.x1 + ceil_int(max.x),
            source.y1 + ceil_int(max.y)};
  }
};

struct MotionBounds {
  Sides<VectorBounds> vectors;
  Range depth;

  // Whether the vectors differ by at most `max_difference_px` in the L1 norm, and depth by at most
  // half the tolerance.
  bool is_uniform(float max_difference_px, DepthTolerance tolerance) const;
};

// The bounds of each tile include this margin, which covers the stencil of edge detection.
inline constexpr int kBoundsMarginPx = 3;

struct TileBounds {
  TileGrid grid;
  std::vector<MotionBounds> tiles;

  // Whether any vector is nonzero.
  bool has_motion() const;
};

// A NaN in `field` becomes one of the bounds.
std::shared_ptr<const TileBounds> compute_tile_bounds(const MotionField& field);

}  // namespace moblur
