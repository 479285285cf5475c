#include "core/illumination/layer_weights.h"

namespace moblur {
namespace {

constexpr ColorMask kRgbaLanes{0, 1, 2, kAlphaLane};
// Tuned on the passes of `chase` and `wet`.
constexpr int kCellPx = kFlowCellPx / 2;
// With this falloff of the interpolation, the nearest edges decide.
constexpr float kFalloff = 0.25F;
// A gradient that no neighbor can confirm includes the surface's texture.
constexpr float kUnconfirmedWeight = 0.2F;
// Far from any edge, the weights follow the layers' radiance.
constexpr float kRadianceWeight = 1e-5F;

Image<Color> interpolate_projection(const Image<Color>& projection) {
  return pull_push(blur_binomial(projection), kFalloff);
}

}  // namespace

LayerWeightEstimator::LayerWeightEstimator(const IlluminationFlow& flow,
                                           const LayerSeparation& separation,
                                           const GroupProxies& beauty)
    : frames_(flow.half), mask_(separation.mask.downsample_2x()) {
  const ProxyFrame& frame = frames_.current;
  for (const Side side : kSides) {
    if (!frames_.neighbors[side]) continue;
    is_visible_[side] = mask_.make_image([&](int x, int y) -> std::uint8_t {
      return frame.is_visible_in(*frames_.neighbors[side], side, x, y);
    });
  }
  const auto make_gradients = [&](auto compute) {
    return mask_.make_image([&](int x, int y) {
      const bool is_valid = frame.connectivity(x, y) == kHasGradient && mask_.contains(x + 1, y) &&
                            mask_.contains(x, y + 1);
      return is_valid ? compute(x, y) : Gradient{};
    });
  };
  const Image<Color> illumination = downsample_2x(separation.illumination);
  const Image<Gradient> gradients =
      make_gradients([&](int x, int y) { return get_gradient(illumination, x, y); });
  const Image<Gradient> residuals = compute_residuals(beauty, kRgbaLanes);
  // Both are blurred, or the noise that a layer shares with the illumination would count as an
  // edge.
  edges_ = make_gradients([&](int x, int y) {
    const Gradient edge = sample_binomial(gradients, x, y);
    const Gradient residual = sample_binomial(residuals, x, y);
    return Gradient{edge.x * residual.x > 0 ? edge.x : Color{},
                    edge.y * residual.y > 0 ? edge.y : Color{}};
  });
  // Zero `edges_` where the beauty's projection is <= 0, so that the denominator stays positive.
  const Image<Color> projection = project_residuals(beauty, kRgbaLanes, residuals);
  mask_.parallel_for_pixels([&](int x, int y) {
    const ColorMask is_positive = projection(x / kCellPx, y / kCellPx) > 0;
    edges_(x, y) = {is_positive != 0 ? edges_(x, y).x : 0, is_positive != 0 ? edges_(x, y).y : 0};
  });
  beauty_projection_ = interpolate_projection(project_residuals(beauty, kRgbaLanes, residuals));
}

Image<Gradient> LayerWeightEstimator::compute_residuals(const GroupProxies& group,
                                                        ColorMask lanes) const {
  const ProxyFrame& frame = frames_.current;
  Sides<WarpedImage> warped;
  for (const Side side : kSides) {
    if (!frames_.neighbors[side]) continue;
    const Color gain = swizzle(frames_.neighbors[side]->gain / frame.gain, lanes);
    const auto resample = [&](int x, int y) {
      return group.neighbors[side].sample_linear(to_vec2(x, y) + frame.vectors[side](x, y)) * gain;
    };
    warped[side] = {mask_.make_image(resample), is_visible_[side]};
  }
  return mask_.make_image([&](int x, int y) {
    if (frame.connectivity(x, y) != kHasGradient) return Gradient{};
    const Gradient gradient = get_gradient(group.current, x, y);
    std::optional<Gradient> sum;
    for (const Side side : kSides) {
      if (warped[side].has_valid_gradient(x, y))
        sum = sum.value_or(Gradient{}) + gradient - get_gradient(warped[side].color, x, y);
    }
    return sum.value_or(gradient * kUnconfirmedWeight);
  });
}

Image<Color> LayerWeightEstimator::project_residuals(const GroupProxies& group, ColorMask lanes,
                                                     const Image<Gradient>& residuals) const {
  Image<Color> sums(to_level(mask_.window(), kCellPx), Color{});
  mask_.parallel_for_pixels([&](int x, int y) {
    sums(x / kCellPx, y / kCellPx) += group.current(x, y) * kRadianceWeight +
                                      residuals(x, y).x * swizzle(edges_(x, y).x, lanes) +
                                      residuals(x, y).y * swizzle(edges_(x, y).y, lanes);
  });
  return sums;
}

Image<Color> LayerWeightEstimator::estimate(const GroupProxies& group, ColorMask lanes) const {
  constexpr float kMinProjection = 1e-20F;
  const Image<Color> projection =
      interpolate_projection(project_residuals(group, lanes, compute_residuals(group, lanes)));
  return make_image(projection.window(), [&](int x, int y) {
    const Color total = swizzle(beauty_projection_(x, y), lanes);
    return total > kMinProjection ? projection(x, y) / max(total, broadcast(kMinProjection))
                                  : Color{};
  });
}

}  // namespace moblur
