#include "core/analysis/frame_pair.h"

#include "core/analysis/gain_estimator.h"

namespace moblur {
namespace {

// Cut detection was tuned on the plain and lit shots.
constexpr double kProbeCount = 4000;
constexpr int kMinProbeCount = 24;
// It is loose, because a missing vector is only approximated by mirroring.
constexpr ConsistencyTolerance kCutTolerance{2, 0.3F};
// Within a shot, at least 60% of all probes are consistent, and 30% of the moving ones.
constexpr double kMinConsistentFraction = 0.2;
constexpr double kMinMovingConsistentFraction = 0.05;
// Images with less contrast look alike whatever they show.
constexpr double kMinContrast = 0.025;
// Neighbors reach 0.94, or 0.39 across a flash. Frames of different shots reach 0.12.
constexpr double kMinSimilarity = 0.25;

// Shifts the values to zero mean and scales them to unit mean deviation, which it returns.
double standardize(std::vector<float>& values) {
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  double deviation = 0;
  for (const float value : values) mean += value / count;
  for (const float value : values) deviation += std::abs(value - mean) / count;
  for (float& value : values) value = static_cast<float>((value - mean) / (deviation + 1e-6));
  return deviation;
}

// 1 for equal sequences, and about 0 for ones that match no better than they do when rotated.
double compute_similarity(const std::vector<float>& a, const std::vector<float>& b) {
  const auto compute_distance = [&](std::size_t rotation) {
    double total = 0;
    for (std::size_t i = 0; i < a.size(); ++i)
      total += std::abs(a[i] - b[(i + rotation) % a.size()]);
    return total;
  };
  const double unrelated =
      (compute_distance(a.size() * 3 / 8) + compute_distance(a.size() / 5)) / 2;
  return 1 - std::pow(compute_distance(0) / (unrelated + 1e-9), 2);
}

struct ConsistencyCount {
  int tested = 0;
  int consistent = 0;

