#pragma once

// The layered method segments frames into patches, moves those through the shutter interval, and
// composites them from front to back. In order:
//
//   matting.h       splits anti-aliased edge pixels into two fragments.
//   segmentation.h  groups each tile's pixels and fragments into patches with one affine motion.
//   disocclusion.h  adds the neighbors' patches that the frame occludes.
//   sprite.h        samples each patch's path in time.
//   draw_list.h     bins and sorts the sprites by output block.
//
// That much is independent of the channels. Applying it to them takes:
//
//   texture.h       filters a sprite's channels along its motion.
//   composite.h     resolves visibility in a block, and sums the textures.
//   inpainting.h    fills what no frame shows.

#include <span>

#include "core/layered/draw_list.h"
#include "core/layered/inpainting.h"

namespace moblur {

class LayeredFilter {
 public:
  // `sources` must outlive it.
  LayeredFilter(std::span<const SourceFrame> sources, const BlurSettings& settings);
  // Its parts point at each other.
  LayeredFilter(const LayeredFilter&) = delete;
  LayeredFilter& operator=(const LayeredFilter&) = delete;

  // Blurs the channels that `read` gives into `output`. It reads them for one of `bands` at a time,
  // which are whole rows of tiles and do not affect the result.
  void apply(const GroupReader& read, const TileGrid& bands, std::span<Plane> output,
             const Progress& progress) const;

 private:
  std::vector<Window> find_source_regions(const Window& band) const;

  ShutterSampling sampling_;
  std::span<const SourceFrame> sources_;
  PatchInstances instances_;
  DrawList draw_list_;
  std::vector<Seed> seeds_;  // in the order of their tiles
};

}  // namespace moblur
