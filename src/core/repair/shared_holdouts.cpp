#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/decode/decode.h"
#include "core/image/sampling.h"
#include "core/image/tiles.h"
#include "core/motion/field.h"
#include "moblur/holdouts.h"

namespace moblur {
namespace {

// A view layer as it was rendered.
struct ViewLayer {
  MotionField motion;
  Plane alpha;

  // Infinite where there is nothing.
  float get_depth(int x, int y) const {
    const float stored = motion.window().contains(x, y) ? moblur::get_depth(motion, {x, y}) : 0;
    return stored > 0 ? stored : INFINITY;
  }
  bool is_opaque(int x, int y) const { return !alpha || sample_or_zero(alpha, x, y) > 0.5F; }
};

// Whether `layer` is visible where `other` is nearer, away from edges, where depth is that of one
// sample.
bool is_visible_behind(const ViewLayer& layer, const ViewLayer& other) {
  constexpr int kMaxOutlierCount = 8;
  const auto is_behind = [&](int x, int y) {
    const float depth = layer.get_depth(x, y);
    return depth < INFINITY && other.get_depth(x, y) * (1 + DepthTolerance::kRelative) < depth &&
           other.is_opaque(x, y) && layer.is_opaque(x, y);
  };
  std::atomic<int> count = 0;
  for_each_band(intersection(layer.motion.window(), other.motion.window()),
                [&](const Window& band) {
                  if (count > kMaxOutlierCount) return;
                  for_each_step(band, 2, [&](int x, int y) {
                    if (is_behind(x, y) && is_behind(x - 2, y) && is_behind(x + 2, y) &&
                        is_behind(x, y - 2) && is_behind(x, y + 2)) {
                      ++count;
                    }
                  });
                });
  return count > kMaxOutlierCount;
}

// By tile, the largest depth of `layer` within `radius_px`, and 0 if it has none there.
std::vector<float> compute_max_depths(const ViewLayer& layer, const TileGrid& grid, int radius_px) {
  std::vector<float> tile_maxima(grid.count());
  parallel_for(grid.count(), [&](int index) {
    for_each_step(intersection(grid.tile(index), layer.motion.window()), 1, [&](int x, int y) {
      const float depth = layer.get_depth(x, y);
      if (depth < INFINITY) tile_maxima[index] = std::max(tile_maxima[index], depth);
    });
  });
  std::vector<float> maxima(grid.count());
  parallel_for(grid.count(), [&](int index) {
    grid.for_each_touching(grown(grid.tile(index), radius_px, radius_px), [&](int other) {
      maxima[index] = std::max(maxima[index], tile_maxima[other]);
    });
  });
  return maxima;
}

// Only what could occlude part of `layer` is taken, since all motion costs time.
void insert_holdout(const ViewLayer& layer, const ViewLayer& other, MotionField& motion) {
  constexpr float kMaxRadiusPx = 512;
  const int radius_px =
      ceil_int(std::fmin(max_speed_px(layer.motion) + max_speed_px(other.motion), kMaxRadiusPx));
  const TileGrid grid{grown(layer.motion.window(), radius_px, radius_px)};
  const std::vector<float> max_depths = compute_max_depths(layer, grid, radius_px);
  const ViewLayer current{motion};
  std::vector<std::vector<Pixel>> holes(grid.count());
  parallel_for(grid.count(), [&](int index) {
    if (max_depths[index] == 0) return;
    for_each_step(intersection(grid.tile(index), other.motion.window()), 1, [&](int x, int y) {
      if (layer.get_depth(x, y) == INFINITY &&
          other.get_depth(x, y) < std::min(max_depths[index], current.get_depth(x, y)) &&
          !layer.is_opaque(x, y) && other.is_opaque(x, y)) {
        holes[index].push_back({x, y});
      }
    });
  });
  Window filled;
  for (int index = 0; index < grid.count(); ++index) {
    if (!holes[index].empty())
      filled = bounding(filled, intersection(grid.tile(index), other.motion.window()));
  }
  if (filled.empty()) return;
  const Window window = bounding(motion.window(), filled);
  const auto fill = [&](Plane& plane, const Plane& from, float empty) {
    plane = plane.window() == window ? cloned(plane) : reframed(plane, window, empty);
    parallel_for(grid.count(), [&](int index) {
      for (const auto [x, y] : holes[index]) *plane.at<float>(x, y) = *from.at<float>(x, y);
    });
  };
  const auto targets = get_vector_planes(motion);
  const auto sources = get_vector_planes(other.motion);
  for (std::size_t i = 0; i < targets.size(); ++i) fill(*targets[i], *sources[i], 0);
  fill(motion.depth, other.motion.depth, INFINITY);
}

}  // namespace

void share_holdouts(std::span<Frame* const> view_layers) {
  std::vector<ViewLayer> rendered;
  for (const Frame* frame : view_layers)
    rendered.push_back({frame->motion, find_alpha(frame->beauty)});
  for (std::size_t i = 0; i < rendered.size(); ++i) {
    for (std::size_t j = 0; j < rendered.size(); ++j) {
      if (i != j && rendered[i].alpha && !is_visible_behind(rendered[i], rendered[j]))
        insert_holdout(rendered[i], rendered[j], view_layers[i]->motion);
    }
  }
}

}  // namespace moblur
