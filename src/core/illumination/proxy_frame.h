#pragma once

#include <optional>

#include "core/analysis/frame_pair.h"

namespace moblur {

enum Connectivity : std::uint8_t {
  kValid = 1,           // the frame has a value here, and all of it has one motion
  kConnectedRight = 2,  // so has the pixel on the right, with no motion discontinuity between
  kConnectedBelow = 4,
  kHasGradient = kValid | kConnectedRight | kConnectedBelow,
};

// The constants of this module are for images that the gain brings to about this level.
inline constexpr float kReferenceRadiance = 0.25F;

inline Vec2 compute_velocity(const Sides<Vec2>& vectors) {
  return (vectors.next - vectors.previous) * 0.5F;
}

// A frame at one level of its proxy pyramid, with vectors in that level's pixels.
struct ProxyFrame {
  Image<Color> color;
  Sides<Image<Vec2>> vectors;
  FlagImage connectivity;
  Color gain = broadcast(1);  // gives all frames that are compared one exposure

  Window window() const { return color.window(); }
  Vec2 get_velocity(int x, int y) const {
    return compute_velocity({vectors.previous(x, y), vectors.next(x, y)});
  }
  // Whether the pixel is connected to its four neighbors.
  bool is_inside_surface(int x, int y) const {
    return (connectivity(x, y) & connectivity.get_clamped(x - 1, y) &
            connectivity.get_clamped(x, y - 1)) == kHasGradient;
  }
  // Whether the surface at (x, y) is visible in `other`, which lies to its `side`.
  bool is_visible_in(const ProxyFrame& other, Side side, int x, int y) const {
    constexpr ConsistencyTolerance kTolerance{0.9F, 0.02F};
    const Vec2 forward = vectors[side](x, y);
    const Vec2 target = to_vec2(x, y) + forward;
    if (connectivity(x, y) == 0 || !other.color.covers(target) ||
        other.connectivity.sample_nearest(target) == 0)
      return false;
    const Image<Vec2>& backward = other.vectors[opposite(side)];
    return is_consistent(
        forward, forward == Vec2{} ? backward(x, y) : backward.sample_linear(target), kTolerance);
  }
};

// What illumination analysis reads of one frame, whichever others it is compared with.
struct ProxyPyramid {
  ProxyTransform transform;
  ProxyFrame full;
  ProxyFrame half;
  // These two are of the full level. `amount` is absent if the frame's is.
  Image<float> depth;
  Image<float> amount;
};

ProxyPyramid make_proxy_pyramid(const AnalyzedFrame& frame, const Plane& amount,
                                const ProxyTransform& transform);

// One level of a frame, and of those neighbors that belong to its shot.
struct ProxyTriplet {
  ProxyFrame current;
  Sides<std::optional<ProxyFrame>> neighbors;
};

// From 1 to 0: whether two distant points with these velocities could lie on one surface.
inline float compute_velocity_similarity(Vec2 a, Vec2 b) {
  constexpr float kTolerancePx = 3;
  constexpr float kRelativeTolerance = 0.68F;
  const float variance = kTolerancePx * kTolerancePx +
                         kRelativeTolerance * kRelativeTolerance * (dot(a, a) + dot(b, b));
  return std::clamp(2 - squared_length(a - b) / variance, 0.0F, 1.0F);
}

// Catmull-Rom, with its undershoot limited. Linear interpolation would blur a neighbor's texture
// into false residuals.
Color sample_cubic(const Image<Color>& image, Vec2 position);

// Another frame, resampled at this one's pixels.
struct WarpedImage {
  Image<Color> color;
  FlagImage is_visible;

  bool has_valid_gradient(int x, int y) const {
    return is_visible && (is_visible(x, y) & is_visible.get_clamped(x + 1, y) &
                          is_visible.get_clamped(x, y + 1)) != 0;
  }
};

}  // namespace moblur
