#pragma once

// Filters process channels in groups of four, interleaved as Colors.

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/image/color.h"
#include "core/image/vec2.h"

namespace moblur {

// A channel as filters read it. With no plane it is zero.
struct SourceChannel {
  Plane plane;
  Component component = Component::Gray;
  // Optional: the channel is multiplied by this on reading, or by 1 - this if `is_inverse_alpha`.
  Plane modulator;
  bool is_inverse_alpha = false;
};

inline float get_modulation(float stored, bool is_inverse_alpha) {
  return is_inverse_alpha ? std::max(1 - stored, 0.0F) : stored;
}

using ChannelGroup = std::array<SourceChannel, kColorLanes>;

inline std::size_t count_groups(std::size_t channel_count) {
  return (channel_count + kColorLanes - 1) / kColorLanes;
}
// The items of group `index`, in a span with one item per channel.
template <class T>
std::span<T> get_group_items(std::span<T> items, std::size_t index) {
  const std::span<T> rest = items.subspan(index * kColorLanes);
  return rest.first(std::min<std::size_t>(rest.size(), kColorLanes));
}

// Gives `count` channels of a source frame, from the one at `first` on, over at least the rows of
// `region`. Source 0 is the frame that is blurred.
using GroupReader = std::function<std::vector<ChannelGroup>(
    int source, std::size_t first, std::size_t count, const Window& region)>;

ChannelGroup make_group(std::span<const Plane> planes);
// The beauty's channel for each lane of RGBA. A missing color is taken from the first gray channel.
using RgbaIndices = std::array<std::optional<std::size_t>, kColorLanes>;
RgbaIndices find_rgba_indices(std::span<const LightChannel> beauty);
ChannelGroup make_rgba_group(std::span<const LightChannel> beauty);

// `pixel` lies inside all planes of the group.
Color sample_color(const ChannelGroup& group, Pixel pixel);

// Rows of Colors are read and written in whole runs of this many pixels.
inline constexpr int kColorRunPx = 16;

// Reads `region`, which lies inside all planes of the group, into rows that are `stride` apart. The
// rest of each row's last run is overwritten with undefined values. With a stride of 0, the rows
// are summed into one.
void read_colors(const ChannelGroup& group, const Window& region, Color* colors,
                 std::ptrdiff_t stride);

// Writes lane i to planes[i]. `region` starts on a run, counted from the planes' left border, and
// ends on one or at their right border.
void write_colors(std::span<Plane> planes, const Window& region, const Color* colors,
                  std::ptrdiff_t stride);

// Reads `region` of the groups and writes it to `planes`, by channel. An unmodulated channel has
// the type of its plane.
void copy_groups(std::span<const ChannelGroup> groups, const Window& region,
                 std::span<Plane> planes);

}  // namespace moblur
