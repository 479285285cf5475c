#include "core/pipeline/channel_selection.h"

#include <algorithm>

namespace moblur {
namespace {

// The bounds of the values in `range` times those of a modulator in `stored`.
Range modulate_range(Range range, Range stored, bool is_inverse_alpha) {
  const float a = get_modulation(stored.min, is_inverse_alpha);
  const float b = get_modulation(stored.max, is_inverse_alpha);
  const auto [min, max] = std::minmax({range.min * a, range.min * b, range.max * a, range.max * b});
  return {min, max};
}

}  // namespace

ChannelSelection::ChannelSelection(std::span<const ChannelStore* const> stores) {
  // A larger product is filtered as float, which leaves room for gains.
  constexpr float kMaxHalfProduct = 2e4F;
  const ChannelStore& current = *stores[0];
  for (std::size_t c = 0; c < current.entries().size(); ++c) {
    Range& range = stored_ranges.emplace_back(current.entries()[c].finite.range);
    for (const ChannelStore* store : stores)
      range = unite_ranges(range, store->entries()[c].finite.range);
    filtered_types.push_back(current.entries()[c].finite.plane.type());
  }
  filtered_ranges = stored_ranges;
  for (std::size_t c = 0; c < stored_ranges.size(); ++c) {
    ChannelRequest request{c};
    if (const auto found = current.modulators().find(c); found != current.modulators().end()) {
      const Modulator& modulator = request.modulator.emplace(found->second);
      filtered_ranges[c] = modulate_range(stored_ranges[c], stored_ranges[modulator.channel],
                                          modulator.is_inverse_alpha);
      if (filtered_ranges[c].get_magnitude() > kMaxHalfProduct)
        filtered_types[c] = SampleType::Float;
    }
    if (!filtered_ranges[c].get_constant()) requests.push_back(request);
  }
}

}  // namespace moblur
