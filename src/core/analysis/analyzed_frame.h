#pragma once

#include <memory>
#include <optional>

#include "core/analysis/luma_image.h"
#include "core/motion/bounds.h"

namespace moblur {

// The one proxy of a beauty, which all comparisons of frames share.
struct BeautyProxy {
  Image<Color> color;  // not negative
  LumaImage luma;      // slightly blurred
};

// The planes of `beauty` may have any windows.
BeautyProxy make_beauty_proxy(std::span<const LightChannel> beauty,
                              const ProxyTransform& transform);

// What the estimators read of a frame. It is immutable and cheap to copy.
struct AnalyzedFrame {
  MotionField motion;                // sanitized
  std::vector<LightChannel> beauty;  // finite, over the motion's window
  Window display;
  std::optional<Camera> camera;
  std::shared_ptr<const TileBounds> bounds;  // equal pointers imply equal `motion`
  bool is_opaque = false;                    // alpha is absent, or 1 everywhere
  ChannelGroup rgba;                         // the beauty
  BeautyProxy proxy;

  const Window& window() const { return motion.window(); }
  bool has_motion() const { return bounds->has_motion(); }
  // With another sanitized field over the same window.
  AnalyzedFrame with_motion(const MotionField& field) const;
  float get_luma(Pixel pixel) const { return compute_luma(sample_color(rgba, pixel)); }
};

}  // namespace moblur
