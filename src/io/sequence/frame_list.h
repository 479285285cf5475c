#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace moblur {

// The maximum magnitude of a frame number, so that frame + 1 cannot overflow.
constexpr int kMaxFrameNumber = 999'999'999;
// Per list: nearly three hours at 24 fps.
constexpr std::size_t kMaxFrames = 250'000;

// Both ends are included.
struct FrameRange {
  int first = 0;
  int last = 0;

  bool contains(int frame) const { return frame >= first && frame <= last; }
  bool operator==(const FrameRange&) const = default;
};

// Reads items such as 7, 1-10, 10-1, -5--2, 1-10x2 (every second frame) and 1-10y2 (the others),
// separated by commas or spaces. The result is ascending, without repeats. Throws Error.
std::vector<int> parse_frame_list(std::string_view text);

// Reads "A-B" with A <= B, or one frame. Throws Error.
FrameRange parse_frame_range(std::string_view text);

// Ascending frames as short text that parse_frame_list reads back.
std::string format_frame_list(const std::vector<int>& frames);

}  // namespace moblur
