#include "core/illumination/residual_gradients.h"

namespace moblur {
namespace {

Image<Color> encode_sqrt(const ProxyFrame& frame) {
  constexpr float kBlackLevel = 0.02F;  // keeps the square root from amplifying noise in the dark
  return make_image(frame.window(), [&](int x, int y) {
    return sqrt(frame.color(x, y) * frame.gain + kBlackLevel);
  });
}

// Resamples `image`, which has the pixels of the frame on `side`, along the vectors of `frame`.
template <class Predicate>
WarpedImage warp_backward(const ProxyFrame& frame, Side side, const Image<Color>& image,
                          Predicate is_visible) {
  WarpedImage warped{Image<Color>(frame.window()), FlagImage(frame.window())};
  parallel_for_pixels(frame.window(), [&](int x, int y) {
    const Vec2 position = to_vec2(x, y) + frame.vectors[side](x, y);
    warped.color(x, y) = sample_cubic(image, position);
    warped.is_visible(x, y) = is_visible(x, y, position);
  });
  return warped;
}

// The gradient of `warped`, scaled as near to `gradient` as a change in illumination could bring
// it. A shadow scales it by the ratio of the two images, and a reflection by the inverse.
Gradient compensate_gain(const Image<Color>& warped, int x, int y, const Gradient& gradient,
                         Color value) {
  const Gradient other = get_gradient(warped, x, y);
  const Color ratio =
      (value + (gradient.x + gradient.y) * 0.25F) / (warped(x, y) + (other.x + other.y) * 0.25F);
  const Color inverse = 1 / ratio;
  return {median(gradient.x, other.x * ratio, other.x * inverse),
          median(gradient.y, other.y * ratio, other.y * inverse)};
}

// The surface's own gradient is the median of the three frames', with zero for one that is missing.
Image<Gradient> compute_residuals(const ProxyFrame& frame, const Image<Color>& image,
                                  const Sides<WarpedImage>& others, bool includes_unmatched) {
  return make_image(frame.window(), [&](int x, int y) {
    if (frame.connectivity(x, y) != kHasGradient) return Gradient{};
    const Gradient gradient = get_gradient(image, x, y);
    Sides<Gradient> matches;
    bool is_included = includes_unmatched;
    for (const Side side : kSides) {
      if (!others[side].has_valid_gradient(x, y)) continue;
      matches[side] = compensate_gain(others[side].color, x, y, gradient, image(x, y));
      is_included = true;
    }
    if (!is_included) return Gradient{};
    return gradient - Gradient{median(gradient.x, matches.previous.x, matches.next.x),
                               median(gradient.y, matches.previous.y, matches.next.y)};
  });
}

}  // namespace

ResidualGradientEstimator::ResidualGradientEstimator(const ProxyTriplet& frames)
    : frames_(frames), current_(encode_sqrt(frames.current)) {
  for (const Side side : kSides) {
    if (!frames.neighbors[side]) continue;
    neighbors_[side] = encode_sqrt(*frames.neighbors[side]);
    warped_[side] = warp_backward(frames.current, side, neighbors_[side], [&](int x, int y, Vec2) {
      return frames.current.is_visible_in(*frames.neighbors[side], side, x, y);
    });
  }
}

Image<Gradient> ResidualGradientEstimator::estimate_current() const {
  return compute_residuals(frames_.current, current_, warped_, false);
}

Image<Gradient> ResidualGradientEstimator::estimate_neighbor(Side side) const {
  const ProxyFrame& neighbor = *frames_.neighbors[side];
  const Side back = opposite(side);
  const WarpedImage near = warp_backward(neighbor, back, current_, [&](int x, int y, Vec2) {
    return neighbor.is_visible_in(frames_.current, back, x, y);
  });
  // The other neighbor is two warps away.
  WarpedImage far;
  if (const WarpedImage& other = warped_[back]; other.color) {
    far = warp_backward(neighbor, back, other.color, [&](int x, int y, Vec2 position) {
      return near.is_visible(x, y) & other.is_visible.sample_nearest(position);
    });
  }
  return compute_residuals(neighbor, neighbors_[side], {near, far}, true);
}

}  // namespace moblur
