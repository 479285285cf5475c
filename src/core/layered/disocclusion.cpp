#include "core/layered/disocclusion.h"

#include <algorithm>
#include <cmath>

namespace moblur {
namespace {

// Tuned on the plain shots and on `flash`.
// A disoccluded patch extends this far under what the primary source shows, so that no gap opens.
constexpr int kOverlapPx = 1;
// The seam is the band beyond the overlap and within this distance, which both frames show.
constexpr int kSeamPx = 3;
constexpr int kMaxSeamSamples = 24;
constexpr ConsistencyTolerance kSeamTolerance{1.2F, 0};
// Resampling alone changes a seam's log gain by this much.
constexpr float kLogGainNoise = 0.08F;
constexpr float kMaxLogGain = 2;
// A seam with this many samples gets half of its gain.
constexpr float kHalfConfidenceSamples = 4;

// The pixels of tile `index` within `radius` of any in `masks`, which has one mask for each tile.
TileBitmask dilate_mask(const std::vector<TileBitmask>& masks, const TileGrid& grid, int index,
                        int radius) {
  const Window tile = grid.tile(index);
  TileBitmask result;
  grid.for_each_adjacent(index, [&](int other) {
    if (masks[other].empty()) return;
    const Window source = grid.tile(other);
    const int left = source.x0 - tile.x0 - radius;
    for (int y = 0; y < kTilePx; ++y) {
      const std::uint64_t row = std::uint64_t{masks[other].rows[y]} << radius;
      std::uint64_t wide = row;
      for (int shift = 1; shift <= radius; ++shift) wide |= row << shift | row >> shift;
      const auto bits = static_cast<std::uint32_t>(left < 0 ? wide >> -left : wide << left);
      const int center = y + source.y0 - tile.y0;
      for (int i = std::max(center - radius, 0); i <= std::min(center + radius, kTilePx - 1); ++i)
        result.rows[i] |= bits;
    }
  });
  return result;
}

// Refines `gain` by the ratio of the two frames along a patch's seam, as under a moving shadow.
// `inward` leads from the neighbor to the primary source.
Color refine_gain(Color gain, const FramePair& inward, const Window& tile,
                  const TileBitmask& seam) {
  Color neighbor_sum{};
  Color primary_sum{};
  float count = 0;
  int position = 0;
  seam.for_each([&, step = seam.size() / kMaxSeamSamples + 1](int x, int y) {
    const Pixel pixel{tile.x0 + x, tile.y0 + y};
    if (++position % step != 0 || !inward.is_consistent_at(pixel, kSeamTolerance)) return;
    neighbor_sum += sample_color(inward.source().rgba, pixel);
    primary_sum += sample_color(inward.target().rgba, inward.warp(pixel));
    ++count;
  });
  for (int c = 0; c < 3; ++c) {
    if (neighbor_sum[c] <= 0 || primary_sum[c] <= 0) continue;
    const float log_gain = std::log(primary_sum[c] / (neighbor_sum[c] * gain[c]));
    const float magnitude = std::max(std::abs(log_gain) - kLogGainNoise, 0.0F) * count /
                            (count + kHalfConfidenceSamples);
    gain[c] *= std::exp(std::copysign(std::min(magnitude, kMaxLogGain), log_gain));
  }
  return gain;
}

Color find_peak(const Segmentation& segmentation, const Window& region) {
  Color peak{};
  segmentation.grid.for_each_touching(
      region, [&](int tile) { peak = max(peak, (*segmentation.matting)[tile].peak); });
  return peak;
}

// A flash does not brighten a lamp, so the gain is limited by the brightest value near the patch in
// the primary source. None if no pixel would reach that.
std::optional<Color> find_max_radiance(const SourceFrame& primary, const PatchInstance& instance) {
  const PatchMotion& motion = instance.patch->motion;
  const Vec2 position =
      motion.origin + motion.get_displacement(primary.time - instance.source->time).at_origin;
  const Pixel pixel = clamp_to_window(round_to_pixel(position), primary.frame.window());
  const Color limit = find_peak(*primary.segmentation, get_neighborhood(pixel, kTilePx));
  const Color peak = find_peak(*instance.source->segmentation, grown(instance.tile, 1, 1));
  const bool exceeds_limit =
      sum_rgb(peak * instance.gain - max(peak, limit) > 0 ? broadcast(1) : 0) > 0;
  return exceeds_limit ? std::optional(limit) : std::nullopt;
}

// The pixels of `instance` that are occluded in `other` too. No vector spans the two frames between
// them, so this tests depth along the patch's trajectory.
TileBitmask find_occluded_in(const SourceFrame& other, const PatchInstance& instance,
                             float depth_offset) {
  const PatchMotion& motion = instance.patch->motion;
  const AffineField displacement = motion.get_displacement(other.time - instance.source->time);
  TileBitmask occluded;
  instance.pixels.for_each([&](int x, int y) {
    const Pixel pixel{instance.tile.x0 + x, instance.tile.y0 + y};
    const Pixel target =
        pixel + round_to_pixel(displacement.evaluate(to_vec2(pixel) - motion.origin));
    const float depth = get_depth(instance.source->frame.motion, pixel) + 2 * depth_offset;
    if (!contains(other.frame.window(), target) ||
        get_depth(other.frame.motion, target) <
            depth * kMaxOccluderDepthRatio * kMaxOccluderDepthRatio)
      occluded.insert(x, y);
  });
  return occluded;
}

}  // namespace

PatchInstances collect_disoccluded_patches(const SourceFrame& primary, const SourceFrame& neighbor,
                                           const SourceFrame* opposite_neighbor) {
  const FramePair& pair = *neighbor.pair;
  const Segmentation& segmentation = *neighbor.segmentation;
  const TileGrid& grid = segmentation.grid;
  const auto [global_gain, depth_offset] = *pair.get_alignment();
  const FramePair inward = pair.reverse();
  std::vector<TileBitmask> occluded = pair.compute_occlusion_mask();
  // Split pixels have blended vectors, and go with their references.
  parallel_for(grid.count(), [&](int index) {
    TileBitmask split = occluded[index];
    for (const Patch& patch : segmentation.tiles[index].patches) split = split - patch.pixels;
    occluded[index] = occluded[index] - split;
  });
  return parallel_map(grid.count(), [&](int index) {
    std::vector<PatchInstance> instances;
    if (occluded[index].empty() || segmentation.tiles[index].exceeds_patch_limit) return instances;
    const TileBitmask with_overlap = dilate_mask(occluded, grid, index, kOverlapPx);
    const TileBitmask seam = dilate_mask(occluded, grid, index, kSeamPx) - with_overlap;
    for (const Patch& patch : segmentation.tiles[index].patches) {
      if ((patch.pixels & occluded[index]).empty()) continue;
      const float depth =
          std::max(1 / patch.inverse_depth + depth_offset, 0.1F / patch.inverse_depth);
      PatchInstance instance{&neighbor, &patch, grid.tile(index), patch.pixels & with_overlap,
                             1 / (depth * kNeighborDepthBias)};
      instance.gain = refine_gain(global_gain, inward, instance.tile, patch.pixels & seam);
      instance.max_radiance = find_max_radiance(primary, instance);
      instance.has_isolated_highlight = segmentation.has_isolated_highlight(index);
      instance.is_active[opposite(pair.side())] = false;
      instances.push_back(instance);

      if (opposite_neighbor != nullptr)
        instance.pixels = find_occluded_in(*opposite_neighbor, instance, depth_offset);
      std::swap(instance.is_active.previous, instance.is_active.next);
      if (!instance.pixels.empty()) instances.push_back(instance);
    }
    return instances;
  });
}

}  // namespace moblur
