#include "core/layered/draw_list.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <ranges>
#include <tuple>
#include <utility>

namespace moblur {
namespace {

// Calls visit(index) for the blocks that a sprite passes over, with repeats.
template <class Visit>
void for_each_block(const Sprite& sprite, const TileGrid& blocks, int margin_px, Visit visit) {
  Window previous;
  for (const TimeSample& sample : sprite.samples) {
    const Window bounds = intersection(grown(sample.bounds, margin_px, margin_px), blocks.window);
    const Window indices{(bounds.x0 - blocks.window.x0) / kBlockWidthPx,
                         (bounds.y0 - blocks.window.y0) / kBlockHeightPx,
                         (bounds.x1 - 1 - blocks.window.x0) / kBlockWidthPx + 1,
                         (bounds.y1 - 1 - blocks.window.y0) / kBlockHeightPx + 1};
    if (std::exchange(previous, indices) != indices) blocks.for_each_touching(bounds, visit);
  }
}

// Sprites sort from front to back. At one depth the primary source's come first, and of those the
// faster. With a `depth_scale`, speed outweighs any smaller difference in depth.
auto get_sort_key(const Sprite& sprite, float depth_scale) {
  // Depth is rounded, or noise in its last bits would order coplanar surfaces.
  constexpr std::uint32_t kMantissaStep = 1 << 14;  // 0.1% to 0.2%
  const auto bits = std::bit_cast<std::uint32_t>(1 / sprite.instance->inverse_depth);
  const auto depth = std::bit_cast<float>((bits + kMantissaStep / 2) & ~(kMantissaStep - 1));
  const float length_px = sprite.path_length_px;
  return std::tuple(depth - depth_scale * length_px / (length_px + 1),
                    !sprite.instance->source->is_primary(), -length_px);
}

// A block is drawn with coarse steps if all instances that pass over it allow that. Those occlude
// nothing of each other. It must hold for all of them, or their seams would not close.
std::vector<Sprite> make_all_sprites(const PatchInstances& instances,
                                     const ShutterSampling& sampling, const TileGrid& blocks,
                                     std::vector<std::atomic<bool>>& needs_fine_steps) {
  using enum TemporalResolution;
  std::vector<std::vector<Sprite>> sprites(instances.size());
  const auto is_coarse = [&](int tile) {
    return instances[tile].size() == 1 && allows_coarse_steps(instances[tile][0], sampling);
  };
  parallel_for(static_cast<int>(instances.size()), [&](int tile) {
    if (is_coarse(tile)) return;
    for (const PatchInstance& instance : instances[tile])
      make_sprites(instance, sampling, blocks.window, Fine, sprites[tile]);
    for (const Sprite& sprite : sprites[tile]) {
      for_each_block(sprite, blocks, 0, [&](int block) {
        if (!needs_fine_steps[block]) needs_fine_steps[block] = true;
      });
    }
  });
  parallel_for(static_cast<int>(instances.size()), [&](int tile) {
    constexpr int kMarginPx = 2;  // fine samples follow a curved path more closely
    if (!is_coarse(tile)) return;
    make_sprites(instances[tile][0], sampling, blocks.window, Coarse, sprites[tile]);
    bool needs_both = false;
    for (const Sprite& sprite : sprites[tile]) {
      for_each_block(sprite, blocks, kMarginPx, [&](int block) {
        needs_both = needs_both || (sprite.resolution == Coarse && needs_fine_steps[block]);
      });
    }
    if (needs_both) make_sprites(instances[tile][0], sampling, blocks.window, Fine, sprites[tile]);
  });
  return sprites | std::views::join | std::views::as_rvalue | std::ranges::to<std::vector>();
}

}  // namespace

DrawList make_draw_list(const PatchInstances& instances, const ShutterSampling& sampling,
                        const Window& window, float depth_scale) {
  using enum TemporalResolution;
  const TileGrid blocks{window, kBlockWidthPx, kBlockHeightPx};
  std::vector<std::atomic<bool>> needs_fine_steps(blocks.count());
  DrawList list{blocks, make_all_sprites(instances, sampling, blocks, needs_fine_steps),
                std::vector<bool>(blocks.count()), std::vector<std::vector<int>>(blocks.count())};
  for (int index = 0; index < std::ssize(list.sprites); ++index) {
    const Sprite& sprite = list.sprites[index];
    const bool is_primary = sprite.instance->source->is_primary();
    // A neighbor's static sprite shows only where another one leaves.
    const bool is_moving = sprite.path_length_px > (is_primary ? 0 : kMinPathLengthPx);
    if (is_moving && is_primary)
      blocks.for_each_touching(sprite.bounds, [&](int block) { list.has_motion[block] = true; });
    for_each_block(sprite, blocks, 0, [&](int block) {
      if (sprite.resolution == (needs_fine_steps[block] ? Coarse : Fine)) return;
      std::vector<int>& indices = list.block_sprites[block];
      if (indices.empty() || indices.back() != index) indices.push_back(index);
      if (is_moving) list.has_motion[block] = true;
    });
  }
  parallel_for(blocks.count(), [&](int block) {
    std::vector<int>& indices = list.block_sprites[block];
    if (!list.has_motion[block]) return indices.clear();
    std::ranges::stable_sort(
        indices, {}, [&](int index) { return get_sort_key(list.sprites[index], depth_scale); });
  });
  return list;
}

}  // namespace moblur
