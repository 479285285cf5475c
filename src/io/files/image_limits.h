#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace moblur {

// For the data window and the display window of any format. 16384 x 16384 with overscan fits.
constexpr int kMaxSidePx = 1 << 16;
constexpr std::int64_t kMaxPixels = 1 << 29;
// Floats still resolve a sixteenth of a pixel here.
constexpr int kMaxCoordinatePx = 1 << 20;
// Per file, over all parts.
constexpr int kMaxChannels = 4096;

// Returns the error message if the window `name` exceeds the limits, or else an empty string.
std::string find_limit_violation(std::string_view name, std::int64_t x, std::int64_t y,
                                 std::int64_t width, std::int64_t height);

}  // namespace moblur
