#pragma once

#include <vector>

#include "core/illumination/proxy_frame.h"

namespace moblur {

// The side of a block, in pixels of the half proxy.
inline constexpr int kBlockPx = 4;

// A square of the current frame that has residual gradients, and their motion.
struct Block {
  int column = 0;
  int row = 0;
  Sides<Vec2> surface_vectors;
  float residual_energy = 0;
  Sides<Vec2> displacement;    // of the residuals, to each neighbor
  Sides<bool> matches_caster;  // a surface nearby has that displacement
  Sides<float> score;          // about 0.25 by chance, and 1 at best
};

// Sets each block's `displacement` to within 2 pixels, for the neighbors that have residuals, by an
// exhaustive search over a sixth of the proxy's width. Adjacent blocks and the two sides of a block
// prefer one motion, which resolves straight edges and periodic textures.
void match_blocks(const ProxyFrame& frame, const Image<Gradient>& residuals,
                  const Sides<Image<Gradient>>& neighbor_residuals, std::vector<Block>& blocks);

// The blocks of the half proxies `frames` that have residual gradients, each with its subpixel
// displacement and score. There are none if the vectors explain the images.
std::vector<Block> estimate_block_flow(const ProxyTriplet& frames);

}  // namespace moblur
