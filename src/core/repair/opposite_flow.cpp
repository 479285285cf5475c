// The unknown is each pixel's acceleration: the sum of its two vectors. Each step below resolves
// what the earlier ones left. They were tuned on the reference shots with one vector.

#include "core/repair/steps.h"

#include <algorithm>
#include <cmath>

#include "core/image/sampling.h"
#include "core/motion/flow_inversion.h"
#include "core/repair/unidirectional_flow.h"

namespace moblur {
namespace {

using Flow = UnidirectionalFlow;
using Acceleration = std::optional<Vec2>;

// Renderers leave rounding errors far below this on static objects.
constexpr float kMaxStaticPx = 0.01F;
// A block is interpolated from its corners if that is right to within this.
constexpr float kMaxInterpolationErrorPx = 0.15F;
constexpr int kMinBlockPx = 4;
// Within such a block, a pixel reuses the estimate of one whose vector is this close to its own.
constexpr float kMaxReusePx = 0.8F;
// How far a pixel looks for resolved ones.
constexpr int kSearchRadiusPx = 3;
constexpr std::array<Pixel, 5> kCross{{{0, 0}, {1, 0}, {0, 1}, {-1, 0}, {0, -1}}};

bool is_static(Vec2 vector) { return squared_length(vector) < kMaxStaticPx * kMaxStaticPx; }

// Whether one surface could make these two steps in a row.
bool is_plausible_sequence(Vec2 step, Vec2 next) {
  return length(step - next) <= 0.3F + 0.9F * std::max(length(step), length(next));
}

// The acceleration, if pixel `from` of `earlier` and pixel `to` of `later` could be one point.
Acceleration match_pixels(const Flow& earlier, Pixel from, const Flow& later, Pixel to) {
  if (!contains(later.window, to)) return std::nullopt;
  const Vec2 step = earlier.get_displacement(from);
  const Vec2 next = later.get_displacement(to);
  const bool is_match = !is_static(step) && is_plausible_sequence(step, next) &&
                        is_depth_similar(earlier.get_depth(from), later.get_depth(to), 0.3F) &&
                        earlier.is_unblended(from) && later.is_unblended(to);
  return is_match ? Acceleration(next - step) : std::nullopt;
}

// The first of match(pixel + offset) over kCross that has a value.
template <class Match>
Acceleration search_cross(Pixel pixel, Match match) {
  for (const Pixel offset : kCross) {
    if (const Acceleration found = match(pixel + offset)) return found;
  }
  return std::nullopt;
}

// Newton's method on the flow of `predecessor`. The frame's own flow gives the start and the
// Jacobian, and both are exact for a steady rotation.
[[gnu::flatten]] Acceleration solve_acceleration(const Flow& flow, const Flow& predecessor,
                                                 Pixel pixel) {
  const Vec2 known = flow.get_displacement(pixel);
  if (is_static(known)) return Vec2();
  const std::optional<Matrix2> inverse = flow.compute_inverse_jacobian(pixel);
  if (!inverse) return std::nullopt;
  const Vec2 initial = -(*inverse * known);
  Vec2 back = initial;
  for (int iteration = 0; iteration < 5; ++iteration) {
    const std::optional<Vec2> step = predecessor.interpolate(to_vec2(pixel) + back);
    if (!step || !is_plausible_sequence(*step, known)) break;
    const Vec2 error = back + *step;
    back = back - *inverse * error;
    if (squared_length(error) >= 0.05F + flow.noise_variance) continue;
    // The surface at the border may be another one, so extrapolation must agree with a steady flow.
    const bool is_inside = contains(predecessor.window, pixel + round_to_pixel(back));
    if (!is_inside && length(back - initial) > 0.1F + 3 * length(initial + known)) break;
    return back + known;
  }
  return std::nullopt;
}

// Tests on a sparse grid whether the vectors of `predecessor` lead here, and some along a curve.
bool has_curved_paths(const Flow& flow, const Flow& predecessor) {
  std::vector<Pixel> probes;
  for_each_grid_pixel(predecessor.window, 40'000, [&](int x, int y) {
    if (length(predecessor.get_displacement({x, y})) >= 0.1F) probes.push_back({x, y});
  });
  subsample(probes, 3000);
  int matched_count = 0;
  int curved_votes = 0;
  for (const Pixel from : probes) {
    search_cross(from + round_to_pixel(predecessor.get_displacement(from)), [&](Pixel to) {
      const Acceleration estimate_at_pixel = match_pixels(predecessor, from, flow, to);
      if (!estimate_at_pixel) return estimate_at_pixel;
      ++matched_count;
      // An occluded point may match another surface, so a rough match has less weight.
      const Acceleration exact = solve_acceleration(flow, predecessor, to);
      if (squared_length(exact.value_or(*estimate_at_pixel)) > 0.05F + 4 * flow.noise_variance)
        curved_votes += exact ? 6 : 1;
      return estimate_at_pixel;
    });
  }
  const auto unblended_count =
      std::ranges::count_if(probes, [&](Pixel p) { return predecessor.is_unblended(p); });
  return 10 * matched_count >= unblended_count && 33 * curved_votes > matched_count;
}

// Interpolates get_value(pixel) between the corner pixels of a block.
class BilinearField {
 public:
  template <class GetValue>
  BilinearField(const Window& block, GetValue get_value)
      : corner_{block.x0, block.y0}, first_(get_value(corner_)) {
    const float per_column = 1 / static_cast<float>(std::max(block.width() - 1, 1));
    const float per_row = 1 / static_cast<float>(std::max(block.height() - 1, 1));
    const Vec2 below = get_value({block.x0, block.y1 - 1});
    per_x_ = (get_value({block.x1 - 1, block.y0}) - first_) * per_column;
    per_y_ = (below - first_) * per_row;
    per_xy_ = ((get_value({block.x1 - 1, block.y1 - 1}) - below) * per_column - per_x_) * per_row;
  }

