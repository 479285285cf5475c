#pragma once

#include <span>

#include "moblur/frame.h"

namespace moblur {

// Resamples data planes from the display window `from` to `to`, over the window of `beauty`. Values
// are never blended: of its four nearest samples, each pixel takes the one at which the beauty is
// most like its own, so edges follow the beauty's. Samples beyond the planes are `outside`.
std::vector<Plane> upsample_guided(std::span<const Plane> planes, const Window& from,
                                   const Window& to, std::span<const LightChannel> beauty,
                                   float outside);

}  // namespace moblur
