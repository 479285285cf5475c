#include "core/layered/segmentation.h"

#include "core/image/preload.h"

namespace moblur {
namespace {

// A highlight is this many times as bright as the mean of each tile around it.
constexpr float kMinHighlightContrast = 16;
// A background slower than this, behind an edge that is twice as fast, counts as uncovered.
constexpr float kMaxStaticSpeedPx = 3;

// The single patch of a tile that translates as a whole.
Patch make_uniform_patch(const MotionField& motion, const Window& tile, const TileBitmask& pixels) {
  const auto [velocity, half_acceleration] = get_trajectory(motion, {tile.x0, tile.y0});
  return {pixels,
          {},
          {get_center(tile), {velocity}, {half_acceleration}},
          1 / compute_range(motion.depth, tile).max};
}

// Gives each patch of a tile the fragments whose reference pixel it holds.
void assign_fragments(const MotionField& motion, int index, Segmentation& segmentation) {
  const Window tile = segmentation.grid.tile(index);
  std::vector<Patch>& patches = segmentation.tiles[index].patches;
  std::optional<std::array<std::uint8_t, std::size_t{kTilePx} * kTilePx>> owners;
  const auto assign = [&](FragmentIndex fragment, Pixel reference) {
    if (!owners) {
      owners.emplace();
      for (std::size_t i = 0; i < patches.size(); ++i)
        patches[i].pixels.for_each([&](int x, int y) { (*owners)[y * kTilePx + x] = i; });
    }
    const int owner = (*owners)[(reference.y - tile.y0) * kTilePx + reference.x - tile.x0];
    patches[owner].fragments.push_back(fragment);
  };
  const auto get_speed = [&](Pixel pixel) { return length(get_velocity(motion, pixel)); };
  segmentation.grid.for_each_adjacent(index, [&](int other) {
    std::int16_t position = 0;
    for (const Fragment& front : (*segmentation.matting)[other].silhouette) {
      const std::int16_t current = position++;
      const Pixel back = front.get_other_reference();
      if (contains(tile, front.get_reference()) && front.is_partial())
        assign({other, current}, front.get_reference());
      if (!contains(tile, back) || !front.is_partial()) continue;
      const bool is_uncovered = get_speed(back) < kMaxStaticSpeedPx &&
                                get_speed(front.get_reference()) > 2 * kMaxStaticSpeedPx;
      assign({other, current, true, is_uncovered}, back);
    }
  });
}

}  // namespace

bool Segmentation::has_isolated_highlight(int tile) const {
  // The corner of a large object is no highlight, though it may be all that its own tile holds.
  Color max_mean{};
  grid.for_each_adjacent(tile,
                         [&](int other) { max_mean = max(max_mean, (*matting)[other].mean); });
  return sum_lanes(max((*matting)[tile].peak - kMinHighlightContrast * max_mean, Color{})) > 0;
}

Segmentation segment_frame(const AnalyzedFrame& frame, std::shared_ptr<const Matting> matting,
                           float depth_scale) {
  const auto& [grid, bounds] = *frame.bounds;
  const DepthTolerance tolerance(depth_scale);
  Segmentation segmentation{grid, std::move(matting), std::vector<SegmentedTile>(grid.count())};
  const auto segment_tile = [&](int index) {
    const Window tile = grid.tile(index);
    TileBitmask pixels = TileBitmask::from_window({0, 0, tile.width(), tile.height()});
    for (const Fragment& fragment : (*segmentation.matting)[index].silhouette) {
      if (fragment.is_partial())
        pixels.erase(fragment.pixel.x - tile.x0, fragment.pixel.y - tile.y0);
    }
    if (pixels.empty()) return;
    segmentation.tiles[index] =
        bounds[index].is_uniform(0, tolerance)
            ? SegmentedTile{{make_uniform_patch(frame.motion, tile, pixels)}}
            : fit_patches(frame.motion, tile, pixels, tolerance);
    assign_fragments(frame.motion, index, segmentation);
  };
  const auto is_uniform = [&](int index) { return bounds[index].is_uniform(0, tolerance); };
  for_each_tile(grid, {&frame.motion.depth, 1}, 0, segment_tile, is_uniform);
  for_each_tile(grid, copy_planes(frame.motion), 0, segment_tile, std::not_fn(is_uniform));
  return segmentation;
}

}  // namespace moblur
