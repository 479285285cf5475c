#pragma once

#include <algorithm>
#include <cstdint>

namespace [[gnu::visibility("default")]] moblur {

// The pixels x0 <= x < x1, y0 <= y < y1, with x right and y down. Origins may be negative.
struct Window {
  int x0 = 0;
  int y0 = 0;
  int x1 = 0;
  int y1 = 0;

  constexpr int width() const { return x1 - x0; }
  constexpr int height() const { return y1 - y0; }
  constexpr bool empty() const { return x1 <= x0 || y1 <= y0; }
  constexpr std::int64_t area() const { return empty() ? 0 : std::int64_t{width()} * height(); }
  constexpr bool contains(int x, int y) const { return x >= x0 && x < x1 && y >= y0 && y < y1; }
  constexpr bool operator==(const Window&) const = default;
};

// The pixels in both windows. The result may be empty.
constexpr Window intersection(const Window& a, const Window& b) {
  return {std::max(a.x0, b.x0), std::max(a.y0, b.y0), std::min(a.x1, b.x1), std::min(a.y1, b.y1)};
}

// The smallest window that holds the pixels of both.
constexpr Window bounding(const Window& a, const Window& b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  return {std::min(a.x0, b.x0), std::min(a.y0, b.y0), std::max(a.x1, b.x1), std::max(a.y1, b.y1)};
}

constexpr Window grown(const Window& window, int x_px, int y_px) {
  return {window.x0 - x_px, window.y0 - y_px, window.x1 + x_px, window.y1 + y_px};
}

}  // namespace moblur
