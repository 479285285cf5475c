#include "core/layered/layered.h"

#include <algorithm>
#include <atomic>
#include <ranges>

#include "core/layered/composite.h"
#include "core/layered/disocclusion.h"

namespace moblur {
namespace {

// For a tile that exceeds the patch limit, where the order over time hardly shows. With 16, `fur`
// gains 0.1 dB, and with 4 `tokyo` loses 0.4 dB.
constexpr int kOverLimitTimeSamples = 8;

std::vector<PatchInstance> instantiate_patches(const SourceFrame& source, int index,
                                               bool has_neighbors) {
  const Segmentation& segmentation = *source.segmentation;
  const SegmentedTile& tile = segmentation.tiles[index];
  const bool has_highlight =
      !tile.exceeds_patch_limit && segmentation.has_isolated_highlight(index);
  std::vector<PatchInstance> instances;
  for (const Patch& patch : tile.patches) {
    PatchInstance instance{&source, &patch, segmentation.grid.tile(index), patch.pixels,
                           patch.inverse_depth};
    instance.has_isolated_highlight = has_highlight;
    instance.is_interior = segmentation.is_interior(index);
    if (tile.exceeds_patch_limit) instance.max_time_samples = kOverLimitTimeSamples;
    if (has_neighbors && std::ranges::any_of(patch.fragments, &FragmentIndex::is_uncovered)) {
      // Uncovered fragments go just behind the neighbors' patches, and show only where those do
      // not.
      PatchInstance& fallback = instances.emplace_back(instance);
      fallback.has_covered_pixels = instance.has_uncovered = false;
      fallback.inverse_depth /= 1.02F * kNeighborDepthBias;
    }
    instances.push_back(instance);
  }
  return instances;
}

// Composites the blocks of `band`, and records their holes, which are the same in every pass.
void run_pass(const CompositePass& pass, const Window& band, Holes& holes,
              const Progress& progress) {
  const DrawList& list = pass.draw_list;
  list.blocks.for_each_touching(band, [&](int block) {
    for (const int sprite : list.block_sprites[block]) pass.textures[sprite].add_user();
  });
  // Threads take runs of blocks from top to bottom, which keeps few textures alive.
  const TileGrid runs{band, 16 * kBlockWidthPx, kBlockHeightPx};
  std::atomic<int> next_run = 0;
  const auto process_run = [&](int) {
    Window static_blocks;
    list.blocks.for_each_touching(runs.tile(next_run++), [&](int block) {
      if (!list.has_motion[block]) {
        static_blocks = bounding(static_blocks, list.blocks.tile(block));
        return;
      }
      copy_groups(pass.sources[0], std::exchange(static_blocks, {}), pass.output);
      holes.fractions[block] = composite_block(pass, block);
      for (const int sprite : list.block_sprites[block]) pass.textures[sprite].remove_user();
    });
    copy_groups(pass.sources[0], static_blocks, pass.output);
  };
  parallel_for(runs.count(), process_run, progress);
}

}  // namespace

LayeredFilter::LayeredFilter(std::span<const SourceFrame> sources, const BlurSettings& settings)
    : sampling_(settings), sources_(sources) {
  const TileGrid& tiles = sources[0].segmentation->grid;
  instances_ = parallel_map(tiles.count(), [&](int index) {
    return instantiate_patches(sources[0], index, sources.size() > 1);
  });
  for (const SourceFrame& neighbor : sources.subspan(1)) {
    const SourceFrame* opposite = sources.size() == 3 ? &sources[3 - neighbor.index] : nullptr;
    instances_.append_range(collect_disoccluded_patches(sources[0], neighbor, opposite) |
                            std::views::as_rvalue);
  }
  draw_list_ = make_draw_list(instances_, sampling_, tiles.window, settings.depth_scale);
  for (const auto& seeds : parallel_map(tiles.count(), [&](int index) {
         return find_seeds(sources_[0], index, sampling_.interval);
       }))
    seeds_.append_range(seeds);
}

// By source, the pixels that compositing `band` reads.
std::vector<Window> LayeredFilter::find_source_regions(const Window& band) const {
  std::vector<Window> regions(sources_.size());
  regions[0] = band;
  draw_list_.blocks.for_each_touching(band, [&](int block) {
    for (const int sprite : draw_list_.block_sprites[block]) {
      const PatchInstance& instance = *draw_list_.sprites[sprite].instance;
      Window& region = regions[instance.source->index];
      region = bounding(region, grown(instance.tile, kPatchMarginPx, kPatchMarginPx));
    }
  });
  return regions;
}

void LayeredFilter::apply(const GroupReader& read, const TileGrid& bands, std::span<Plane> output,
                          const Progress& progress) const {
  const std::size_t group_count = count_groups(output.size());
  const std::size_t pass_count = (group_count + kMaxGroupsPerPass - 1) / kMaxGroupsPerPass;
  std::vector<SharedTexture> textures(draw_list_.sprites.size());
  Holes holes{draw_list_.blocks, std::vector<std::vector<float>>(draw_list_.blocks.count())};
  Image<Color> seed_colors({0, 0, static_cast<int>(seeds_.size()), static_cast<int>(group_count)});
  for (int index = 0; index < bands.count(); ++index) {
    const Window band = bands.tile(index);
    std::vector<std::vector<ChannelGroup>> sources;
    for (const Window& region : find_source_regions(band)) {
      const int source = static_cast<int>(sources.size());
      sources.push_back(region.empty() ? std::vector<ChannelGroup>(group_count)
                                       : read(source, 0, output.size(), region));
    }
    for (std::size_t pass_index = 0; pass_index < pass_count; ++pass_index) {
      const std::size_t first = pass_index * group_count / pass_count;
      const std::size_t end = (pass_index + 1) * group_count / pass_count;
      CompositePass pass{
          draw_list_,
          sampling_,
          {},
          textures,
          output.first(std::min(end * kColorLanes, output.size())).subspan(first * kColorLanes)};
      for (const auto& groups : sources) pass.sources.emplace_back(&groups[first], end - first);
      run_pass(
          pass, band, holes,
          make_step_range(progress, index * pass_count + pass_index, bands.count() * pass_count));
    }
    // Seed colors are sampled in every band, since a later one may have a hole.
    if (index + 1 == bands.count() && holes.empty()) return;
    parallel_for(static_cast<int>(group_count), [&](int group) {
      for (int i = 0; i < std::ssize(seeds_); ++i) {
        if (contains(band, seeds_[i].pixel))
          seed_colors(i, group) = sample_color(sources[0][group], seeds_[i].pixel);
      }
    });
  }
  inpaint_holes(seeds_, seed_colors, holes, output);
}

}  // namespace moblur
