#pragma once

// Clamping, demodulation and the Cryptomatte blur, for apply_plan.

#include "core/pipeline/blur_plan.h"
#include "core/pipeline/channel_selection.h"

namespace moblur {

// Matting overshoots a little. This clamps each of the filtered `planes`, by channel, to at least 0
// or its stored minimum. Layers that summed to the beauty or to each other compensate among
// themselves. Other layers and alpha stay at most 1 if they never exceeded that.
void clamp_channels(const ChannelStore& store, const ChannelSelection& selection,
                    std::span<Plane> planes);

// Turns the filtered `planes`, by channel, into results: divides each product by the blur of its
// modulator, replaces samples that overflowed, and copies back those that were not finite.
void restore_channels(const ChannelStore& store, const ChannelSelection& selection,
                      std::span<Plane> planes);

// Blurs the coverage of each ID in one of the frame's Cryptomattes along the surfaces' motion, and
// ranks the IDs again. The result spans the motion field's window.
Cryptomatte blur_cryptomatte(const BlurPlan& plan, std::size_t index, const Progress& progress);

}  // namespace moblur
