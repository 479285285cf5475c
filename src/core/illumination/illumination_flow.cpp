#include "core/illumination/illumination_flow.h"

#include <cstring>

#include "core/illumination/block_matching.h"

namespace moblur {
namespace {

// The gain that brings the image to kReferenceRadiance, by a power mean that ignores black pixels.
Color estimate_exposure_gain(const ProxyFrame& frame) {
  constexpr int kStepPx = 5;
  const auto average_fourth_root = [&](float max_root) {
    float sum = 0.1F;
    float count = 0.1F;
    for_each_step(frame.window(), kStepPx, [&](int x, int y) {
      const float gray = sum_rgb(frame.color(x, y)) / 3;
      sum += std::min(std::sqrt(std::sqrt(gray)), max_root);
      count += linear_step(gray, 0, 1e-5F);
    });
    return sum / count;
  };
  // Highlights count for at most 16 times the mean.
  const float mean = average_fourth_root(2 * average_fourth_root(INFINITY));
  const float gain = kReferenceRadiance / (mean * mean * mean * mean);
  return Color{gain, gain, gain, 1};
}

}  // namespace

FlowSample IlluminationFlow::sample(Pixel pixel) const {
  const FlowSample proxy = sample_flow(flow, pyramid.transform.to_proxy(to_vec2(pixel)));
  FlowSample scaled = proxy * static_cast<float>(pyramid.transform.factor);
  scaled.confidence = proxy.confidence;
  return scaled;
}

std::optional<IlluminationFlow> estimate_illumination_flow(
    const ProxyPyramid& frame, const Sides<std::optional<NeighborProxy>>& neighbors,
    const BlurSettings& settings) {
  // Copies of one frame are no evidence that its illumination is static.
  if (std::ranges::all_of(kSides, [&](Side side) {
        return !neighbors[side] ||
               std::memcmp(frame.half.color.data(), neighbors[side]->pyramid.half.color.data(),
                           frame.half.window().area() * sizeof(Color)) == 0;
      }))
    return std::nullopt;
  IlluminationFlow result{frame, {frame.full}, {frame.half}};
  const Color gain = result.half.current.gain = result.full.current.gain =
      estimate_exposure_gain(frame.half);
  for (const Side side : kSides) {
    if (!neighbors[side]) continue;
    const Color neighbor_gain =
        gain * clamp(neighbors[side]->gain, broadcast(1e-3F), broadcast(1e3F));
    result.full.neighbors[side].emplace(neighbors[side]->pyramid.full).gain = neighbor_gain;
    result.half.neighbors[side].emplace(neighbors[side]->pyramid.half).gain = neighbor_gain;
  }
  result.flow = densify_flow(estimate_block_flow(result.half), frame,
                             {neighbors.previous.has_value(), neighbors.next.has_value()},
                             get_proxy_interval(settings, frame.transform));
  return result.flow ? std::optional(result) : std::nullopt;
}

}  // namespace moblur
