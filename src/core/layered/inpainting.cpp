#include "core/layered/inpainting.h"

#include <algorithm>

#include "core/image/preload.h"

namespace moblur {
namespace {

// Tuned on the plain shots without neighbors.
constexpr int kCellPx = 4;
constexpr int kMaxSeedSteps = 4;
constexpr float kFalloff = 0.44F;
// Where the seeds weigh less than this, a hole is more likely a crack within a surface.
constexpr float kFullConfidenceWeight = 0.7F;
// An edge that slides along itself opens no hole, but its background still informs those nearby.
// It counts as opening at this fraction of its speed.
constexpr float kSlidingWeight = 0.3F;
// The pixels around a seed lie on its surface if their velocities differ by less than these
// fractions of the step at the edge and of its speed. A corner has this many. Tuned on `fur`.
constexpr float kStepTolerance = 0.2F;
constexpr float kSpeedTolerance = 0.3F;
constexpr int kFullSupportCount = 3;
// Only hair has more. `fur` loses 0.01 dB to this limit.
constexpr std::size_t kMaxSeedsPerTile = 192;

// `opening_px` is how fast the hole widens. It is negative for one that is open before time 0.
void add_seed(Pixel pixel, Vec2 velocity, float opening_px, const ShutterInterval& interval,
              std::vector<Seed>& seeds) {
  const float end_time = opening_px > 0 ? interval.close : interval.open;
  const float width_px = opening_px * end_time;
  if (width_px < 0.1F) return;
  seeds.push_back({pixel, to_vec2(pixel) + velocity * interval.get_nearest_time(),
                   to_vec2(pixel) + velocity * end_time, width_px});
}

Vec2 to_cell(Vec2 position, const Window& window) {
  return (position - to_vec2(window.x0, window.y0)) * (1.0F / kCellPx);
}

// The weighted values get_value(index) of the seeds, interpolated over `window`.
template <class GetValue, class T = std::invoke_result_t<GetValue, int>>
Image<T> interpolate_seeds(std::span<const Seed> seeds, const Window& window, GetValue get_value) {
  Image<T> cells({0, 0, window.width() / kCellPx + 2, window.height() / kCellPx + 2}, T{});
  for (int index = 0; index < std::ssize(seeds); ++index) {
    const Seed& seed = seeds[index];
    const Vec2 path = seed.to - seed.from;
    const int steps = std::min(1 + static_cast<int>(length(path) / kCellPx), kMaxSeedSteps);
    const float step_size = 1 / static_cast<float>(steps);
    const T value = get_value(index) * (seed.weight * step_size);
    for (int step = 0; step < steps; ++step) {
      const Vec2 position = seed.from + path * ((static_cast<float>(step) + 0.5F) * step_size);
      cells.splat_linear(to_cell(position, window), value);
    }
  }
  return pull_push(cells, kFalloff);
}

}  // namespace

std::vector<Seed> find_seeds(const SourceFrame& source, int tile, const ShutterInterval& interval) {
  const Window& window = source.frame.window();
  const auto get_limited_velocity = [&](Pixel pixel) {
    return interval.limit_speed(get_trajectory(source.frame.motion, clamp_to_window(pixel, window)))
        .velocity;
  };
  std::vector<Seed> seeds;
  const std::vector<Fragment>& silhouette = (*source.segmentation->matting)[tile].silhouette;
  const std::size_t step = silhouette.size() / kMaxSeedsPerTile + 1;
  for (std::size_t i = 0; i < silhouette.size(); i += step) {
    // Surfaces separate where the flow diverges. Sobel's stencil spans about the width of an edge.
    float divergence = 0;
    for (const Pixel offset : kNeighborOffsets) {
      divergence += dot(get_limited_velocity(silhouette[i].pixel + offset), to_vec2(offset)) *
                    (offset.x * offset.y == 0 ? 0.5F : 0.25F);
    }
    const Pixel background = silhouette[i].get_other_reference();
    const Vec2 velocity = get_limited_velocity(background);
    const float step_px = length(get_limited_velocity(silhouette[i].get_reference()) - velocity);
    // A seed is weighted by the neighbors that share its velocity, which excludes particles.
    const float tolerance_px = kStepTolerance * step_px + kSpeedTolerance * length(velocity);
    int support = 0;
    for (const Pixel offset : kNeighborOffsets) {
      const Vec2 difference = get_limited_velocity(background + offset * 2) - velocity;
      if (squared_length(difference) < tolerance_px * tolerance_px &&
          ++support == kFullSupportCount)
        break;
    }
    const float opening_px = std::max(std::abs(divergence), kSlidingWeight * step_px) *
                             static_cast<float>(support) / kFullSupportCount;
    add_seed(background, velocity, std::copysign(opening_px, divergence), interval, seeds);
  }
  for (Seed& seed : seeds) seed.weight *= static_cast<float>(step);
  const auto add_border = [&](const Window& border, Vec2 inward) {
    for_each_pixel(intersection(border, source.segmentation->grid.tile(tile)), [&](int x, int y) {
      const Vec2 velocity = get_limited_velocity({x, y});
      add_seed({x, y}, velocity, dot(velocity, inward), interval, seeds);
    });
  };
  add_border({window.x0, window.y0, window.x0 + 1, window.y1}, {1, 0});
  add_border({window.x1 - 1, window.y0, window.x1, window.y1}, {-1, 0});
  add_border({window.x0, window.y0, window.x1, window.y0 + 1}, {0, 1});
  add_border({window.x0, window.y1 - 1, window.x1, window.y1}, {0, -1});
  return seeds;
}

void inpaint_holes(std::span<const Seed> seeds, const Image<Color>& seed_colors, const Holes& holes,
                   std::span<Plane> output) {
  const Window& window = holes.blocks.window;
  const int stride = holes.blocks.tile_width;
  const Image<float> weights = interpolate_seeds(seeds, window, [](int) { return 1.0F; });
  const auto backgrounds = parallel_map(seed_colors.height(), [&](int group) {
    return interpolate_seeds(seeds, window, [&](int index) { return seed_colors(index, group); });
  });
  struct Blend {
    int index;  // in the block
    Vec2 cell;
    float pixel_weight;
    float background_weight;
  };
  parallel_for(holes.blocks.count(), [&](int index) {
    if (holes.fractions[index].empty()) return;
    const Window block = holes.blocks.tile(index);
    std::vector<Blend> blends;
    Window rows;
    for_each_pixel(block, [&](int x, int y) {
      const int position = (y - block.y0) * stride + x - block.x0;
      const float hole = holes.fractions[index][position];
      if (hole < 1e-3F) return;
      const Vec2 cell = to_cell(to_vec2(x, y), window);
      const float weight = weights.sample_linear(cell);
      if (weight < 1e-20F) return;
      const float filled = hole * std::min(1.0F, weight / kFullConfidenceWeight);
      const float alpha = filled / (filled + std::max(1 - hole, 0.0F));
      blends.push_back({position, cell, 1 - alpha, alpha / weight});
      rows = bounding(rows, {block.x0, y, block.x1, y + 1});
    });
    const Image<Color> colors({0, 0, stride, block.height()});
    Color* const first_row = colors.data() + (rows.y0 - block.y0) * stride;
    for (std::size_t group = 0; group < backgrounds.size() && !blends.empty(); ++group) {
      const std::span<Plane> planes = get_group_items(output, group);
      const ChannelGroup blurred = make_group(planes);
      preload(blurred, rows);
      read_colors(blurred, rows, first_row, stride);
      for (const Blend& blend : blends) {
        Color& color = colors.data()[blend.index];
        color = color * blend.pixel_weight +
                backgrounds[group].sample_linear(blend.cell) * blend.background_weight;
      }
      write_colors(planes, rows, first_row, stride);
    }
  });
}

}  // namespace moblur
