#pragma once

#include <cstdint>

#include "moblur/plane.h"

namespace [[gnu::visibility("default")]] moblur {

// Pq and Hlg decode the reference white of ITU-R BT.2408 to 1: 203 cd/m^2, and a signal of 0.75.
enum class Curve : std::uint8_t { Linear, Srgb, Rec709, Cineon, Gamma, Pq, Hlg };

// How the values that an image stores stand for linear light.
struct Transfer {
  Curve curve = Curve::Linear;
  float gamma = 2.2F;  // for Curve::Gamma: light = stored ^ gamma

  bool operator==(const Transfer&) const = default;
};

// The coverage that goes with a color channel, over the same window. No plane means opaque.
struct StoredAlpha {
  Plane plane;
  bool premultiplied = false;  // whether the stored values are multiplied by it
};

// Stored values as premultiplied linear light, and back. Both give float and clamp nothing.
Plane decoded(const Plane& stored, const Transfer& transfer, const StoredAlpha& alpha = {});
Plane encoded(const Plane& light, const Transfer& transfer, const StoredAlpha& alpha = {});

}  // namespace moblur
