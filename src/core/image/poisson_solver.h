#pragma once

#include "core/image/tile_mask.h"

namespace moblur {

// The image whose gradients best match `gradients` in weighted least squares. `weights` has the
// weight of each pixel's x and y difference, and is zero for those that leave `domain`. The result
// is zero outside it. Runs `iterations` of multigrid-preconditioned conjugate gradients.
Image<Color> solve_poisson(const TileMask& domain, const Image<Gradient>& gradients,
                           const Image<Vec2>& weights, int iterations);

}  // namespace moblur
