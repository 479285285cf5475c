#include "core/layered/edges.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/layered/edges.cpp"
#include <hwy/foreach_target.h>

#include "core/motion/field-inl.h"

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {
namespace {

// The search radius for reference pixels: a pixel filter blends a band up to three pixels wide.
constexpr int kRadius = 2;
constexpr int kSide = 2 * kRadius + 1;
constexpr int kMargin = kBoundsMarginPx;
static_assert(kMargin > kRadius);
constexpr int kStride = 64;
constexpr int kCenter = kSide * kSide / 2;

constexpr float kMinSpeedStepPx = 1.5F;
// Tuned on the plain shots. A step is this many times the gradient beside it.
constexpr float kMinStepInGradients = 5;
// A blend deviates from the adjacent surface by more than this many gradients, plus this fraction
// of the step. Even a trace of a bright spark would remain as a dot.
constexpr float kGradientTolerance = 1.25F;
constexpr float kMinCoverage = 0.004F;
// Per pixel a frame of a reference's velocity perpendicular to the step.
constexpr float kOffLineCost = 1.5F;

// A tile and its margin.
struct PaddedTile {
  float* at(int x, int y) { return &values[(y + kMargin) * kStride + x + kMargin]; }
  const float* at(int x, int y) const { return &values[(y + kMargin) * kStride + x + kMargin]; }
  Floats operator()(int x, int y) const { return load(at(x, y)); }

  std::array<float, std::size_t{kStride} * (kTilePx + 2 * kMargin)> values;
};

// Calls visit(x, y) for vectors that cover the tile and `margin` around it.
template <class Visit>
HWY_INLINE void for_each_vector(int margin, Visit visit) {
  for (int y = -margin; y < kTilePx + margin; ++y) {
    for (int x = -margin; x < kTilePx + margin; x += kLanes) visit(x, y);
  }
}

struct TileData {
  TileData(const MotionField& motion, const Window& tile) {
    // As wide as whole vectors that start anywhere in the margin reach.
    const Window region{tile.x0 - kMargin, tile.y0 - kMargin, tile.x0 + kTilePx + 16,
                        tile.y0 + kTilePx + kMargin};
    if (intersection(region, motion.window()) == region) {
      for_each_vector(kMargin, [&](int x, int y) {
        const Vectors v = load_velocity(motion, tile.x0 + x, tile.y0 + y);
        store(v.x, velocity_x.at(x, y));
        store(v.y, velocity_y.at(x, y));
        store(invert_depth(load_pixels(motion.depth, tile.x0 + x, tile.y0 + y)), key.at(x, y));
      });
      return;
    }
    const auto read = [&](const Plane& plane, PaddedTile& to) {
      read_floats(plane, region, to.values.data(), kStride, Outside::Nearest);
    };
    read(motion.next_x, velocity_x);
    read(motion.next_y, velocity_y);
    // `steps` and `blended` are scratch here.
    read(motion.previous_x, steps);
    read(motion.previous_y, blended);
    read(motion.depth, key);
    for_each_vector(kMargin, [&](int x, int y) {
      store((velocity_x(x, y) - steps(x, y)) * splat(0.5F), velocity_x.at(x, y));
      store((velocity_y(x, y) - blended(x, y)) * splat(0.5F), velocity_y.at(x, y));
      store(invert_depth(key(x, y)), key.at(x, y));
    });
  }

  // Whether the velocity varies too little for the vectors to show an edge.
  bool has_uniform_velocity() const {
    const Vectors first = splat(Vec2{*velocity_x.at(0, 0), *velocity_y.at(0, 0)});
    for (int y = -kMargin; y < kTilePx + kMargin; ++y) {
      Floats max_difference = zeros();
      for (int x = -kMargin; x < kTilePx + kMargin; x += kLanes) {
        max_difference =
            hn::Max(max_difference, hn::IfThenElseZero(mask_lanes_before(x, kTilePx + kMargin),
                                                       l1_norm(get_velocity(x, y) - first)));
      }
      if (any(max_difference > splat(kMinVelocityStepPx / 2))) return false;
    }
    return true;
  }

  Vectors get_velocity(int x, int y) const { return {velocity_x(x, y), velocity_y(x, y)}; }

  PaddedTile velocity_x;
  PaddedTile velocity_y;
  PaddedTile key;      // larger in front: inverse depth, or speed in a tile with no step in depth
  PaddedTile steps;    // 1 beside a step in the key
  PaddedTile blended;  // 1 where the vector is a blend
};

// The best-scoring pixel of each lane's neighborhood so far.
struct ArgMax {
  Floats score;
  Floats index;

  HWY_INLINE Bools update(Floats candidate_score, int candidate) {
    const Bools is_better = candidate_score > score;
    score = hn::Max(score, candidate_score);
    index = hn::IfThenElse(is_better, splat(candidate), index);
    return is_better;
  }
};

// Calls visit(dx, dy, index, distance) for the pixels within kRadius.
template <class Visit>
HWY_INLINE void for_each_offset(Visit visit) {
  constexpr std::array<float, 9> kSquareRoots{0, 1, 1.414F, 0, 2, 2.236F, 0, 0, 2.828F};
  for (int dy = -kRadius; dy <= kRadius; ++dy) {
    for (int dx = -kRadius; dx <= kRadius; ++dx) {
      visit(dx, dy, kCenter + dy * kSide + dx, splat(kSquareRoots[dx * dx + dy * dy]));
    }
  }
}

// For each lane, whether it shows two surfaces, and their references as for_each_offset indexes
// them.
struct EdgeLanes {
  Bools mixed;
  Floats major;
  Floats minor;
  Floats minor_coverage;
};

// The pixels whose vectors may be blends, and the velocity gradient of the surface beside each.
struct BlendCandidates {
  Bools lanes;
  Floats gradient;
};

// A blend lies at a step in velocity, and deviates from the extrapolation of the smoother side.
HWY_INLINE BlendCandidates find_blend_candidates(const TileData& tile_data, int x, int y) {
  const Vectors center = tile_data.get_velocity(x, y);
  BlendCandidates candidates{};
  for (const auto [dx, dy] : {Pixel{1, 0}, Pixel{0, 1}}) {
    const Vectors before = tile_data.get_velocity(x - dx, y - dy);
    const Vectors after = tile_data.get_velocity(x + dx, y + dy);
    const Floats step_size = hn::Max(l1_norm(center - before), l1_norm(center - after));
    if (!any(step_size > splat(kMinVelocityStepPx))) continue;
    const Vectors step_before = before - tile_data.get_velocity(x - 2 * dx, y - 2 * dy);
    const Vectors step_after = after - tile_data.get_velocity(x + 2 * dx, y + 2 * dy);
    const Floats min_gradient = hn::Min(l1_norm(step_before), l1_norm(step_after));
    const Vectors extrapolated =
        select(l1_norm(step_before) == min_gradient, before + step_before, after + step_after);
    const Bools is_off_line =
        hn::And(l1_norm(center - extrapolated) >
                    min_gradient * splat(kGradientTolerance) + step_size * splat(kMinCoverage),
                step_size > min_gradient * splat(kMinStepInGradients) + splat(kMinVelocityStepPx));
    candidates.lanes = hn::Or(candidates.lanes, is_off_line);
    candidates.gradient =
        hn::Max(candidates.gradient, hn::IfThenElseZero(is_off_line, min_gradient));
  }
  return candidates;
}

// The largest velocity difference to any of the 8 neighbors. It is never zero.
HWY_INLINE Vectors find_largest_step(const TileData& tile_data, int x, int y) {
  const Vectors center = tile_data.get_velocity(x, y);
  Vectors largest{splat(1e-6F), zeros()};
  for (int index = 0; index < 9; ++index) {
    const Vectors difference =
        tile_data.get_velocity(x + index % 3 - 1, y + index / 3 - 1) - center;
    largest = select(dot(difference, difference) > dot(largest, largest), difference, largest);
  }
  return largest;
}

// A blend's references are the pixels whose velocities lie farthest in both directions along the
// step. Its position between them gives their coverages.
HWY_INLINE EdgeLanes find_blends(const TileData& tile_data, int x, int y) {
  const BlendCandidates candidates = find_blend_candidates(tile_data, x, y);
  if (!any(candidates.lanes)) return EdgeLanes{};
  const Vectors center = tile_data.get_velocity(x, y);
  const Vectors largest = find_largest_step(tile_data, x, y);
  const Floats step_size = length(largest);
  const Vectors across = largest * (splat(1) / step_size);
  // A reference is penalized for its distance, over which a smooth surface would change too, and
  // for lying off the line of the step, as a third surface would.
  const Floats cost_per_px =
      step_size * splat(kMinCoverage / 2) + candidates.gradient * splat(kGradientTolerance);
  ArgMax high{zeros(), splat(kCenter)};
  ArgMax low{zeros(), splat(kCenter)};
  Floats high_distance = zeros();
  Floats low_distance = zeros();
  for_each_offset([&](int dx, int dy, int index, Floats distance) {
    const Vectors difference = tile_data.get_velocity(x + dx, y + dy) - center;
    const Floats along = dot(difference, across);
    const Floats cost =
        distance * cost_per_px + hn::Abs(cross(difference, across)) * splat(kOffLineCost);
    high_distance = hn::IfThenElse(high.update(along - cost, index), along, high_distance);
    low_distance =
        hn::IfThenElse(low.update(hn::Neg(along) - cost, index), hn::Neg(along), low_distance);
  });
  const Bools nearer_high = high_distance < low_distance;
  return {
      hn::And(candidates.lanes, hn::Min(high_distance, low_distance) > zeros()),
      hn::IfThenElse(nearer_high, high.index, low.index),
      hn::IfThenElse(nearer_high, low.index, high.index),
      hn::Min(high_distance, low_distance) / hn::Max(high_distance + low_distance, splat(1e-9F))};
}

// Marks the pixels on both sides of each step in the key, and returns whether there are any. A
// second difference sees no step in a plane, however steep.
template <class GetTolerance>
HWY_INLINE bool mark_steps(TileData& tile_data, GetTolerance get_tolerance) {
  Bools found = hn::FirstN(kF, 0);
  for_each_vector(kRadius, [&](int x, int y) {
    const Floats center = tile_data.key(x, y);
    Bools step = hn::FirstN(kF, 0);
    for (const auto [dx, dy] : {Pixel{1, 0}, Pixel{0, 1}, Pixel{1, 1}, Pixel{1, -1}}) {
      const Floats before = tile_data.key(x - dx, y - dy);
      const Floats after = tile_data.key(x + dx, y + dy);
      step = hn::Or(step, hn::Abs(before + after - center - center) >
                              get_tolerance(hn::Max(before, after), hn::Min(before, after)));
    }
    step = hn::And(step, mask_lanes_before(x, kTilePx + kRadius));
    store(hn::IfThenElseZero(step, splat(1)), tile_data.steps.at(x, y));
    found = hn::Or(found, step);
  });
  return any(found);
}

// At a step, each side's reference is its nearest pixel that is not at a step. A pixel whose side
// has none is too thin to split.
HWY_INLINE EdgeLanes find_step_edges(const TileData& tile_data, int x, int y) {
  Bools is_at_step = tile_data.steps(x, y) > zeros();
  if (!any(is_at_step)) return EdgeLanes{};
  const Floats center = tile_data.key(x, y);
  Floats front = center;
  Floats back = center;
  for (int index = 0; index < 9; ++index) {
    const int at_x = x + index % 3 - 1;
    const int at_y = y + index / 3 - 1;
    front = hn::Max(front, tile_data.key(at_x, at_y));
    back = hn::Min(back, tile_data.key(at_x, at_y));
    // A blend nearby shows that the renderer blends vectors here, so this pixel would have one too.
    is_at_step = hn::And(is_at_step, tile_data.blended(at_x, at_y) == zeros());
  }
  if (!any(is_at_step)) return EdgeLanes{};

  constexpr float kStepCost = 8;  // more than any distance
  const Bools in_front = center + center > front + back;
  const Floats center_side = hn::IfThenElse(in_front, front, back);
  const Floats per_side =
      splat(1) / hn::IfThenElse(front > back, front + back - center_side - center_side, splat(1));
  ArgMax major{splat(-kStepCost), splat(kCenter)};
  ArgMax minor{splat(-100), splat(kCenter)};
  for_each_offset([&](int dx, int dy, int index, Floats distance) {
    const Floats side =
        (tile_data.key(x + dx, y + dy) - center_side) * per_side;  // 0 on this side, 1 on the other
    const Floats score = hn::Neg(distance) - tile_data.steps(x + dx, y + dy) * splat(kStepCost);
    major.update(score - hn::Abs(side) * splat(2 * kStepCost), index);
    minor.update(score - hn::Abs(side - splat(1)) * splat(2 * kStepCost), index);
  });
  const Bools has_references =
      hn::And(major.index != splat(kCenter), minor.index != splat(kCenter));
  return {hn::And(is_at_step, has_references), major.index, minor.index, splat(-1)};
}

TileEdges find_tile_edges(const MotionField& motion, const Window& tile, DepthTolerance tolerance) {
  TileData tile_data(motion, tile);
  const TileBitmask inside = TileBitmask::from_window({0, 0, tile.width(), tile.height()});
  TileEdges edges;
  std::array<MixedPixel, std::size_t{kTilePx} * kTilePx> by_pixel;
  const auto record = [&](const EdgeLanes& found, int x, int y) {
    const std::uint32_t lanes = to_bits(found.mixed) & inside.rows[y] >> x;
    if (lanes == 0) return;
    edges.mask.rows[y] |= lanes << x;
    std::array<std::array<float, kLanes>, 3> values;
    store(found.major, values[0].data());
    store(found.minor, values[1].data());
    store(found.minor_coverage, values[2].data());
    const auto get_offset = [](float index) {
      return PixelOffset{static_cast<std::int8_t>(static_cast<int>(index) % kSide - kRadius),
                         static_cast<std::int8_t>(static_cast<int>(index) / kSide - kRadius)};
    };
    for (auto bits = lanes; bits != 0; bits &= bits - 1) {
      const int lane = std::countr_zero(bits);
      by_pixel[y * kTilePx + x + lane] = {get_offset(values[0][lane]), get_offset(values[1][lane]),
                                          values[2][lane]};
    }
  };

  const bool is_uniform = tile_data.has_uniform_velocity();
  if (!is_uniform)
    for_each_vector(0, [&](int x, int y) { record(find_blends(tile_data, x, y), x, y); });
  bool has_steps = mark_steps(
      tile_data, [&](Floats a, Floats b) { return compute_depth_tolerance(tolerance, a, b); });
  if (!has_steps && !is_uniform) {
    for_each_vector(kMargin, [&](int x, int y) {
      store(length(tile_data.get_velocity(x, y)), tile_data.key.at(x, y));
    });
    has_steps = mark_steps(tile_data, [](Floats, Floats) { return splat(kMinSpeedStepPx); });
  }
  if (has_steps) {
    tile_data.blended.values.fill(0);
    edges.mask.for_each([&](int x, int y) { *tile_data.blended.at(x, y) = 1; });
    for_each_vector(0, [&](int x, int y) { record(find_step_edges(tile_data, x, y), x, y); });
  }

  edges.pixels.reserve(edges.mask.size());
  edges.mask.for_each([&](int x, int y) { edges.pixels.push_back(by_pixel[y * kTilePx + x]); });
  for (int y = 1; y < kTilePx; ++y) {
    edges.row_starts[y] = edges.row_starts[y - 1] + std::popcount(edges.mask.rows[y - 1]);
  }
  return edges;
}

}  // namespace
}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace moblur {

HWY_EXPORT(find_tile_edges);

TileEdges find_edges(const MotionField& motion, const Window& tile, DepthTolerance tolerance) {
  return HWY_DYNAMIC_DISPATCH(find_tile_edges)(motion, tile, tolerance);
}

}  // namespace moblur
#endif
