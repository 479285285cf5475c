#pragma once

#include "core/illumination/proxy_frame.h"
#include "core/image/tile_mask.h"

namespace moblur {

// Shadows are additive in log radiance, and reflections in radiance. The encoding is the logarithm
// of radiance plus an offset, which is the larger the more of the illumination is additive.
struct LogEncoding {
  Color offset{};
  float contrast = 1;  // its slope at kReferenceRadiance, relative to that with the default offset

  Color encode(Color radiance) const { return log2(radiance + offset); }
};

// Under a shadow a texture's contrast scales with its radiance, and under a reflection it does not.
LogEncoding fit_log_encoding(const ProxyTriplet& frames, const TileMask& mask);

}  // namespace moblur
