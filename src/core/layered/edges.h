#pragma once

#include <cstdint>
#include <vector>

#include "core/image/tile_bitmask.h"
#include "core/layered/matting.h"

namespace moblur {

// A smaller discontinuity in velocity, in pixels a frame, leaves no visible ghost.
inline constexpr float kMinVelocityStepPx = 0.5F;

// A pixel that shows two surfaces, with the offset to a pixel that shows more of each.
struct MixedPixel {
  PixelOffset major;
  PixelOffset minor;
  // From the blend of the vectors. Negative if they are not blended, and color must determine it.
  float minor_coverage = 0;
};

struct TileEdges {
  TileBitmask mask;
  std::vector<MixedPixel> pixels;  // those of the mask, in row-major order
  std::array<std::uint16_t, kTilePx> row_starts{};

  const MixedPixel& get_pixel(int x, int y) const {
    return pixels[row_starts[y] + std::popcount(mask.rows[y] & ((1U << x) - 1))];
  }
};

// Finds a tile's anti-aliased edges: by their vectors where the renderer blends those, and
// otherwise at steps in depth or, if there are none, in speed.
TileEdges find_edges(const MotionField& motion, const Window& tile, DepthTolerance tolerance);

}  // namespace moblur
