#pragma once

#include <array>
#include <span>

#include "moblur/transfer.h"
#include "moblur/wedge.h"

// Converts a beauty for display. Samples that are not finite count as black.
namespace moblur {

// A float plane over the viewing's window.
Plane compute_luminance(std::span<const LightChannel> beauty, const Viewing& viewing);

// Applied before the view transform.
struct Grade {
  float exposure_stops = 0;
  Tone tone = Tone::Clip;
};

// Display R, G and B from 0 to 1, with the viewing's window scaled to fill `target`. They are over
// black, unless `alpha` has a plane over the target.
std::array<Plane, 3> apply_view_transform(std::span<const LightChannel> beauty,
                                          const Viewing& viewing, const Grade& grade,
                                          const Window& target, const StoredAlpha& alpha = {});

}  // namespace moblur
