#pragma once

#include <functional>
#include <vector>

#include "core/image/vec2.h"
#include "moblur/progress.h"

namespace moblur {

// The side of the tiles in which frames are analyzed.
inline constexpr int kTilePx = 32;

// Calls body(0) to body(count - 1) on TBB's threads, and throws Cancelled if `progress` says so.
// The caller runs no unrelated task while it waits, so it may hold a lock or thread-local scratch.
void parallel_for(int count, const std::function<void(int)>& body, const Progress& progress = {});

// Throws Cancelled if the callback returns false.
void report_progress(const Progress& progress, double fraction);
// Maps 0..1 to the range `begin`..`end` of `progress`.
Progress make_subrange(Progress progress, double begin, double end);
// The same for step `index` of `count` equal steps.
Progress make_step_range(Progress progress, std::size_t index, std::size_t count);

// A window cut into tiles from its top left corner, indexed in row-major order. Those on the right
// and bottom borders may be smaller.
struct TileGrid {
  Window window;
  int tile_width = kTilePx;
  int tile_height = kTilePx;

  int columns() const { return window.empty() ? 0 : (window.width() - 1) / tile_width + 1; }
  int rows() const { return window.empty() ? 0 : (window.height() - 1) / tile_height + 1; }
  int count() const { return columns() * rows(); }

  Window tile(int index) const {
    const int x = window.x0 + index % columns() * tile_width;
    const int y = window.y0 + index / columns() * tile_height;
    return intersection({x, y, x + tile_width, y + tile_height}, window);
  }
  int find_tile(Pixel pixel) const {
    return (pixel.y - window.y0) / tile_height * columns() + (pixel.x - window.x0) / tile_width;
  }

  // Calls visit(index) for each tile that intersects `region`.
  template <class Visit>
  void for_each_touching(const Window& region, Visit visit) const {
    const Window inside = intersection(region, window);
    if (inside.empty()) return;
    const int first = (inside.x0 - window.x0) / tile_width;
    const int last = (inside.x1 - 1 - window.x0) / tile_width;
    const int last_row = (inside.y1 - 1 - window.y0) / tile_height;
    const int stride = columns();
    for (int row = (inside.y0 - window.y0) / tile_height; row <= last_row; ++row) {
      for (int column = first; column <= last; ++column) visit(row * stride + column);
    }
  }
  // The same for a tile and its 8-neighborhood.
  template <class Visit>
  void for_each_adjacent(int index, Visit visit) const {
    for_each_touching(grown(tile(index), 1, 1), visit);
  }
};

// Full-width bands, for loops that stream through memory.
inline TileGrid make_bands(const Window& window) {
  return {window, std::max(window.width(), 1), 16};
}

// Calls body(band) for each of those bands, in parallel.
void for_each_band(const Window& window, const std::function<void(const Window&)>& body);

// Calls visit(x, y) for the center pixel of each `step` x `step` cell, in row-major order.
template <class Visit>
void for_each_step(const Window& window, int step, Visit visit) {
  for (int y = window.y0 + step / 2; y < window.y1; y += step) {
    for (int x = window.x0 + step / 2; x < window.x1; x += step) visit(x, y);
  }
}

template <class Visit>
void for_each_pixel(const Window& window, Visit visit) {
  for_each_step(window, 1, visit);
}

template <class Visit>
void parallel_for_pixels(const Window& window, Visit visit) {
  for_each_band(window, [&](const Window& band) { for_each_pixel(band, visit); });
}

// The vector of compute(0) to compute(count - 1), evaluated in parallel.
template <class Compute, class T = std::invoke_result_t<Compute, int>>
std::vector<T> parallel_map(int count, Compute compute) {
  static_assert(!std::is_same_v<T, bool>, "the elements of std::vector<bool> share words");
  std::vector<T> results(count);
  parallel_for(count, [&](int index) { results[index] = compute(index); });
  return results;
}

}  // namespace moblur
