#pragma once

// Fills what no source shows from the background around it.

#include <span>
#include <vector>

#include "core/layered/patch_instance.h"
#include "core/motion/shutter_interval.h"

namespace moblur {

// A background pixel beside a hole, and its path while the hole is open.
struct Seed {
  Pixel pixel;
  Vec2 from;
  Vec2 to;
  float weight;  // the width of the hole, across which it must outweigh the seeds of narrower ones
};

// Those of one tile: behind each silhouette, and on the frame's border.
std::vector<Seed> find_seeds(const SourceFrame& source, int tile, const ShutterInterval& interval);

// What composite_block returned for each block.
struct Holes {
  TileGrid blocks;
  std::vector<std::vector<float>> fractions;

  bool empty() const { return std::ranges::all_of(fractions, &std::vector<float>::empty); }
};

// `seed_colors` is by channel group and seed, and `output` by channel.
void inpaint_holes(std::span<const Seed> seeds, const Image<Color>& seed_colors, const Holes& holes,
                   std::span<Plane> output);

}  // namespace moblur
