#include "core/motion/sanitize.h"

#include <atomic>
#include <ranges>
#include <utility>

namespace moblur {
namespace {

// Replaces the vectors and the depth of `pixel` independently, from the nearest valid neighbor.
void repair_pixel(const MotionField& original, Pixel pixel, float max_length_px,
                  MotionField& field) {
  Sides<Vec2> vectors;
  float depth = INFINITY;
  const auto copy_if_valid = [&](Pixel candidate) {
    if (!contains(original.window(), candidate)) return;
    const Vec2 previous = get_vector(original, Side::Previous, candidate);
    const Vec2 next = get_vector(original, Side::Next, candidate);
    if (length(previous) <= max_length_px && length(next) <= max_length_px)
      vectors = {previous, next};
    if (get_depth(original, candidate) > 0) depth = get_depth(original, candidate);
  };
  for (const Pixel offset : kNeighborOffsets | std::views::reverse) copy_if_valid(pixel + offset);
  copy_if_valid(pixel);
  for (const Side side : kSides) set_vector(field, side, pixel, vectors[side]);
  *field.depth.at<float>(pixel.x, pixel.y) = depth;
}

// Cycles fills the outside of a render region with empty depth and one huge vector component.
bool is_outside_render_region(const MotionField& field, Pixel pixel) {
  const Vec2 vector = get_vector(field, Side::Previous, pixel);
  return std::isinf(get_depth(field, pixel)) && std::isfinite(vector.x) &&
         std::abs(vector.x) == std::abs(vector.y);
}

}  // namespace

SanitizeResult sanitize_motion(MotionField& field, const Window& display) {
  const float max_length_px =
      kMaxVectorDiagonals * length(to_vec2(display.width(), display.height()));
  const auto bounds = compute_tile_bounds(field);
  const TileGrid& grid = bounds->grid;
  // NaN fails every comparison.
  const auto is_valid = [&](Vec2 previous, Vec2 next, float depth) {
    return length(previous) <= max_length_px && length(next) <= max_length_px && depth > 0;
  };
  const auto invalid_pixels = parallel_map(grid.count(), [&](int index) {
    const auto& [vectors, depth] = bounds->tiles[index];
    std::vector<Pixel> pixels;
    // Twice the extremes bound every vector.
    if (is_valid(vectors.previous.min * 2, vectors.next.min * 2, depth.min) &&
        is_valid(vectors.previous.max * 2, vectors.next.max * 2, depth.max))
      return pixels;
    for_each_pixel(grid.tile(index), [&](int x, int y) {
      if (!is_valid(get_vector(field, Side::Previous, {x, y}),
                    get_vector(field, Side::Next, {x, y}), get_depth(field, {x, y})))
        pixels.push_back({x, y});
    });
    return pixels;
  });
  if (std::ranges::all_of(invalid_pixels, &std::vector<Pixel>::empty)) return {0, bounds};

  const MotionField original = std::exchange(field, clone_field(field));
  std::atomic<std::int64_t> repaired_count = 0;
  parallel_for(grid.count(), [&](int index) {
    repaired_count += std::ranges::count_if(invalid_pixels[index], [&](Pixel pixel) {
      for (const Side side : kSides) set_vector(field, side, pixel, {});
      if (is_outside_render_region(original, pixel)) return false;
      repair_pixel(original, pixel, max_length_px, field);
      return true;
    });
  });
  return {repaired_count, compute_tile_bounds(field)};
}

std::int64_t sanitize(MotionField& field, const Window& display) {
  return sanitize_motion(field, display).repaired_pixels;
}

}  // namespace moblur