  Vec2 evaluate(Pixel pixel) const {
    const Vec2 offset = to_vec2(pixel - corner_);
    return first_ + per_y_ * offset.y + (per_x_ + per_xy_ * offset.y) * offset.x;
  }
  bool is_close(Pixel pixel, Vec2 value) const {
    return squared_length(value - evaluate(pixel)) <
           kMaxInterpolationErrorPx * kMaxInterpolationErrorPx;
  }

 private:
  Pixel corner_;
  Vec2 first_;
  Vec2 per_x_;
  Vec2 per_y_;
  Vec2 per_xy_;
};

// Wraps estimate(pixel) so that it is called about once for each surface of a small block. The
// other pixels' accelerations differ from that estimate as they would in a constant flow.
template <class Estimate>
auto reuse_estimates(const Flow& flow, Estimate estimate) {
  return [&flow, estimate, last = std::optional<Pixel>(), value = Acceleration(),
          inverse = kIdentity2](Pixel pixel) mutable {
    if (last && contains(get_neighborhood(*last, kMinBlockPx - 1), pixel)) {
      const Vec2 difference = flow.get_displacement(pixel) - flow.get_displacement(*last);
      if (squared_length(difference) < kMaxReusePx * kMaxReusePx)
        return value ? Acceleration(*value + difference - inverse * difference) : value;
    }
    last = pixel;
    value = estimate(pixel);
    if (value) inverse = flow.compute_inverse_jacobian(pixel).value_or(kIdentity2);
    return value;
  };
}

// The accelerations that are known so far, and by tile the pixels that have none.
class AccelerationField {
 public:
  AccelerationField(const Flow& flow, const Flow& predecessor)
      : flow_(flow), predecessor_(predecessor) {
    parallel_for(grid_.count(),
                 [&](int tile) { solve_block(grid_.tile(tile), unresolved_[tile]); });
  }

  Acceleration get(Pixel pixel) const {
    if (!contains(flow_.window, pixel)) return std::nullopt;
    const Vec2 value = values_[pixel - origin_];
    return std::isnan(value.x) ? std::nullopt : Acceleration(value);
  }

  // Finds what is too thin, or too far from a steady flow, for Newton's method.
  void resolve_by_splatting(const TileBounds& bounds, Side side) {
    const auto resolve_tile = [&](int tile, const InverseFlow<Flow>& inverse) {
      std::erase_if(unresolved_[tile], [&, window = grid_.tile(tile)](Pixel pixel) {
        return set(pixel, search_cross(pixel, [&](Pixel target) {
                     const auto source = inverse.find_source(clamp_to_window(target, window));
                     return source ? match_pixels(predecessor_, *source, flow_, pixel)
                                   : std::nullopt;
                   }));
      });
    };
    invert_flow(
        predecessor_, [&](int tile) { return bounds.tiles[tile].vectors[side]; }, grid_,
        [&](int tile) { return !unresolved_[tile].empty(); }, resolve_tile);
  }

