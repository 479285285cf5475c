#include "core/layered/matting.h"

#include <algorithm>
#include <optional>

#include "core/image/preload.h"
#include "core/layered/edges.h"

namespace moblur {
namespace {

// A reference pixel may itself be mixed. This many links to its own reference are followed.
constexpr int kMaxLinks = 2;
constexpr int kMarginPx = 2 * (kMaxLinks + 1) + 2;

// The beauty in a region of at most a tile and its margin.
class BeautyTile {
 public:
  BeautyTile(const ChannelGroup& rgba, const Window& region) : region_(region) {
    read_colors(rgba, region, colors_.data(), kStride);
  }

  Color operator[](Pixel pixel) const {
    return colors_[(pixel.y - region_.y0) * kStride + pixel.x - region_.x0];
  }
  const Window& window() const { return region_; }

 private:
  static constexpr int kStride = round_up(kTilePx + 2 * kMarginPx, kColorRunPx);

  Window region_;
  std::array<Color, std::size_t{kStride} * kStride> colors_;
};

std::optional<Pixel> find_unmixed(Pixel pixel, const TileGrid& grid,
                                  const std::vector<TileEdges>& edges) {
  for (int link = 0; link <= kMaxLinks; ++link) {
    pixel = clamp_to_window(pixel, grid.window);
    const int x = pixel.x - grid.window.x0;
    const int y = pixel.y - grid.window.y0;
    const TileEdges& tile = edges[TileGrid{grid.window}.find_tile(pixel)];
    if (!tile.mask.contains(x % kTilePx, y % kTilePx)) return pixel;
    pixel = pixel + tile.get_pixel(x % kTilePx, y % kTilePx).major;
  }
  return std::nullopt;
}

// The largest squared color difference from `reference` to the three pixels beyond it, seen from
// `pixel`. It measures the surface's texture.
float compute_roughness(const BeautyTile& beauty, Pixel pixel, Pixel reference) {
  const Pixel step{std::clamp(reference.x - pixel.x, -1, 1),
                   std::clamp(reference.y - pixel.y, -1, 1)};
  float roughness = 0;
  for (const int side : {-1, 0, 1}) {
    const Pixel other = reference + step + Pixel{step.y, -step.x} * side;
    const Color difference = beauty[reference] - beauty[clamp_to_window(other, beauty.window())];
    roughness = std::max(roughness, dot(difference, difference));
  }
  return roughness;
}

// The projection of `color` onto the line from `major` to `minor`. It tends to 0 where those differ
// no more than the major surface's texture does.
float estimate_minor_coverage(Color color, Color major, Color minor, float roughness,
                              bool is_major_in_front) {
  const Color contrast = minor - major;
  const float projection = dot(color - major, contrast);
  const float squared_contrast =
      dot(contrast, contrast) + 0.01F * (dot(major, major) + dot(minor, minor)) + 1e-20F;
  const float coverage = projection / (squared_contrast + 2 * roughness);
  // A pixel's depth is that of its center or of its nearest sample, which limits the coverage of
  // the other surface. A color beyond that limit is texture.
  const float max_coverage = is_major_in_front ? 0.9F : 0.65F;
  return coverage > 0.002F && projection < max_coverage * squared_contrast ? coverage : 0;
}

// Splits the residual in proportion to the variances, taken as the squared values, and so that
// neither fragment is negative where that is possible.
float compute_residual_weight(float coverage, Color color, Color reference, Color other) {
  const Color part = coverage * reference;
  const Color other_part = (1 - coverage) * other;
  const Color excess = part + other_part - color;
  const ColorMask is_constrained = (excess > 0) & (min(min(part, other_part), color) >= 0);
  const Color upper = is_constrained != 0 ? part / excess : broadcast(1);
  const Color lower = is_constrained != 0 ? 1 - other_part / excess : Color{};
  const float max_weight = std::min({upper[0], upper[1], upper[2], upper[3], 1.0F});
  const float min_weight = std::max({lower[0], lower[1], lower[2], lower[3], 0.0F});
  const float variance = dot(part, part) + 1e-20F;
  const float weight = variance / (variance + dot(other_part, other_part) + 1e-20F);
  if (!std::isfinite(weight)) return coverage;
  return min_weight <= max_weight ? std::clamp(weight, min_weight, max_weight)
                                  : (min_weight + max_weight) / 2;
}

// A pixel that shows one surface after all gets a coverage of 0 or 1. One without two unmixed
// references is omitted.
std::vector<Fragment> split_edge_pixels(const MotionField& motion, const BeautyTile& beauty,
                                        const std::vector<TileEdges>& edges, int index) {
  const TileGrid grid{motion.window()};
  const Window tile = grid.tile(index);
  std::vector<Fragment> fragments;
  fragments.reserve(edges[index].pixels.size());
  auto next_mixed = edges[index].pixels.begin();
  edges[index].mask.for_each([&](int x, int y) {
    const MixedPixel mixed = *next_mixed++;
    const Pixel pixel{tile.x0 + x, tile.y0 + y};
    const auto major = find_unmixed(pixel + mixed.major, grid, edges);
    const auto minor = find_unmixed(pixel + mixed.minor, grid, edges);
    if (!major || !minor || major == minor) return;
    const bool is_minor_in_front = is_in_front(motion, *minor, *major);
    const float coverage =
        mixed.minor_coverage >= 0
            ? mixed.minor_coverage
            : estimate_minor_coverage(beauty[pixel], beauty[*major], beauty[*minor],
                                      compute_roughness(beauty, pixel, *major), !is_minor_in_front);
    const auto get_offset = [&](Pixel reference) {
      return PixelOffset{static_cast<std::int8_t>(reference.x - pixel.x),
                         static_cast<std::int8_t>(reference.y - pixel.y)};
    };
    const Fragment fragment{
        pixel, get_offset(*minor), get_offset(*major), coverage,
        compute_residual_weight(coverage, beauty[pixel], beauty[*minor], beauty[*major])};
    fragments.push_back(is_minor_in_front ? fragment : fragment.get_complement());
  });
  return fragments;
}

}  // namespace

Matting compute_matting(const AnalyzedFrame& frame, float depth_scale) {
  const auto& [grid, bounds] = *frame.bounds;
  const DepthTolerance tolerance(depth_scale);
  std::vector<TileEdges> edges(grid.count());
  for_each_tile(
      grid, copy_planes(frame.motion), kBoundsMarginPx,
      [&](int index) { edges[index] = find_edges(frame.motion, grid.tile(index), tolerance); },
      [&](int index) { return !bounds[index].is_uniform(kMinVelocityStepPx / 2, tolerance); });
  std::vector<Plane> planes;
  for (const LightChannel& channel : frame.beauty) planes.push_back(channel.plane);
  Matting matting(grid.count());
  const ProxyTransform& transform = frame.proxy.luma.transform;
  for_each_tile(grid, planes, 0, [&](int index) {
    const Window tile = grid.tile(index);
    auto& [silhouette, mean, peak] = matting[index];
    for (int lane = 0; lane < kColorLanes; ++lane) {
      if (const Plane& plane = frame.rgba[lane].plane)
        peak[lane] = compute_range(plane, tile).get_magnitude();
    }
    const Window cells = transform.to_proxy(tile);
    for_each_pixel(cells, [&](int x, int y) { mean += frame.proxy.color(x, y); });
    mean /= static_cast<float>(cells.area());
    if (edges[index].pixels.empty()) return;
    const BeautyTile beauty(frame.rgba,
                            intersection(grown(tile, kMarginPx, kMarginPx), grid.window));
    silhouette = split_edge_pixels(frame.motion, beauty, edges, index);
  });
  return matting;
}

}  // namespace moblur
