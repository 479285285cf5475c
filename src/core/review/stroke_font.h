#pragma once

#include <string_view>
#include <vector>

#include "core/image/vec2.h"

// A built-in stroke font, so that labels need no font file.
namespace moblur {

// A polyline.
using Stroke = std::vector<Vec2>;

// The strokes of one line of UTF-8 text, set in capitals `height` tall from the top left `corner`.
// A character with no glyph becomes a box.
std::vector<Stroke> layout_stroke_text(std::string_view text, Vec2 corner, float height);
float measure_text_width(std::string_view text, float height);

}  // namespace moblur