  // Sets the pixels for which estimate(pixel) has a value. No call sees the result of another.
  template <class Estimate>
  void resolve(Estimate estimate) {
    const auto estimates = parallel_map(grid_.count(), [&](int tile) {
      std::vector<Acceleration> values(unresolved_[tile].size());
      std::ranges::transform(unresolved_[tile], values.begin(), reuse_estimates(flow_, estimate));
      return values;
    });
    parallel_for(grid_.count(), [&](int tile) {
      auto next = estimates[tile].begin();
      std::erase_if(unresolved_[tile], [&](Pixel pixel) { return set(pixel, *next++); });
    });
  }

 private:
  bool set(Pixel pixel, Acceleration value) {
    values_[pixel - origin_] = value.value_or(Vec2{NAN, NAN});
    return value.has_value();
  }

  bool is_smooth(const Window& block) const {
    const BilinearField field(block, [&](Pixel pixel) { return flow_.get_displacement(pixel); });
    int outlier_count = 0;
    for (int y = block.y0; y < block.y1 && outlier_count == 0; ++y) {
      for (int x = block.x0; x < block.x1; ++x)
        outlier_count += field.is_close({x, y}, flow_.get_displacement({x, y})) ? 0 : 1;
    }
    return outlier_count == 0;
  }

  // Subdivides the block until its corners determine the rest.
  void solve_block(const Window& block, std::vector<Pixel>& unresolved) {
    const auto solve = [&](Pixel pixel) {
      return solve_acceleration(flow_, predecessor_, pixel).value_or(Vec2{NAN, NAN});
    };
    if (is_smooth(block)) {
      const BilinearField field(block, solve);
      const Pixel center{block.x0 + block.width() / 2, block.y0 + block.height() / 2};
      if (field.is_close(center, solve(center)))
        return for_each_pixel(
            block, [&](int x, int y) { values_[Pixel{x, y} - origin_] = field.evaluate({x, y}); });
    }
    if (const int side = std::max(block.width(), block.height()); side > kMinBlockPx) {
      const TileGrid parts{block, (side + 1) / 2, (side + 1) / 2};
      for (int part = 0; part < parts.count(); ++part) solve_block(parts.tile(part), unresolved);
      return;
    }
    auto solve_or_reuse = reuse_estimates(
        flow_, [&](Pixel pixel) { return solve_acceleration(flow_, predecessor_, pixel); });
    for_each_pixel(block, [&](int x, int y) {
      if (!set({x, y}, solve_or_reuse({x, y}))) unresolved.push_back({x, y});
    });
  }

  const Flow& flow_;
  const Flow& predecessor_;
  Pixel origin_{flow_.window.x0, flow_.window.y0};
  TileGrid grid_{flow_.window};
  Image<Vec2> values_{flow_.window};
  std::vector<std::vector<Pixel>> unresolved_ = std::vector<std::vector<Pixel>>(grid_.count());
};

// A pixel that is occluded in the predecessor accelerates as it does one frame later, unless a
// resolved pixel of its surface is near.
Acceleration estimate_from_successor(const Flow& flow, const Flow& successor,
                                     const AccelerationField& field, Pixel pixel) {
  const Vec2 known = flow.get_displacement(pixel);
  if (!flow.is_unblended(pixel) || std::ranges::any_of(kNeighborOffsets, [&](Pixel offset) {
        const Pixel other = pixel + offset * kSearchRadiusPx;
        return field.get(other) &&
               length(flow.get_displacement(other) - known) < 2 * kMaxSurfaceStepPx;
      }))
    return std::nullopt;
  const Acceleration later = search_cross(pixel + round_to_pixel(known), [&](Pixel target) {
    return match_pixels(flow, pixel, successor, target);
  });
  // By then it has rotated with the surface, which can be undone for a rotation in the image plane.
  const std::optional<Matrix2> inverse = flow.compute_inverse_jacobian(pixel);
  const bool is_rotation =
      inverse && length(inverse->per_x - Vec2{inverse->per_y.y, -inverse->per_y.x}) < 0.02F;
  return later && is_rotation ? *inverse * *later : later;
}

// The acceleration of the resolved neighbor that most likely lies on the same surface.
Acceleration copy_from_surface(const Flow& flow, const AccelerationField& field, Pixel pixel) {
  Acceleration best;
  float min_difference = 2 * kMaxSurfaceStepPx;
  for (const Pixel offset : kNeighborOffsets) {
    const Acceleration value = field.get(pixel + offset);
    if (!value) continue;
    const float difference =
        length(flow.get_displacement(pixel + offset) - flow.get_displacement(pixel));
    if (difference < min_difference) std::tie(min_difference, best) = std::pair(difference, value);
  }
  return best;
}

// At a silhouette, the accelerations of the two surfaces, blended as their vectors are.
Acceleration blend_neighbors(const Flow& flow, const AccelerationField& field, Pixel pixel) {
  // The resolved neighbors' differences in flow, and their accelerations.
  std::array<std::pair<Vec2, Vec2>, kNeighborOffsets.size() * kSearchRadiusPx> buffer;
  std::size_t count = 0;
  for (int distance = 1; distance <= kSearchRadiusPx; ++distance) {
    for (const Pixel offset : kNeighborOffsets) {
      const Pixel other = pixel + offset * distance;
      if (const Acceleration value = field.get(other))
        buffer[count++] = {flow.get_displacement(other) - flow.get_displacement(pixel), *value};
    }
  }
  if (count == 0) return Vec2();
  const auto find_min = [&](auto get_score) {
    return std::ranges::min(std::span(buffer).first(count), {},
                            [&](const auto& neighbor) { return get_score(neighbor.first); });
  };
  const auto [near, near_value] =
      find_min([](Vec2 difference) { return squared_length(difference); });
  const auto [far, far_value] = find_min([&](Vec2 difference) { return dot(difference, near); });
  if (dot(far, near) >= 0) return near_value;
  return near_value + (far_value - near_value) * (length(near) / (length(near) + length(far)));
}

}  // namespace

