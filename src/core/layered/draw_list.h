#pragma once

#include <vector>

#include "core/layered/sprite.h"

namespace moblur {

// A block is the unit of compositing, and of work for one thread.
inline constexpr int kBlockWidthPx = 64;
inline constexpr int kBlockHeightPx = kTilePx;

// All sprites of a blur, binned by block. The instances must outlive it.
struct DrawList {
  TileGrid blocks;
  std::vector<Sprite> sprites;
  // By block: whether anything moves over it or leaves it, and if so its sprites from front to
  // back.
  std::vector<bool> has_motion;
  std::vector<std::vector<int>> block_sprites;
};

DrawList make_draw_list(const PatchInstances& instances, const ShutterSampling& sampling,
                        const Window& window, float depth_scale);

}  // namespace moblur
