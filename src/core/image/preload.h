#pragma once

#include <span>

#include "core/image/channel_group.h"
#include "core/image/tiles.h"

namespace moblur {

// Loads `region` into the cache. The hardware prefetcher does not follow a tile's rows, and waiting
// for each in turn takes longer than most kernels. These are real loads, since a burst of prefetch
// hints is mostly dropped: on a Zen 3 they are three times as fast.
inline void preload(const Plane& plane, const Window& region) {
  const Window inside = intersection(region, plane.window());
  if (inside.empty()) return;
  const int bytes = inside.width() * sample_bytes(plane.type());
  const volatile std::byte* row = plane.at<std::byte>(inside.x0, inside.y0);
  const std::ptrdiff_t stride = plane.stride_bytes();
  for (int y = 0; y < inside.height(); ++y) {
    for (int offset = 0; offset < bytes - 1; offset += Plane::kAlignmentBytes) {
      [[maybe_unused]] const std::byte first = row[y * stride + offset];
    }
    [[maybe_unused]] const std::byte last = row[y * stride + bytes - 1];
  }
}

inline void preload(const ChannelGroup& group, const Window& region) {
  for (const SourceChannel& channel : group) preload(channel.plane, region);
}

// Calls body(index) in parallel for each tile for which is_selected(index) holds, with `planes`
// preloaded up to `margin_px` around it.
template <class Body, class Predicate>
void for_each_tile(const TileGrid& grid, std::span<const Plane> planes, int margin_px, Body body,
                   Predicate is_selected) {
  constexpr int kRunPx = 256;
  const TileGrid runs{grid.window, std::max(kRunPx / grid.tile_width, 1) * grid.tile_width,
                      grid.tile_height};
  parallel_for(runs.count(), [&](int run) {
    Window span;
    grid.for_each_touching(runs.tile(run), [&](int index) {
      if (is_selected(index)) span = bounding(span, grid.tile(index));
    });
    if (span.empty()) return;
    for (const Plane& plane : planes) preload(plane, grown(span, margin_px, margin_px));
    grid.for_each_touching(span, [&](int index) {
      if (is_selected(index)) body(index);
    });
  });
}

template <class Body>
void for_each_tile(const TileGrid& grid, std::span<const Plane> planes, int margin_px, Body body) {
  for_each_tile(grid, planes, margin_px, body, [](int) { return true; });
}

}  // namespace moblur
