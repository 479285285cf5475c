#pragma once

#include <span>
#include <vector>

#include "core/pipeline/channel_store.h"

namespace moblur {

// Which channels a blur can change, and in what form it filters them. The blur of a product is not
// the product of the blurs, so a divided pass is multiplied by its modulator first.
struct ChannelSelection {
  // The first of `stores` is the current frame's, and the others are its neighbors'.
  explicit ChannelSelection(std::span<const ChannelStore* const> stores);

  // These three are by channel, and their ranges span all the frames.
  std::vector<Range> stored_ranges;
  std::vector<Range> filtered_ranges;  // a bound, for a product
  std::vector<SampleType> filtered_types;
  // The channels that are not constant, in order.
  std::vector<ChannelRequest> requests;
};

}  // namespace moblur
