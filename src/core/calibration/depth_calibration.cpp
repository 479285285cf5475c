#include "core/calibration/depth_calibration.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include "core/decode/decode.h"
#include "core/decode/encoding.h"
#include "core/image/sampling.h"

namespace moblur {
namespace {

constexpr int kMaxAnalyzedFrames = 4;
constexpr std::int64_t kStatisticsSampleCount = 6'000;

struct VotingRound {
  std::int64_t sample_count;
  int min_vote_ratio;
};
// Tuned on the plain shots, stored without their headers, and on OpenEXR's Beachball.
constexpr std::array kVotingRounds{VotingRound{30'000, 20}, VotingRound{250'000, 3}};

struct DepthStatistics {
  // Of the pixels that are not empty, and 0 if all are.
  float median = 0;
  float max = 0;
};

DepthStatistics compute_depth_statistics(const Plane& depth) {
  std::vector<float> values;
  for_each_grid_pixel(depth.window(), kStatisticsSampleCount, [&](int x, int y) {
    const float value = depth.get(x, y);
    if (!is_empty_depth(value) && !std::isnan(value)) values.push_back(std::abs(value));
  });
  return {select_quantile(values, 0.5), select_quantile(values, 1)};
}

float read_luma(const StoredFrame& frame, Pixel pixel) {
  Color rgba{};
  for (const auto& [lane, channel] : std::views::enumerate(make_rgba_group(frame.beauty)))
    rgba[lane] = sample_or_zero(channel.plane, pixel.x, pixel.y);
  return compute_luma(rgba);
}

// Whether stored depth increases with distance. Where two surfaces move to one position, the one
// that `target` shows there is in front.
std::optional<bool> vote_on_depth_order(const StoredFrame& source, const StoredFrame& target,
                                        const VectorMapping& mapping, VotingRound round) {
  struct Splat {
    float depth = 0;
    float depth_error = 0;  // against the target
    float luma_error = 0;
    bool is_unblended = false;  // a blended vector mismatches even without an occluder
  };
  const auto get_flow = [&](Pixel pixel) {
    const auto decode = [&](int axis) {
      const float stored = sample_or_zero(source.vectors[axis], pixel.x, pixel.y);
      return static_cast<float>((stored - mapping.offset) * mapping.scale[axis]);
    };
    return Vec2{decode(0), decode(1)};
  };
  const auto make_splat = [&](Pixel pixel) {
    const Vec2 flow = get_flow(pixel);
    const Pixel to = pixel + round_to_pixel(flow);
    const float depth = std::abs(sample_or_zero(source.depth, pixel.x, pixel.y));
    float flow_variation = 0;
    for (const Pixel diagonal : std::span(kNeighborOffsets).last(4))
      flow_variation += length(get_flow(pixel + diagonal) - flow);
    return Splat{depth, std::abs(std::abs(target.depth.get(to.x, to.y)) - depth),
                 std::abs(read_luma(target, to) - read_luma(source, pixel)), flow_variation < 4};
  };
  std::array<int, 2> votes{};  // for decreasing, and for increasing
  const auto vote = [&](const Splat& visible, const Splat& occluded) {
    if (occluded.is_unblended && visible.depth_error < 0.5F * occluded.depth_error &&
        visible.luma_error < 0.5F * occluded.luma_error)
      ++votes[visible.depth < occluded.depth ? 1 : 0];
  };
  const int step = get_grid_step(source.vectors[0].window(), round.sample_count);
  const TileGrid cells{target.depth.window(), step, step};
  std::vector<std::optional<Pixel>> first_source_by_cell(cells.count());
  for_each_step(source.vectors[0].window(), step, [&](int x, int y) {
    const Pixel pixel{x, y};
    const Vec2 flow = get_flow(pixel);
    if (!(length(flow) < 1e5F) || is_empty_depth(sample_or_zero(source.depth, x, y))) return;
    const Pixel to = pixel + round_to_pixel(flow);
    if (!contains(cells.window, to)) return;
    std::optional<Pixel>& first = first_source_by_cell[cells.find_tile(to)];
    if (!first) first = pixel;
    if (length(get_flow(*first) - flow) < static_cast<float>(step + 1)) return;
    const std::array splats{make_splat(*first), make_splat(pixel)};
    vote(splats[0], splats[1]);
    vote(splats[1], splats[0]);
  });
  const auto [minority, majority] = std::ranges::minmax(votes);
  if (majority < 5 + round.min_vote_ratio * (1 + minority)) return std::nullopt;
  return votes[1] > votes[0];
}

// The result of the first pair that has one.
std::optional<bool> measure_depth_order(const std::vector<StoredPair>& pairs,
                                        const VectorEncoding& encoding) {
  for (const auto& [source, target] : pairs) {
    const StoredFrame& stored = source.stored;
    if (!stored.depth || !target.stored.depth) continue;
    // Across a cut, occlusions are random.
    const WarpCost cost(source.matching,
                        {stored.vectors[0], stored.vectors[1], encoding.offset, {}, true},
                        target.matching);
    const VectorMapping mapping{get_pixel_scale(encoding, stored.display), encoding.offset};
    if (!cost.is_match(mapping) && !cost.with_depth_cost().is_match(mapping)) continue;
    for (const VotingRound round : kVotingRounds) {
      if (const auto order = vote_on_depth_order(stored, target.stored, mapping, round))
        return order;
    }
  }
  return std::nullopt;
}

bool is_increasing(DepthMeaning meaning) {
  return meaning == DepthMeaning::Z || meaning == DepthMeaning::Distance ||
         meaning == DepthMeaning::Device;
}

// Meanings with the same order differ in the distribution of their values.
DepthMeaning select_meaning(bool is_increasing, DepthMeaning preset,
                            const DepthStatistics& statistics, bool has_camera) {
  const auto is_near_one = [&](float min_median) {
    return statistics.max <= 1 && statistics.median > min_median;
  };
  if (!is_increasing) {
    return preset != DepthMeaning::Inverse && is_near_one(0.5F) ? DepthMeaning::Reversed
                                                                : DepthMeaning::Inverse;
  }
  if (is_near_one(has_camera ? 0.5F : 0.9F)) return DepthMeaning::Device;
  return preset == DepthMeaning::Distance ? preset : DepthMeaning::Z;
}

}  // namespace

void calibrate_depth(const DepthPreset& preset, FootageCache& frames, Calibration& result) {
  const VectorEncoding& vectors = result.convention.vectors;
  const bool has_vectors =
      result.vectors.basis != Basis::Absent && result.vectors.basis != Basis::Assumed;
  DepthStatistics statistics;
  bool has_camera = false;
  std::optional<bool> measured;
  for (const int frame : frames.list_sample_frames() | std::views::take(kMaxAnalyzedFrames)) {
    for (const auto& [stored, matching] : frames.load(frame)) {
      has_camera = has_camera || stored.camera;
      if (stored.depth && statistics.max == 0) statistics = compute_depth_statistics(stored.depth);
    }
    const Side side = get_target_side(vectors.direction);
    if (has_vectors) measured = measure_depth_order(frames.load_pairs(frame, side), vectors);
    if (measured || (!has_vectors && statistics.max > 0)) break;
  }
  // Depth that was remapped to decrease with distance seldom exceeds 1.
  const bool expected = is_increasing(preset.meaning) || statistics.median > 1;
  const DepthMeaning meaning = result.convention.depth.meaning =
      select_meaning(measured.value_or(expected), preset.meaning, statistics, has_camera);
  const std::string source = measured
                                 ? "measured from occlusions in neighboring frames"
                                 : "assumed from the " + preset.name + " preset and the values";
  result.depth = {measured ? Basis::Measured : Basis::Assumed,
                  fmt::format("larger depth is {}, as {}. To pin this: --depth-meaning {}",
                              is_increasing(meaning) ? "farther" : "nearer", source,
                              get_name(meaning, kDepthNames))};
}

}  // namespace moblur
