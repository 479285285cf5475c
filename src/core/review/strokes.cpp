#include "core/review/strokes.h"

#include <algorithm>

#include "core/image/transform.h"

namespace moblur {
namespace {

// Coverage is the maximum over the segments, so joints are not drawn twice.
void rasterize_segment(Vec2 from, Vec2 to, float radius_px, Plane& coverage) {
  const Window bounds{floor_int(std::min(from.x, to.x)), floor_int(std::min(from.y, to.y)),
                      ceil_int(std::max(from.x, to.x)), ceil_int(std::max(from.y, to.y))};
  const Window region = grown(bounds, ceil_int(radius_px), ceil_int(radius_px));
  const Vec2 segment = to - from;
  for_each_pixel(intersection(region, coverage.window()), [&](int x, int y) {
    const Vec2 offset = to_vec2(x, y) + Vec2{0.5F, 0.5F} - from;
    const float along = linear_step(dot(offset, segment), 0, squared_length(segment) + 1e-12F);
    float& value = *coverage.at<float>(x, y);
    value = std::clamp(radius_px - length(offset - segment * along), value, 1.0F);
  });
}

}  // namespace

void draw_strokes(std::span<const Stroke> strokes, const StrokeStyle& style, const Window& clip,
                  std::vector<Plane>& rgb) {
  if (strokes.empty()) return;
  Plane coverage = filled_plane(clip, SampleType::Float, 0);
  for (const Stroke& stroke : strokes) {
    for (std::size_t i = 1; i < stroke.size(); ++i) {
      rasterize_segment(stroke[i - 1], stroke[i], (style.width_px + 1) / 2, coverage);
    }
  }
  for (int c = 0; c < 3; ++c) {
    const auto blend = [color = style.color[c]](float value, float alpha) {
      return value + alpha * (color - value);
    };
    transform_region(clip, rgb[c], blend, rgb[c], coverage);
  }
}

void draw_text(std::string_view text, const Window& strip, float indent_px, float height_px,
               const DisplayColor& color, std::vector<Plane>& rgb) {
  const Vec2 corner{static_cast<float>(strip.x0) + indent_px,
                    (static_cast<float>(strip.y0 + strip.y1) - height_px) / 2};
  draw_strokes(layout_stroke_text(text, corner, height_px),
               {color, std::max(height_px / 7.5F, 1.1F)}, strip, rgb);
}

}  // namespace moblur
