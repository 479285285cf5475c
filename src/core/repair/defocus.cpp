// The constants were tuned on `focus` and `veil`, which gain 7 and 2 dB.

#include "core/repair/defocus.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "core/image/memory.h"

namespace moblur {
namespace {

// An edge is traced for at most this many steps in each direction.
constexpr int kMaxSteps = 16;
// Steps are as long as a pixel is at this width, so that an edge has as many at any resolution.
constexpr int kReferenceWidthPx = 640;
constexpr float kMinRampSlope = 0.5F;  // of the vectors, per pixel
constexpr float kMinCoreContrast = 2;
// A pixel joins a very bright core once the core adds this fraction of the background's radiance.
constexpr float kMinCoreContribution = 0.6F;

bool is_nearer(float depth, float other) { return depth * (1 + DepthTolerance::kRelative) < other; }

// A pixel on the ramp between a bright surface and a dark one, and pixels that show only those.
struct DefocusedEdge {
  Pixel pixel;
  Pixel core;
  Pixel background;
  float min_coverage = 0;  // by the core, above which a pixel's radiance is mostly the core's

  // The position of the velocity at `at` between the background's and the core's, or 0 if off that
  // line.
  float compute_coverage(const MotionField& motion, Pixel at) const {
    const Vec2 step = get_velocity(motion, core) - get_velocity(motion, background);
    const Vec2 offset = get_velocity(motion, at) - get_velocity(motion, background);
    const float coverage = dot(offset, step) / dot(step, step);
    return std::abs(cross(offset, step)) < 0.2F * dot(step, step) && coverage < 1.2F ? coverage : 0;
  }
};

struct EdgeDetector {
  const MotionField& motion;
  const ChannelGroup& rgba;
  int stride;
  FlowView flow{motion, Side::Next};

  Vec2 get_next(Pixel pixel) const { return flow.get_displacement(pixel); }
  float get_radiance(Pixel pixel) const {
    return std::max(sum_rgb(sample_color(rgba, pixel)), 0.0F);
  }
  Pixel take_step(Pixel pixel, Pixel step) const {
    return contains(motion.window(), pixel + step * stride) ? pixel + step * stride : pixel;
  }

  // A fast test that most pixels fail. An anti-aliased edge ends within two steps, and the ramp of
  // a rotating object does not end. `pixel` lies one step inside the window.
  bool is_on_ramp(Pixel pixel, Pixel axis) const {
    const float min_step = kMinRampSlope * stride;
    const Vec2 before = get_next(pixel) - get_next(pixel - axis * stride);
    const Vec2 after = get_next(pixel + axis * stride) - get_next(pixel);
    if (dot(before, after) <= min_step * min_step) return false;
    const auto get_relative_gradient = [&, gradient = (before + after) * 0.5F](int steps) {
      const Vec2 difference =
          get_next(take_step(pixel, axis * (steps + 1))) - get_next(take_step(pixel, axis * steps));
      return dot(difference, gradient) / dot(gradient, gradient);
    };
    if (std::max(get_relative_gradient(-2), get_relative_gradient(1)) < 0.4F ||
        std::max(get_relative_gradient(-kMaxSteps), get_relative_gradient(kMaxSteps)) > 0.5F)
      return false;
    const auto [dark, bright] =
        std::minmax({get_radiance(pixel - axis * stride), get_radiance(pixel + axis * stride)});
    return bright > 1.1F * dark;
  }

  // Extends `path` for as long as the velocity keeps changing in the direction of `change`.
  void trace_gradient(Vec2 change, std::vector<Pixel>& path) const {
    for (int steps = 0; steps < kMaxSteps; ++steps) {
      const auto get_progress = [&, from = path.back()](Pixel step) {
        return dot(get_velocity(motion, take_step(from, step)) - get_velocity(motion, from),
                   change);
      };
      const Pixel best = std::ranges::max(kNeighborOffsets, {}, get_progress);
      if (get_progress(best) <= 0.05F * dot(change, change)) return;
      path.push_back(take_step(path.back(), best));
    }
  }

  // Radiance and velocity must be the same gradual blend. On the rim of a spinning ball they may be
  // too, but there no moving pixel has the background's depth.
  bool is_gradual_blend(const DefocusedEdge& edge, std::span<const Pixel> path) const {
    constexpr std::size_t kMinPathPixels = 5;
    constexpr float kMaxCoverageStep = 0.4F;
    constexpr float kMaxCoverageError = 0.25F;
    const float dark = get_radiance(edge.background);
    const float contrast = get_radiance(edge.core) - dark;
    bool has_background_depth = false;
    float previous_coverage = 1;
    for (const Pixel pixel : path) {
      const float coverage = edge.compute_coverage(motion, pixel);
      if (std::exchange(previous_coverage, coverage) - coverage > kMaxCoverageStep ||
          std::abs((get_radiance(pixel) - dark) / contrast - coverage) > kMaxCoverageError)
        return false;
      has_background_depth |= coverage > 0.02F && !is_nearer(get_depth(motion, pixel),
                                                             get_depth(motion, edge.background));
    }
    return path.size() >= kMinPathPixels && has_background_depth;
  }

