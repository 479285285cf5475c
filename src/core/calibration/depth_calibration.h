#pragma once

#include "core/calibration/footage_cache.h"

namespace moblur {

// Sets the depth's meaning and evidence in `result`, whose vectors are calibrated already.
void calibrate_depth(const DepthPreset& preset, FootageCache& frames, Calibration& result);

}  // namespace moblur
