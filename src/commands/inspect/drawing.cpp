#include "commands/inspect/drawing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/image/sampling.h"
#include "core/motion/shutter_interval.h"
#include "core/review/strokes.h"

namespace moblur {
namespace {

constexpr int kPanelPx = 800;  // the longer side
constexpr int kCaptionPx = 28;
constexpr int kStreakSpacingPx = 32;

// Red, green and blue.
using Canvas = std::vector<Plane>;

void set_pixel(Canvas& canvas, int x, int y, const DisplayColor& color) {
  for (int i = 0; i < 3; ++i) *canvas[i].at<float>(x, y) = color[i];
}

void draw_caption(Canvas& canvas, const std::string& text, const Window& panel) {
  draw_text(text, {panel.x0, panel.y1, panel.x1, panel.y1 + kCaptionPx}, 8, 11, {0.9F, 0.9F, 0.9F},
            canvas);
}

// Right is red, down is yellow-green, left is cyan and up is violet.
DisplayColor velocity_to_color(Vec2 velocity, float top_speed) {
  const float strength = std::sqrt(std::min(length(velocity) / top_speed, 1.0F));
  const float angle = std::atan2(velocity.y, velocity.x);
  DisplayColor color;
  for (int i = 0; i < 3; ++i) {
    const float wave = std::cos(angle - static_cast<float>(i) * 2 * std::numbers::pi_v<float> / 3);
    color[i] = 0.12F + 0.75F * strength * (0.5F + 0.5F * wave);
  }
  return color;
}

// Shows a field over the display window, which fills the panel.
struct Panel {
  const MotionField& field;
  Window display;
  Window bounds;

  float get_zoom() const {
    return static_cast<float>(bounds.width()) / static_cast<float>(display.width());
  }

