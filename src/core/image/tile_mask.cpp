#include "core/image/tile_mask.h"

#include "core/image/pyramid.h"

namespace moblur {

TileMask::TileMask(const Window& window, const std::function<bool(const Window&)>& is_selected,
                   int tile_px)
    : window_(window), tile_shift_(std::countr_zero(static_cast<unsigned>(tile_px))) {
  constexpr int kMinTaskPixels = 4000;
  const auto get_tile = [&](int x, int y) {
    return intersection({x * tile_px, y * tile_px, (x + 1) * tile_px, (y + 1) * tile_px}, window);
  };
  flags_ = moblur::make_image(to_level(window, tile_px), [&](int x, int y) -> std::uint8_t {
    return is_selected(get_tile(x, y));
  });
  std::int64_t task_pixels = kMinTaskPixels;
  for_each_pixel(flags_.window(), [&](int x, int y) {
    if (flags_(x, y) == 0) return;
    const Window tile = get_tile(x, y);
    if (x > 0 && flags_(x - 1, y) != 0) {
      tasks_.back().back().x1 = tile.x1;
    } else {
      if (task_pixels >= kMinTaskPixels) {
        tasks_.emplace_back();
        task_pixels = 0;
      }
      tasks_.back().push_back(tile);
    }
    task_pixels += tile.area();
  });
}

TileMask TileMask::downsample_2x() const {
  const auto is_selected = [&](const Window& tile) {
    return tile_shift_ == 0 || contains(2 * tile.x0, 2 * tile.y0);
  };
  return {to_level(window_, 2), is_selected,
          tile_shift_ > 0 ? 1 << (tile_shift_ - 1) : kDefaultTilePx};
}

}  // namespace moblur
