#pragma once

#include <vector>

#include "core/illumination/illumination_flow.h"
#include "io/raster/raster_image.h"
#include "moblur/blur.h"

namespace moblur {

struct MotionView {
  MotionField field;
  std::optional<IlluminationFlow> illumination;
};

// Draws one row of three panels per view. Left: the vectors, with hue for direction, brightness for
// speed, and a grid of streaks. Middle: depth, with near in white and empty in blue. Right: the
// motion of shadows and reflections, drawn like the vectors.
raster::RasterImage draw_motion(const std::vector<MotionView>& views, const Window& display,
                                const BlurSettings& settings);

}  // namespace moblur