  // Calls visit(x, y, field_x, field_y) for every step-th pixel of the panel that the field covers.
  template <class Visit>
  void for_each_pixel(int step, Visit visit) const {
    for (int y = bounds.y0 + step / 2; y < bounds.y1; y += step) {
      for (int x = bounds.x0 + step / 2; x < bounds.x1; x += step) {
        const Vec2 source =
            (to_vec2(x - bounds.x0, y - bounds.y0) + Vec2{0.5F, 0.5F}) * (1 / get_zoom());
        const int field_x = display.x0 + floor_int(source.x);
        const int field_y = display.y0 + floor_int(source.y);
        if (field.window().contains(field_x, field_y)) visit(x, y, field_x, field_y);
      }
    }
  }
};

// streak(field_x, field_y) gives a pixel's offsets at the start, middle and end of the exposure.
template <class Streak>
void draw_streaks(Canvas& canvas, const Panel& panel, Streak streak) {
  std::vector<Stroke> first_halves;
  std::vector<Stroke> second_halves;
  panel.for_each_pixel(kStreakSpacingPx, [&](int x, int y, int field_x, int field_y) {
    std::array<Vec2, 3> path = streak(field_x, field_y);
    for (Vec2& offset : path) offset = to_vec2(x, y) + Vec2{0.5F, 0.5F} + offset * panel.get_zoom();
    if (length(path[2] - path[0]) == 0) return;
    first_halves.push_back({path[0], path[1]});
    second_halves.push_back({path[1], path[2]});
  });
  draw_strokes(first_halves, {{0, 0, 0}, 1.5F}, panel.bounds, canvas);
  draw_strokes(second_halves, {{1, 1, 1}, 1.5F}, panel.bounds, canvas);
}

void draw_illumination_flow(Canvas& canvas, const Panel& panel,
                            const std::optional<IlluminationFlow>& illumination,
                            const BlurSettings& settings) {
  if (!illumination) {
    draw_caption(canvas, "No moving shadows or reflections were found.", panel.bounds);
    return;
  }
  float top_speed = std::max(max_speed_px(panel.field), 1e-6F);
  panel.for_each_pixel(4, [&](int /*x*/, int /*y*/, int field_x, int field_y) {
    const FlowSample flow = illumination->sample({field_x, field_y});
    top_speed = std::max(top_speed, length(flow.get_velocity()) * flow.confidence);
  });
  panel.for_each_pixel(1, [&](int x, int y, int field_x, int field_y) {
    const FlowSample flow = illumination->sample({field_x, field_y});
    const float gray =
        0.6F * (1 - std::sqrt(std::min(length(flow.get_velocity()) / top_speed, 1.0F)));
    DisplayColor color = velocity_to_color(flow.get_velocity(), top_speed);
    for (float& value : color) value = 0.02F + (value + gray) * flow.confidence;
    set_pixel(canvas, x, y, color);
  });
  const ShutterInterval exposure(settings.shutter, settings.max_radius_px);
  draw_streaks(canvas, panel, [&](int x, int y) {
    const FlowSample flow = illumination->sample({x, y});
    return flow.confidence < 0.5F ? std::array<Vec2, 3>{}
                                  : exposure.compute_streak(Trajectory::from_vectors(
                                        flow.vectors.previous, flow.vectors.next));
  });
  draw_caption(canvas, "Motion of shadows and reflections. Gray is static on the screen.",
               panel.bounds);
}

void draw_vectors(Canvas& canvas, const Panel& panel, const BlurSettings& settings) {
  const float top_speed = max_speed_px(panel.field);
  panel.for_each_pixel(1, [&](int x, int y, int field_x, int field_y) {
    set_pixel(canvas, x, y,
              velocity_to_color(get_velocity(panel.field, {field_x, field_y}),
                                std::max(top_speed, 1e-6F)));
  });
  const ShutterInterval exposure(settings.shutter, settings.max_radius_px);
  draw_streaks(canvas, panel, [&](int x, int y) {
    return exposure.compute_streak(get_trajectory(panel.field, {x, y}));
  });
  draw_caption(
      canvas, fmt::format("Up to {:.1f} px per frame. Streaks run from black to white.", top_speed),
      panel.bounds);
}

void draw_depth(Canvas& canvas, const Panel& panel) {
  std::vector<float> depths;
  panel.for_each_pixel(4, [&](int /*x*/, int /*y*/, int field_x, int field_y) {
    depths.push_back(get_depth(panel.field, {field_x, field_y}));
  });
  std::erase_if(depths, [](float depth) { return std::isinf(depth); });
  const float near = select_quantile(depths, 0.002);
  const float far = select_quantile(depths, 0.998);
  panel.for_each_pixel(1, [&](int x, int y, int field_x, int field_y) {
    const float depth = get_depth(panel.field, {field_x, field_y});
    const float fraction =
        far > near ? std::clamp(std::log(depth / near) / std::log(far / near), 0.0F, 1.0F) : 0;
    const float gray = 1 - 0.8F * fraction;
    set_pixel(
        canvas, x, y,
        std::isinf(depth) ? DisplayColor{0.03F, 0.07F, 0.25F} : DisplayColor{gray, gray, gray});
  });
  draw_caption(canvas,
               fmt::format("Depth from {:.4g} (white) to {:.4g}. Blue is empty.", near, far),
               panel.bounds);
}

}  // namespace

raster::RasterImage draw_motion(const std::vector<MotionView>& views, const Window& display,
                                const BlurSettings& settings) {
  const double zoom = static_cast<double>(kPanelPx) / std::max(display.width(), display.height());
  const int width = std::max(static_cast<int>(display.width() * zoom), 1);
  const int height = std::max(static_cast<int>(display.height() * zoom), 1);
  const int row_px = height + kCaptionPx;
  Canvas canvas;
  for (int i = 0; i < 3; ++i) {
    canvas.push_back(filled_plane({0, 0, 3 * width, row_px * static_cast<int>(views.size())},
                                  SampleType::Float, 0.05F));
  }
  int top = 0;
  for (const auto& [field, illumination] : views) {
    draw_vectors(canvas, {field, display, {0, top, width, top + height}}, settings);
    draw_depth(canvas, {field, display, {width, top, 2 * width, top + height}});
    draw_illumination_flow(canvas, {field, display, {2 * width, top, 3 * width, top + height}},
                           illumination, settings);
    top += row_px;
  }
  return {canvas};
}

}  // namespace moblur