  std::optional<DefocusedEdge> detect(Pixel pixel) const {
    if (!is_on_ramp(pixel, {1, 0}) && !is_on_ramp(pixel, {0, 1})) return std::nullopt;
    const auto get_change = [&](Pixel step) {
      return get_velocity(motion, take_step(pixel, step)) - get_velocity(motion, pixel);
    };
    const Vec2 change = get_change(std::ranges::max(
        kNeighborOffsets, {}, [&](Pixel step) { return squared_length(get_change(step)); }));
    std::vector<Pixel> path{pixel};
    trace_gradient(change, path);
    std::ranges::reverse(path);
    trace_gradient(-change, path);
    if (get_radiance(path.front()) < get_radiance(path.back())) std::ranges::reverse(path);
    DefocusedEdge edge{pixel, path.front(), path.back()};
    const float bright = get_radiance(edge.core);
    const float dark = get_radiance(edge.background);
    if (bright <= kMinCoreContrast * dark ||
        !is_nearer(get_depth(motion, edge.core), get_depth(motion, edge.background)) ||
        !is_gradual_blend(edge, path))
      return std::nullopt;
    edge.min_coverage = std::max(
        kMinCoreContribution * dark / (bright - (kMinCoreContrast - kMinCoreContribution) * dark),
        0.01F);
    return edge;
  }
};

// Whether `other` lies behind `pixel` and moves as it does.
bool is_seen_through(const MotionField& motion, Pixel pixel, Pixel other) {
  if (!is_nearer(get_depth(motion, pixel), get_depth(motion, other))) return false;
  const Vec2 vector = get_vector(motion, Side::Next, pixel);
  return length(get_vector(motion, Side::Next, other) - vector) < 0.5F + 0.03F * length(vector);
}

bool is_speckled(const MotionField& motion, const Window& tile) {
  constexpr int kRowStep = 4;
  constexpr int kMinSpeckleCount = 5;
  int count = 0;
  for (int y = tile.y0; y < tile.y1; y += kRowStep) {
    for (int x = tile.x0; x < tile.x1; ++x) {
      count += std::ranges::all_of(std::span(kNeighborOffsets).first(4), [&](Pixel offset) {
        return is_seen_through(motion, {x, y}, Pixel{x, y} + offset);
      });
    }
  }
  return count >= kMinSpeckleCount;
}

}  // namespace

void repair_defocused_edges(MotionField& motion, const TileBounds& bounds,
                            const ChannelGroup& rgba) {
  const MotionField original = motion;
  const Window& window = original.window();
  const int stride = std::max((window.width() + kReferenceWidthPx / 2) / kReferenceWidthPx, 1);
  const EdgeDetector detector{original, rgba, stride};
  const TileGrid rows{grown(window, -stride, -stride), window.width(), stride};
  const auto edges = parallel_map(rows.count(), [&](int index) {
    const Window row = rows.tile(index);
    std::vector<DefocusedEdge> found;
    bounds.grid.for_each_touching({row.x0, row.y0, row.x1, row.y0 + 1}, [&](int tile) {
      if (bounds.tiles[tile].vectors.next.get_extent() < kMinRampSlope * stride) return;
      const Window part = intersection(row, bounds.grid.tile(tile));
      for (int x = row.x0 + round_up(part.x0 - row.x0, stride); x < part.x1; x += stride) {
        if (const auto edge = detector.detect({x, row.y0})) found.push_back(*edge);
      }
    });
    return found;
  });
  if (std::ranges::all_of(edges, &std::vector<DefocusedEdge>::empty)) return;
  motion = clone_field(original);
  for (const DefocusedEdge& edge : std::views::join(edges)) {
    for_each_pixel(intersection(get_neighborhood(edge.pixel, stride), window), [&](int x, int y) {
      if (edge.compute_coverage(original, {x, y}) <= edge.min_coverage) return;
      for (const Side side : kSides)
        set_vector(motion, side, {x, y}, get_vector(original, side, edge.core));
      *motion.depth.at<float>(x, y) = get_depth(original, edge.core);
    });
  }
}

void despeckle_depth(MotionField& motion) {
  constexpr int kRadiusPx = 2;
  const TileGrid tiles{grown(motion.window(), -kRadiusPx, -kRadiusPx)};
  const std::vector<int> speckled = parallel_map(
      tiles.count(), [&](int index) -> int { return is_speckled(motion, tiles.tile(index)); });
  if (!std::ranges::contains(speckled, 1)) return;
  Plane depth = cloned(motion.depth);
  parallel_for(tiles.count(), [&](int index) {
    // The surface's edge may leave only a few speckles in the next tile.
    int speckled_count = 0;
    tiles.for_each_adjacent(index, [&](int other) { speckled_count += speckled[other]; });
    // Each pixel takes the farthest depth that shows on two opposite sides of it.
    for_each_pixel(speckled_count > 0 ? tiles.tile(index) : Window(), [&](int x, int y) {
      for_each_pixel({-kRadiusPx, 0, kRadiusPx + 1, kRadiusPx + 1}, [&](int dx, int dy) {
        const Pixel a{x + dx, y + dy};
        const Pixel b{x - dx, y - dy};
        const float behind = std::min(get_depth(motion, a), get_depth(motion, b));
        float& farthest = *depth.at<float>(x, y);
        if (behind > farthest && is_seen_through(motion, {x, y}, a) &&
            is_seen_through(motion, {x, y}, b))
          farthest = behind;
      });
    });
  });
  motion.depth = depth;
}

}  // namespace moblur
