#include "core/motion/bounds.h"

#include "core/image/preload.h"

namespace moblur {

bool MotionBounds::is_uniform(float max_difference_px, DepthTolerance tolerance) const {
  const float near = 1 / depth.min;
  const float far = 1 / depth.max;
  return l1_norm(vectors.previous.max - vectors.previous.min) <= max_difference_px &&
         l1_norm(vectors.next.max - vectors.next.min) <= max_difference_px &&
         near - far <= 0.5F * far * (tolerance.relative + tolerance.absolute * far);
}

bool TileBounds::has_motion() const {
  return std::ranges::any_of(tiles, [](const MotionBounds& tile) {
    const auto& [previous, next] = tile.vectors;
    return l1_norm(previous.min) + l1_norm(previous.max) + l1_norm(next.min) + l1_norm(next.max) >
           0;
  });
}

std::shared_ptr<const TileBounds> compute_tile_bounds(const MotionField& field) {
  const TileGrid grid{field.window()};
  std::vector<MotionBounds> tiles(grid.count());
  for_each_tile(grid, copy_planes(field), kBoundsMarginPx, [&](int index) {
    const Window region =
        intersection(grown(grid.tile(index), kBoundsMarginPx, kBoundsMarginPx), grid.window);
    for (const Side side : kSides) {
      const Range x = compute_range(*get_vector_planes(field, side)[0], region);
      const Range y = compute_range(*get_vector_planes(field, side)[1], region);
      tiles[index].vectors[side] = {{x.min, y.min}, {x.max, y.max}};
    }
    tiles[index].depth = compute_range(field.depth, region);
  });
  return std::make_shared<const TileBounds>(grid, std::move(tiles));
}

}  // namespace moblur
