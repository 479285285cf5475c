#include "io/files/image_limits.h"

#include <fmt/format.h>

#include <algorithm>

namespace moblur {

std::string find_limit_violation(std::string_view name, std::int64_t x, std::int64_t y,
                                 std::int64_t width, std::int64_t height) {
  if (std::max(width, height) > kMaxSidePx || width * height > kMaxPixels) {
    return fmt::format(
        "its {} is {} x {} pixels, past the limit of {} a side and {} in all. If the file is not "
        "damaged, crop it or render it in regions.",
        name, width, height, kMaxSidePx, kMaxPixels);
  }
  if (std::min(x, y) < -kMaxCoordinatePx ||
      std::max(x + width, y + height) - 1 > kMaxCoordinatePx) {
    return fmt::format(
        "its {} starts at {}, {}, past the limit of {} pixels from the origin. Move it closer.",
        name, x, y, kMaxCoordinatePx);
  }
  return "";
}

}  // namespace moblur
