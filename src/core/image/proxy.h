#pragma once

// A proxy is a frame box-filtered to about 640 pixels across. Frames are compared on proxies, so
// the results and their cost do not depend on the resolution.

#include "core/image/channel_group.h"
#include "core/image/pyramid.h"

namespace moblur {

// Maps a frame's pixels to those of a proxy.
struct ProxyTransform {
  Window window;   // in the frame's pixels
  int factor = 1;  // frame pixels per proxy pixel, along each axis

  bool operator==(const ProxyTransform&) const = default;
  Window get_proxy_window() const { return to_proxy(window); }
  ProxyTransform downsample_2x() const { return {window, 2 * factor}; }
  Vec2 to_proxy(Vec2 position) const {
    return to_level(position - to_vec2(window.x0, window.y0), factor);
  }
  // The proxy pixels that cover `region`.
  Window to_proxy(const Window& region) const {
    return to_level({region.x0 - window.x0, region.y0 - window.y0, region.x1 - window.x0,
                     region.y1 - window.y0},
                    factor);
  }
  // The result may exceed `window` on the right and at the bottom.
  Window to_frame(const Window& region) const {
    return {window.x0 + region.x0 * factor, window.y0 + region.y0 * factor,
            window.x0 + region.x1 * factor, window.y0 + region.y1 * factor};
  }
  // The frame pixel nearest to the center of proxy pixel (x, y).
  Pixel get_center(int x, int y) const {
    return {std::min(window.x0 + x * factor + factor / 2, window.x1 - 1),
            std::min(window.y0 + y * factor + factor / 2, window.y1 - 1)};
  }
};

// The proxy covers both windows, and its grid is aligned with `display`. So cropping a render
// changes no pixel of it.
ProxyTransform make_proxy_transform(const Window& data, const Window& display);

// Values are clamped to this, so that their sums and products stay finite.
inline constexpr float kMaxRadiance = 1e9F;

// Writes `region` of the group's proxy to `proxy`. The group's planes cover those of its pixels
// that lie in `data`, and the others are zero. NaN becomes -kMaxRadiance.
void downsample_box(const ChannelGroup& group, const Window& data, const ProxyTransform& transform,
                    const Window& region, Image<Color>& proxy);

}  // namespace moblur
