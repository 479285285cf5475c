#include "core/image/proxy.h"

#include <numeric>

namespace moblur {

ProxyTransform make_proxy_transform(const Window& data, const Window& display) {
  constexpr int kProxyWidthPx = 640;
  // The largest tile that is used on proxies.
  constexpr int kAlignmentPx = 16;
  const auto get_factor = [](const Window& window) {
    const int side = std::max(window.width(), window.height());
    return std::max((side + kProxyWidthPx * 2 / 5) / kProxyWidthPx, 1);
  };
  Window window = bounding(data, display);
  // Overscan, which may vary between frames, lowers the resolution only if it is extreme.
  const int factor = std::max(get_factor(display), get_factor(window) / 2);
  if (!display.empty()) {
    window.x0 = display.x0 - round_up(display.x0 - window.x0, kAlignmentPx * factor);
    window.y0 = display.y0 - round_up(display.y0 - window.y0, kAlignmentPx * factor);
  }
  return {window, factor};
}

void downsample_box(const ChannelGroup& group, const Window& data, const ProxyTransform& transform,
                    const Window& region, Image<Color>& proxy) {
  const int factor = transform.factor;
  const Window source = transform.to_frame(region);
  Image<Color> column_sums({0, 0, source.width() + kColorRunPx, 1});
  for (int y = region.y0; y < region.y1; ++y) {
    const Window cells = transform.to_frame({region.x0, y, region.x1, y + 1});
    const Window inside = intersection(cells, data);
    Color* sums = column_sums.data();
    Color* const first = sums + (inside.empty() ? 0 : inside.x0 - source.x0);
    if (!inside.empty()) read_colors(group, inside, first, 0);
    std::fill(sums, first, Color{});
    std::fill(first + (inside.empty() ? 0 : inside.width()), sums + source.width(), Color{});
    const Window clipped = intersection(cells, transform.window);
    for (int x = region.x0; x < region.x1; ++x, sums += factor) {
      const int width = std::min(factor, transform.window.width() - x * factor);
      const Color mean = std::accumulate(sums, sums + factor, Color{}) /
                         static_cast<float>(width * clipped.height());
      proxy(x, y) = clamp(mean, broadcast(-kMaxRadiance), broadcast(kMaxRadiance));
    }
  }
}

}  // namespace moblur
