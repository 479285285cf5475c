#pragma once

#include <span>
#include <vector>

#include "core/layered/draw_list.h"
#include "core/layered/texture.h"

namespace moblur {

// One pass over some channel groups.
struct CompositePass {
  const DrawList& draw_list;
  const ShutterSampling& sampling;
  std::vector<std::span<const ChannelGroup>> sources;  // by SourceFrame::index
  std::span<SharedTexture> textures;                   // by sprite
  std::span<Plane> output;                             // by channel
};

// Integrates a block's sprites over the shutter, resolving visibility in each step, and writes the
// mean of what they show. Returns each pixel's fraction of the exposure in which they show nothing,
// in rows of kBlockWidthPx, or no values if that is negligible everywhere.
std::vector<float> composite_block(const CompositePass& pass, int block);

}  // namespace moblur
