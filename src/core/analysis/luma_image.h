#pragma once

#include "core/image/proxy.h"

namespace moblur {

// The square root of a weighted sum of RGBA, which evens out highlights and shadows. The weights
// are unequal, so that colors of one luminance differ, and alpha makes black objects visible.
inline float compute_luma(Color rgba) {
  return std::sqrt(std::clamp(dot(rgba, Color{0.3F, 0.5F, 0.2F, 0.02F}), 0.0F, 1e4F));
}

// The luma of a proxy, sampled at positions in the frame's pixels. NaN marks excluded pixels.
struct LumaImage {
  ProxyTransform transform;
  Image<float> values;

  // The position of proxy pixel (x, y) in the frame.
  Vec2 get_position(int x, int y) const {
    return get_center(transform.to_frame(get_neighborhood({x, y}, 0)));
  }
  // NaN outside the image.
  float sample(Vec2 position) const {
    const Vec2 at = transform.to_proxy(position);
    const Vec2 last = to_vec2(values.width() - 1, values.height() - 1);
    return at.x >= 0 && at.y >= 0 && at.x < last.x && at.y < last.y ? values.sample_linear(at)
                                                                    : NAN;
  }
  // Per frame pixel.
  Vec2 sample_gradient(Vec2 position) const {
    const float half = 0.5F * static_cast<float>(transform.factor);
    return Vec2{sample(position + Vec2{half, 0}) - sample(position - Vec2{half, 0}),
                sample(position + Vec2{0, half}) - sample(position - Vec2{0, half})} *
           (0.5F / half);
  }
};

}  // namespace moblur
