#include "core/analysis/analyzed_frame.h"

namespace moblur {

BeautyProxy make_beauty_proxy(std::span<const LightChannel> beauty,
                              const ProxyTransform& transform) {
  Window data;
  for (const LightChannel& channel : beauty) data = bounding(data, channel.plane.window());
  ChannelGroup rgba = make_rgba_group(beauty);
  for (SourceChannel& channel : rgba) {
    if (channel.plane) channel.plane = reframed(channel.plane, data);
  }
  Image<Color> color(transform.get_proxy_window());
  Image<float> luma(color.window());
  for_each_band(color.window(), [&](const Window& band) {
    downsample_box(rgba, data, transform, band, color);
    for_each_pixel(band, [&](int x, int y) {
      color(x, y) = max(color(x, y), Color{});
      luma(x, y) = compute_luma(color(x, y));
    });
  });
  return {color, {transform, blur_binomial(luma)}};
}

AnalyzedFrame AnalyzedFrame::with_motion(const MotionField& field) const {
  AnalyzedFrame result = *this;
  result.motion = field;
  result.bounds = compute_tile_bounds(field);
  return result;
}

}  // namespace moblur