  void add(bool is_consistent) {
    ++tested;
    consistent += static_cast<int>(is_consistent);
  }
  bool is_below(double fraction) const {
    return tested >= kMinProbeCount && consistent < fraction * tested;
  }
};

// None if too few vectors are consistent.
std::optional<std::vector<Correspondence>> find_correspondences(const FramePair& pair) {
  const Window& window = pair.source().window();
  ConsistencyCount all;
  ConsistencyCount moving;
  std::vector<Correspondence> correspondences;
  // An odd step keeps the grid out of phase with most patterns.
  const int step =
      static_cast<int>(std::sqrt(static_cast<double>(window.area()) / kProbeCount)) | 1;
  for_each_step(window, step, [&](int x, int y) {
    const Pixel target = pair.warp({x, y});
    if (!contains(pair.target().window(), target)) return;
    const float depth = get_depth(pair.source().motion, {x, y});
    const float target_depth = get_depth(pair.target().motion, target);
    if (std::isinf(depth) && std::isinf(target_depth)) return;
    const bool is_match =
        pair.is_consistent_at({x, y}, kCutTolerance) && is_depth_similar(depth, target_depth, 1);
    all.add(is_match);
    if (length(pair.get_vector({x, y})) > 3) moving.add(is_match);
    if (is_match) correspondences.push_back({{x, y}, target});
  });
  if (all.is_below(kMinConsistentFraction) || moving.is_below(kMinMovingConsistentFraction))
    return std::nullopt;
  return correspondences;
}

std::optional<GlobalAlignment> align_frames(const FramePair& pair) {
  const auto correspondences = find_correspondences(pair);
  if (!correspondences || !is_same_image(pair.source(), pair.target(), *correspondences))
    return std::nullopt;
  std::array<GainEstimator, 3> gains;
  std::vector<float> depth_offsets;
  for (const auto [source, target] : *correspondences) {
    depth_offsets.push_back(get_depth(pair.source().motion, source) -
                            get_depth(pair.target().motion, target));
    const Color source_color = sample_color(pair.source().rgba, source);
    const Color target_color = sample_color(pair.target().rgba, target);
    for (int c = 0; c < 3; ++c) gains[c].add(source_color[c], target_color[c]);
  }
  GlobalAlignment alignment;
  for (int c = 0; c < 3; ++c) alignment.gain[c] = gains[c].estimate(kMinProbeCount);
  if (depth_offsets.size() >= kMinProbeCount)
    alignment.depth_offset = select_quantile(depth_offsets, 0.5);
  return alignment;
}

// Whether the bounds alone prove that all vectors of a tile end inside `other` and are consistent.
bool is_tile_consistent(const TileBounds& bounds, int index, Side side, const TileBounds& other) {
  const VectorBounds& forward = bounds.tiles[index].vectors[side];
  const Window warped = forward.displace(bounds.grid.tile(index));
  if (intersection(warped, other.grid.window) != warped) return false;
  const Vec2 shortest{std::clamp(0.0F, forward.min.x, forward.max.x),
                      std::clamp(0.0F, forward.min.y, forward.max.y)};
  constexpr ConsistencyTolerance kTolerance;
  const float max_error_px = kTolerance.absolute_px + kTolerance.relative * l1_norm(shortest);
  bool result = true;
  other.grid.for_each_touching(warped, [&](int tile) {
    const VectorBounds& backward = other.tiles[tile].vectors[opposite(side)];
    const Vec2 min = forward.min + backward.min;
    const Vec2 max = forward.max + backward.max;
    result = result && std::max(-min.x, max.x) + std::max(-min.y, max.y) < max_error_px;
  });
  return result;
}

// A bit for each of `count` pixels of `target`, from `start` on. All but the gather is vectorized.
std::uint32_t find_occluded_bits(const FlowView source, const FlowView target, float depth_offset,
                                 Pixel start, int count) {
  // A thin object's blended vectors are inconsistent too, and it must not be drawn twice. So at
  // about the same depth, only an entirely different motion occludes.
  constexpr ConsistencyTolerance kSameObject{0, 0.7F};
  constexpr float kMaxCoplanarDepthRatio = 1.02F;
  const auto get_forward = [&](int i) { return target.get_displacement(start + Pixel{i, 0}); };
  std::array<Pixel, kTilePx> warped;
  std::array<Vec2, kTilePx> backward;
  for (int i = 0; i < count; ++i) warped[i] = start + Pixel{i, 0} + round_to_pixel(get_forward(i));
  for (int i = 0; i < count; ++i)
    backward[i] =
        contains(source.window, warped[i]) ? source.get_displacement(warped[i]) : Vec2{NAN, NAN};
  int consistent_count = 0;
  for (int i = 0; i < count; ++i)
    consistent_count += is_consistent(get_forward(i), backward[i]) ? 1 : 0;
  std::uint32_t bits = 0;
  for (int i = 0; i < count && consistent_count < count; ++i) {
    if (is_consistent(get_forward(i), backward[i])) continue;
    const float max_depth =
        (target.get_depth(start + Pixel{i, 0}) + depth_offset) *
        (is_consistent(get_forward(i), backward[i], kSameObject) ? kMaxOccluderDepthRatio
                                                                 : kMaxCoplanarDepthRatio);
    if (std::isnan(backward[i].x) || source.get_depth(warped[i]) < max_depth) bits |= 1U << i;
  }
  return bits;
}

}  // namespace

bool is_same_image(const AnalyzedFrame& source, const AnalyzedFrame& target,
                   std::span<const Correspondence> correspondences) {
  if (correspondences.size() < kMinProbeCount) return true;
  // Compressed to 0..1, so that a few highlights do not dominate.
  const auto get_value = [](const AnalyzedFrame& frame, Pixel pixel) {
    const float luma = frame.get_luma(clamp_to_window(pixel, frame.window()));
    return luma / std::sqrt(1 + luma * luma);
  };
  std::vector<float> source_values;
  std::vector<float> shifted_values;
  std::vector<float> target_values;
  for (const Correspondence& match : correspondences) {
    source_values.push_back(get_value(source, match.source));
    shifted_values.push_back(get_value(source, match.source - Pixel{1, 0}));
    target_values.push_back(get_value(target, match.target));
  }
  standardize(shifted_values);
  if (std::max(standardize(source_values), standardize(target_values)) < kMinContrast) return true;
  // An image that is mostly noise is unlike its neighbor, but also unlike itself one pixel away.
  const double self_similarity = compute_similarity(source_values, shifted_values);
  return self_similarity < kMinSimilarity ||
         compute_similarity(source_values, target_values) >= kMinSimilarity * self_similarity;
}

bool FramePair::is_consistent_at(Pixel pixel, ConsistencyTolerance tolerance) const {
  const Pixel target = warp(pixel);
  return contains(target_.window(), target) &&
         is_consistent(get_vector(pixel),
                       moblur::get_vector(target_.motion, opposite(side_), target), tolerance);
}

const WarpCost& FramePair::get_warp_cost() const {
  const auto [xs, ys] = get_vector_planes(source_.motion, side_);
  if (!warp_cost_) {
    warp_cost_.emplace(MatchingImage{source_.proxy.luma, source_.motion.depth},
                       WarpCost::Vectors{*xs, *ys},
                       MatchingImage{target_.proxy.luma, target_.motion.depth});
  }
  return *warp_cost_;
}

const std::optional<GlobalAlignment>& FramePair::get_alignment() const {
  if (!alignment_) alignment_.emplace(align_frames(*this));
  return *alignment_;
}

std::vector<TileBitmask> FramePair::compute_occlusion_mask() const {
  const FlowView source(source_.motion, side_);
  const FlowView target(target_.motion, opposite(side_));
  const float depth_offset = get_alignment()->depth_offset;
  const TileGrid& grid = target_.bounds->grid;
  std::vector<TileBitmask> masks(grid.count());
  // Row by row across tiles, which reads memory in order.
  parallel_for(grid.rows(), [&](int row) {
    std::vector<std::pair<Window, TileBitmask*>> tiles;
    for (int index = row * grid.columns(); index < (row + 1) * grid.columns(); ++index) {
      if (!is_tile_consistent(*target_.bounds, index, opposite(side_), *source_.bounds))
        tiles.emplace_back(grid.tile(index), &masks[index]);
    }
    for (int y = 0; y < grid.tile(row * grid.columns()).height(); ++y) {
      for (const auto& [tile, mask] : tiles)
        mask->rows[y] =
            find_occluded_bits(source, target, depth_offset, {tile.x0, tile.y0 + y}, tile.width());
    }
  });
  return masks;
}

}  // namespace moblur
