#pragma once

// Smooth lines and text on an image for display, which is three float planes.

#include <array>
#include <span>

#include "core/review/stroke_font.h"
#include "moblur/plane.h"

namespace moblur {

// Red, green and blue as the display takes them, not linear.
using DisplayColor = std::array<float, 3>;

struct StrokeStyle {
  DisplayColor color;
  float width_px;
};

// Within `clip`, which lies inside the planes. Pixel (0, 0) has its center at (0.5, 0.5).
void draw_strokes(std::span<const Stroke> strokes, const StrokeStyle& style, const Window& clip,
                  std::vector<Plane>& rgb);

// Centers the text vertically in `strip`, `indent_px` from its left edge.
void draw_text(std::string_view text, const Window& strip, float indent_px, float height_px,
               const DisplayColor& color, std::vector<Plane>& rgb);

}  // namespace moblur