std::optional<MotionField> estimate_opposite_flow(const MotionField& field,
                                                  const AnalyzedFrame& predecessor,
                                                  const MotionField* successor) {
  const Side side = field.has_next ? Side::Next : Side::Previous;
  const Flow flow(field, side);
  const Flow predecessor_flow(predecessor.motion, side);
  if (!has_curved_paths(flow, predecessor_flow)) return std::nullopt;
  AccelerationField accelerations(flow, predecessor_flow);
  accelerations.resolve_by_splatting(*predecessor.bounds, side);
  if (successor != nullptr) {
    accelerations.resolve([&, successor_flow = Flow(*successor, side)](Pixel pixel) {
      return estimate_from_successor(flow, successor_flow, accelerations, pixel);
    });
  }
  for (int step = 0; step < kSearchRadiusPx; ++step)
    accelerations.resolve(
        [&](Pixel pixel) { return copy_from_surface(flow, accelerations, pixel); });
  accelerations.resolve([&](Pixel pixel) { return blend_neighbors(flow, accelerations, pixel); });
  MotionField result = replace_vectors(field, opposite(side), [&](Pixel pixel) {
    const Vec2 known = flow.get_displacement(pixel);
    return is_static(known) ? -known : *accelerations.get(pixel) - known;
  });
  result.has_previous = result.has_next = true;
  return result;
}

MotionField invert_neighbor_flow(const MotionField& field, Side side,
                                 const AnalyzedFrame& neighbor) {
  const Flow flow(neighbor.motion, opposite(side));
  const TileGrid grid{field.window()};
  const Pixel origin{grid.window.x0, grid.window.y0};
  Image<std::optional<Vec2>> vectors(grid.window, std::nullopt);
  const auto resolve_tile = [&](int tile, const InverseFlow<Flow>& inverse) {
    for_each_pixel(grid.tile(tile), [&](int x, int y) {
      const std::optional<Pixel> source = inverse.find_source({x, y});
      if (source && is_depth_similar(flow.get_depth(*source), get_depth(field, {x, y}), 0.2F))
        vectors[Pixel{x, y} - origin] = -flow.get_displacement(*source);
    });
  };
  invert_flow(
      flow, [&](int tile) { return neighbor.bounds->tiles[tile].vectors[opposite(side)]; }, grid,
      [](int) { return true; }, resolve_tile);
  // Vectors propagate within surfaces into what the neighbor does not show, in alternating sweeps.
  const Pixel last{vectors.width() - 1, vectors.height() - 1};
  for (const int step : {1, -1, 1}) {
    for_each_pixel(vectors.window(), [&](int x, int y) {
      const Pixel pixel = step > 0 ? Pixel{x, y} : last - Pixel{x, y};
      for (const Pixel other : {pixel - Pixel{step, 0}, pixel - Pixel{0, step}}) {
        if (!vectors[pixel] && contains(vectors.window(), other) &&
            is_depth_similar(get_depth(field, origin + pixel), get_depth(field, origin + other),
                             DepthTolerance::kRelative))
          vectors[pixel] = vectors[other];
      }
    });
  }
  return replace_vectors(field, side,
                         [&](Pixel pixel) { return vectors[pixel - origin].value_or(Vec2()); });
}

}  // namespace moblur
