#pragma once

// Flow inversion by forward splatting into a z-buffer. A Flow has a `window`, and the functions
// get_displacement(pixel) and get_depth(pixel).

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "core/motion/bounds.h"

namespace moblur {

// For each pixel of one target tile, the nearest source pixel that the flow moves there.
template <class Flow>
class InverseFlow {
 public:
  // `tile` is at most kTilePx on a side.
  InverseFlow(const Flow& flow, const Window& tile) : flow_(flow), padded_(grown(tile, 1, 1)) {
    std::fill_n(keys_.begin(), padded_.area(), INFINITY);
  }

  // Adds the pixels of `source`, whose displacements lie within `bounds`.
  void splat(const Window& source, const VectorBounds& bounds) {
    const Window candidates = VectorBounds{-bounds.max, -bounds.min}.displace(padded_);
    for_each_pixel(intersection(source, candidates), [&](int x, int y) {
      const Vec2 displacement = flow_.get_displacement({x, y});
      const Pixel offset = round_to_pixel(displacement);
      if (!contains(padded_, Pixel{x, y} + offset)) return;
      // As in is_in_front, the faster of two surfaces at one depth wins.
      const float key =
          std::min(flow_.get_depth({x, y}), 1e30F) * (1 + 0.002F / (1 + l1_norm(displacement)));
      const int index = get_index(Pixel{x, y} + offset);
      if (key >= keys_[index]) return;
      keys_[index] = key;
      offsets_[index] = offset;
    });
  }

  // None where the flow uncovers something that the source does not show.
  std::optional<Pixel> find_source(Pixel target) const {
    const int index = get_index(target);
    // A surface that stretches or turns leaves cracks, with nearer pixels on both sides.
    for (const int step : {1, padded_.width()}) {
      if (std::max(keys_[index - step], keys_[index + step]) >= 0.9999F * keys_[index]) continue;
      const Pixel offset = offsets_[index - step];
      const Pixel source = clamp_to_window(target - offset, flow_.window);
      if (squared_length(flow_.get_displacement(source) - to_vec2(offset)) < 2) return source;
    }
    return keys_[index] == INFINITY ? std::nullopt : std::optional(target - offsets_[index]);
  }

 private:
  static constexpr std::size_t kMaxPixels = std::size_t{kTilePx + 2} * (kTilePx + 2);

  int get_index(Pixel pixel) const {
    return (pixel.y - padded_.y0) * padded_.width() + pixel.x - padded_.x0;
  }

  const Flow& flow_;
  Window padded_;
  std::array<float, kMaxPixels> keys_;  // smaller is nearer
  std::array<Pixel, kMaxPixels> offsets_;
};

// For each tile of `grid`, the indices of those `regions` that touch it or its one-pixel margin.
inline std::vector<std::vector<int>> bin_regions(const TileGrid& grid,
                                                 const std::vector<Window>& regions) {
  std::vector<std::vector<int>> bins(grid.count());
  for (int index = 0; index < std::ssize(regions); ++index) {
    grid.for_each_touching(grown(regions[index], 1, 1),
                           [&](int tile) { bins[tile].push_back(index); });
  }
  return bins;
}

// Calls visit(index, inverse) in parallel for each tile of `targets` for which is_needed(index)
// holds. get_bounds(index) bounds the displacements in a tile of TileGrid{flow.window}.
template <class Flow, class GetBounds, class Predicate, class Visit>
void invert_flow(const Flow& flow, GetBounds get_bounds, const TileGrid& targets,
                 Predicate is_needed, Visit visit) {
  const TileGrid sources{flow.window};
  const auto bins = bin_regions(targets, parallel_map(sources.count(), [&](int index) {
                                  return get_bounds(index).displace(sources.tile(index));
                                }));
  parallel_for(targets.count(), [&](int target) {
    if (!is_needed(target)) return;
    InverseFlow inverse(flow, targets.tile(target));
    for (const int source : bins[target]) inverse.splat(sources.tile(source), get_bounds(source));
    visit(target, inverse);
  });
}

}  // namespace moblur
