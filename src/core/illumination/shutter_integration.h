#pragma once

#include "core/illumination/layer_separation.h"

namespace moblur {

// In stops, by proxy pixel: what a blur in which all illumination moved with its surface lacks. It
// is exactly zero where no moving illumination passes. `blurred` is that blur's beauty over `data`.
Image<Color> compute_log_correction(const IlluminationFlow& flow, const LayerSeparation& separation,
                                    const ChannelGroup& blurred, const Window& data,
                                    const BlurSettings& settings, const Progress& progress);

}  // namespace moblur
