#include "core/image/channel_group.h"

#include <Imath/half.h>

#include "core/image/transform.h"

namespace moblur {
namespace {

float get_sample(const Plane& plane, Pixel pixel) {
  return plane.type() == SampleType::Half
             ? imath_half_to_float(*plane.at<std::uint16_t>(pixel.x, pixel.y))
             : plane.get(pixel.x, pixel.y);
}

}  // namespace

ChannelGroup make_group(std::span<const Plane> planes) {
  ChannelGroup group;
  for (std::size_t c = 0; c < planes.size(); ++c) group[c].plane = planes[c];
  return group;
}

RgbaIndices find_rgba_indices(std::span<const LightChannel> beauty) {
  const auto find = [&](Component component) -> std::optional<std::size_t> {
    const auto found = std::ranges::find(beauty, component, &LightChannel::component);
    return found == beauty.end() ? std::nullopt : std::optional(found - beauty.begin());
  };
  const auto find_gray = [&] { return find(Component::Gray); };
  return {find(Component::Red).or_else(find_gray), find(Component::Green).or_else(find_gray),
          find(Component::Blue).or_else(find_gray), find(Component::Coverage)};
}

ChannelGroup make_rgba_group(std::span<const LightChannel> beauty) {
  ChannelGroup group;
  std::ranges::transform(find_rgba_indices(beauty), group.begin(), [&](auto index) {
    return index ? SourceChannel{beauty[*index].plane, beauty[*index].component} : SourceChannel();
  });
  return group;
}

Color sample_color(const ChannelGroup& group, Pixel pixel) {
  const auto sample_lane = [&](const SourceChannel& channel) {
    const float value = channel.plane ? get_sample(channel.plane, pixel) : 0;
    if (!channel.modulator) return value;
    return value * get_modulation(get_sample(channel.modulator, pixel), channel.is_inverse_alpha);
  };
  return Color{sample_lane(group[0]), sample_lane(group[1]), sample_lane(group[2]),
               sample_lane(group[3])};
}

void copy_groups(std::span<const ChannelGroup> groups, const Window& region,
                 std::span<Plane> planes) {
  for (std::size_t c = 0; c < planes.size() && !region.empty(); ++c) {
    const SourceChannel& channel = groups[c / kColorLanes][c % kColorLanes];
    const auto modulate = [is_inverse = channel.is_inverse_alpha](float value, float stored) {
      return value * get_modulation(stored, is_inverse);
    };
    if (channel.modulator) {
      transform_region(region, planes[c], modulate, channel.plane, channel.modulator);
    } else {
      copy_region(channel.plane, region, planes[c]);
    }
  }
}

}  // namespace moblur
