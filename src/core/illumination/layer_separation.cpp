#include "core/illumination/layer_separation.h"

#include "core/image/poisson_solver.h"

namespace moblur {
namespace {

// Tuned on the lit shots. The weights are relative to a candidate from the surface.
constexpr float kZeroWeight = 0.85F;
constexpr float kCurrentWeight = 1.2F;
constexpr float kFlowWeight = 0.8F;
constexpr float kMinLikelihoodRatio = 0.3F;
constexpr float kMaxLikelihoodRatio = 4;
// Candidates agree within this many stops a pixel.
constexpr float kGradientNoise = 0.03F;
// Across a silhouette the illumination is unconstrained. This only keeps its levels near each
// other.
constexpr float kSilhouetteWeight = 0.003F;
constexpr int kSolverIterations = 4;

using Candidates = GradientCandidates;

Candidates collect_candidates(const LayerSeparation& images, int x, int y, float likelihood_ratio) {
  const Gradient current = get_gradient(images.current, x, y);
  Candidates candidates{{Gradient{}, current}, {kZeroWeight, kCurrentWeight * likelihood_ratio}};
  for (const Side side : kSides) {
    if (const WarpedImage& warped = images.along_surface[side]; warped.has_valid_gradient(x, y)) {
      candidates.gradients[Candidates::get_surface_index(side)] =
          current - get_gradient(warped.color, x, y);
      candidates.weights[Candidates::get_surface_index(side)] = 1;
    }
    if (const WarpedImage& warped = images.along_flow[side]; warped.has_valid_gradient(x, y)) {
      candidates.gradients[Candidates::get_flow_index(side)] = get_gradient(warped.color, x, y);
      candidates.weights[Candidates::get_flow_index(side)] = kFlowWeight * likelihood_ratio;
    }
  }
  return candidates;
}

Image<float> compute_likelihood_ratios(const LayerSeparation& images) {
  // The sum and the number of the errors along the surface, and the same along the flow.
  Image<Color> sums(to_level(images.mask.window(), kFlowCellPx), Color{});
  images.mask.parallel_for_pixels([&](int x, int y) {
    if ((x + y) % 2 != 0) return;
    const auto [gradients, weights] = collect_candidates(images, x, y, 1);
    Color& sum = sums(x / kFlowCellPx, y / kFlowCellPx);
    for (const Side side : kSides) {
      if (const int i = Candidates::get_surface_index(side); weights[i] > 0)
        sum += Color{l1_norm(gradients[i]), 1, 0, 0};
      if (const int i = Candidates::get_flow_index(side); weights[i] > 0)
        sum += Color{0, 0, l1_norm(gradients[i] - gradients[Candidates::kCurrent]), 1};
    }
  });
  sums = blur_binomial(sums, 3);
  const auto get_mean = [&](float total, float count) {
    return (total + 0.05F) / (count + 0.5F) + 0.01F * images.encoding.contrast;
  };
  return make_image(sums.window(), [&](int x, int y) {
    const Color sum = sums(x, y);
    return std::clamp(get_mean(sum[0], sum[1]) / get_mean(sum[2], sum[3]), kMinLikelihoodRatio,
                      kMaxLikelihoodRatio);
  });
}

// The weighted medoid, averaged with the candidates near it, and their fraction of the weight.
std::pair<Gradient, float> compute_robust_mean(const Candidates& candidates, float noise) {
  const auto& [gradients, weights] = candidates;
  std::array<float, Candidates::kCount> costs{};
  for (int i = 0; i < Candidates::kCount; ++i) {
    for (int j = 0; j < i; ++j) {
      const float distance = l1_norm(gradients[i] - gradients[j]);
      costs[i] += weights[j] * distance;
      costs[j] += weights[i] * distance;
    }
  }
  const Gradient medoid = gradients[std::ranges::min_element(costs) - costs.begin()];
  Gradient sum;
  float support = 0;
  float total = 0;
  for (int i = 0; i < Candidates::kCount; ++i) {
    const float weight = weights[i] * noise / (l1_norm(gradients[i] - medoid) + noise);
    sum = sum + gradients[i] * weight;
    support += weight;
    total += weights[i];
  }
  return {sum * (1 / support), support / total};
}

Image<Color> integrate_gradients(const LayerSeparation& images, const ProxyFrame& frame) {
  const TileMask& mask = images.mask;
  Image<Gradient> gradients(mask.window(), Gradient{});
  Image<Vec2> weights(mask.window(), Vec2{});
  mask.parallel_for_pixels([&](int x, int y) {
    const auto [gradient, support] =
        compute_robust_mean(images.get_candidates(x, y), kGradientNoise * images.encoding.contrast);
    const bool has_x = (frame.connectivity(x, y) & kConnectedRight) != 0;
    const bool has_y = (frame.connectivity(x, y) & kConnectedBelow) != 0;
    gradients(x, y) = {has_x ? gradient.x : Color{}, has_y ? gradient.y : Color{}};
    if (mask.contains(x + 1, y)) weights(x, y).x = has_x ? support : kSilhouetteWeight;
    if (mask.contains(x, y + 1)) weights(x, y).y = has_y ? support : kSilhouetteWeight;
  });
  return solve_poisson(mask, gradients, weights, kSolverIterations);
}

}  // namespace

LayerSeparation::LayerSeparation(const IlluminationFlow& flow)
    : mask(flow.full.current.window(),
           [&](const Window& tile) { return has_confidence(flow.flow, tile); }),
      encoding(fit_log_encoding(flow.full, mask)) {
  const ProxyFrame& frame = flow.full.current;
  current = mask.make_image(
      [&](int x, int y) { return encoding.encode(frame.color(x, y) * frame.gain); });
  for (const Side side : kSides) {
    if (!flow.full.neighbors[side]) continue;
    const ProxyFrame& other = *flow.full.neighbors[side];
    for (WarpedImage* warped : {&along_surface[side], &along_flow[side]})
      *warped = {Image<Color>(frame.window()), FlagImage(frame.window(), 0)};
    mask.parallel_for_pixels([&](int x, int y) {
      const auto resample = [&](WarpedImage& warped, Vec2 position, bool is_visible) {
        warped.is_visible(x, y) = static_cast<std::uint8_t>(is_visible);
        warped.color(x, y) = is_visible
                                 ? encoding.encode(sample_cubic(other.color, position) * other.gain)
                                 : Color{};
      };
      const Vec2 vector = frame.vectors[side](x, y);
      resample(along_surface[side], to_vec2(x, y) + vector, frame.is_visible_in(other, side, x, y));
      const Vec2 target = to_vec2(x, y) + sample_flow(flow.flow, to_vec2(x, y)).vectors[side];
      resample(along_flow[side], target,
               other.color.covers(target) && other.connectivity.sample_nearest(target) != 0 &&
                   compute_velocity_similarity(
                       vector, -other.vectors[opposite(side)].sample_nearest(target)) > 0.5F);
    });
  }
  likelihood_ratios = compute_likelihood_ratios(*this);
  illumination = integrate_gradients(*this, frame);
}

GradientCandidates LayerSeparation::get_candidates(int x, int y) const {
  return collect_candidates(*this, x, y, get_likelihood_ratio(x, y));
}

}  // namespace moblur
