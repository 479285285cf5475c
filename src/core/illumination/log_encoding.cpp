#include "core/illumination/log_encoding.h"

namespace moblur {
namespace {

constexpr float kDefaultOffset = 0.15F;
constexpr float kDefaultSlope = kReferenceRadiance / (kReferenceRadiance + kDefaultOffset);
constexpr float kPriorWeight = 2;
// The regression's slope is about the first on the shots with reflections, and over the second on
// those with shadows. Between the two, the offset falls from its maximum by this many stops.
constexpr float kAdditiveSlope = 0.45F;
constexpr float kMultiplicativeSlope = 0.85F;
constexpr float kMaxOffset = 1.5F;
constexpr float kOffsetRangeStops = 6.3F;
constexpr float kAlphaOffset = 2;  // nearly linear

// The sum and the difference of the radiance at a position and one pixel to its right.
struct Edge {
  Edge(const ProxyFrame& frame, Vec2 position) {
    const float left = sum_rgb(frame.color.sample_linear(position) * frame.gain);
    const float right = sum_rgb(frame.color.sample_linear(position + Vec2{1, 0}) * frame.gain);
    sum = right + left;
    difference = right - left;
  }
  bool is_significant() const { return std::abs(difference) > 0.02F * sum; }

  float sum = 0;
  float difference = 0;
};

// The terms xy and xx of a regression of an edge's relative change in contrast, y, on that in
// radiance, x, between the current frame and its neighbors.
Color compute_regression_terms(const ProxyTriplet& frames, int x, int y) {
  const ProxyFrame& frame = frames.current;
  Color terms{};
  const Edge edge(frame, to_vec2(x, y));
  if (frame.connectivity(x, y) != kHasGradient || !edge.is_significant()) return terms;
  for (const Side side : kSides) {
    if (!frames.neighbors[side] || !frame.is_visible_in(*frames.neighbors[side], side, x, y))
      continue;
    const Edge other(*frames.neighbors[side], to_vec2(x, y) + frame.vectors[side](x, y));
    if (edge.difference * other.difference <= 0 || !other.is_significant()) continue;
    const float radiance = (edge.sum - other.sum) / (edge.sum + other.sum);
    const float contrast =
        (edge.difference - other.difference) / (edge.difference + other.difference);
    // Far from both models, another edge is superimposed.
    const float outlier = linear_step(std::abs(contrast - radiance / 2), std::abs(radiance),
                                      1.5F * std::abs(radiance) + 0.01F);
    terms += Color{radiance * contrast, radiance * radiance} * (1 - outlier);
  }
  return terms;
}

}  // namespace

LogEncoding fit_log_encoding(const ProxyTriplet& frames, const TileMask& mask) {
  const Color sums = mask.compute_sum(
      [&](int x, int y) { return y % 2 == 0 ? compute_regression_terms(frames, x, y) : Color{}; });
  const float slope = (sums[0] + kPriorWeight * kDefaultSlope) / (sums[1] + kPriorWeight);
  const float stops = -kOffsetRangeStops * linear_step(slope, kAdditiveSlope, kMultiplicativeSlope);
  const float offset = kMaxOffset * (1 + exp2m1(broadcast(stops))[0]);
  return {Color{offset, offset, offset, kAlphaOffset},
          (kReferenceRadiance + kDefaultOffset) / (kReferenceRadiance + offset)};
}

}  // namespace moblur
