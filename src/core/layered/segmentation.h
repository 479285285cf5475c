#pragma once

// Partitions a frame into patches: parts of one surface, within one tile, with one affine motion.
// Each pixel belongs to one patch, or as two fragments to two.

#include <memory>
#include <vector>

#include "core/image/tile_bitmask.h"
#include "core/layered/matting.h"

namespace moblur {

struct AffineField {
  Vec2 at_origin;
  Matrix2 gradient;

  Vec2 evaluate(Vec2 offset) const { return at_origin + gradient * offset; }
};

// A Trajectory that is affine in the offset from `origin`.
struct PatchMotion {
  Vec2 origin;
  AffineField velocity;
  AffineField half_acceleration;

  // It passes through the positions `span` frames before and after. The cubic term is the jerk of a
  // stationary flow: it keeps a wheel on its circle, and is zero for a thrown ball.
  AffineField get_displacement(float time, float span = 1) const {
    const auto displace = [&](Vec2 linear, Vec2 quadratic) {
      return Trajectory{linear, quadratic}.get_displacement(time) +
             velocity.gradient * quadratic * ((time * time - span * span) * time / 3);
    };
    return {displace(velocity.at_origin, half_acceleration.at_origin),
            {displace(velocity.gradient.per_x, half_acceleration.gradient.per_x),
             displace(velocity.gradient.per_y, half_acceleration.gradient.per_y)}};
  }
};

// An index into a Matting.
struct FragmentIndex {
  std::int32_t tile = 0;
  std::int16_t index = 0;
  bool is_behind = false;
  // A static background that a moving edge uncovers. An error in its value would stay as a sharp
  // outline, so a neighbor's view of it is preferred.
  bool is_uncovered = false;
};

struct Patch {
  TileBitmask pixels;
  // Those whose reference is among `pixels`. They may lie outside the tile.
  std::vector<FragmentIndex> fragments;
  PatchMotion motion;
  float inverse_depth = 0;  // of its far end, by which patches are ordered
};

struct SegmentedTile {
  std::vector<Patch> patches;
  // As in fur. Its remaining pixels joined the patch that fits them best.
  bool exceeds_patch_limit = false;
};

struct Segmentation {
  TileGrid grid;
  std::shared_ptr<const Matting> matting;
  std::vector<SegmentedTile> tiles;

  Fragment get_fragment(FragmentIndex index) const {
    const Fragment& front = (*matting)[index.tile].silhouette[index.index];
    return index.is_behind ? front.get_complement() : front;
  }
  // Whether a tile lies inside one smooth surface.
  bool is_interior(int tile) const {
    return tiles[tile].patches.size() == 1 && (*matting)[tile].silhouette.empty() &&
           !tiles[tile].exceeds_patch_limit;
  }
  // Whether a few pixels of a tile are so bright that each makes a separate streak.
  bool has_isolated_highlight(int tile) const;
};

// `matting` may have been computed from other vectors, over the same window.
Segmentation segment_frame(const AnalyzedFrame& frame, std::shared_ptr<const Matting> matting,
                           float depth_scale);

// Partitions `pixels`, a non-empty part of `tile`, into as few patches as describe their vectors
// and depth. The patches have no fragments yet.
SegmentedTile fit_patches(const MotionField& motion, const Window& tile, const TileBitmask& pixels,
                          DepthTolerance tolerance);

}  // namespace moblur
