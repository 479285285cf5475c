#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/review/strokes.h"
#include "core/review/view_transform.h"
#include "moblur/error.h"
#include "moblur/wedge.h"

namespace moblur {
namespace {

constexpr DisplayColor kBackgroundColor{0.09F, 0.09F, 0.1F};
constexpr DisplayColor kPrimaryTextColor{0.96F, 0.96F, 0.96F};
constexpr DisplayColor kSecondaryTextColor{0.66F, 0.67F, 0.7F};
constexpr DisplayColor kMarkColor{0.3F, 0.85F, 1};  // contrasts with warm highlights

float fit_text_height(std::string_view text, float preferred_px, float available_px) {
  return std::min(preferred_px,
                  std::max(available_px, 0.0F) / std::max(measure_text_width(text, 1), 1.0F));
}

// Each panel has its label above it, and the caption is at the bottom.
class Layout {
 public:
  Layout(int count, const Viewing& viewing, const SheetStyle& style) {
    const double width = viewing.window.width() * double{viewing.pixel_aspect};
    if (count == 0 || viewing.window.empty() || !(width > 0)) {
      throw Error(
          "the sheet has nothing to show; expected at least one angle and a crop that is not "
          "empty");
    }
    // A small image is enlarged by a whole factor, which keeps its pixels sharp.
    const double automatic = std::min(width * std::ceil(320 / width), 960.0);
    const double panel_width = style.panel_width_px > 0 ? style.panel_width_px : automatic;
    const double panel_height = std::max(viewing.window.height() * panel_width / width, 1.0);
    const auto to_pixels = [](double side) {
      return static_cast<int>(std::lround(std::min<double>(side, SheetStyle::kMaxSidePx + 1)));
    };
    panel_ = {0, 0, to_pixels(panel_width), to_pixels(panel_height)};
    gutter_ = std::max(panel_.width() / 60, 6);
    label_height_ = 4 * gutter_;
    const int square = count == 3 ? 3 : static_cast<int>(std::ceil(std::sqrt(count)));
    columns_ = std::min(style.columns > 0 ? style.columns : square, count);
    const double rows = std::ceil(static_cast<double>(count) / columns_);
    const int footer = style.caption.empty() ? gutter_ : 3 * gutter_;
    const auto to_even_pixels = [&](double side) { return (to_pixels(side) + 1) / 2 * 2; };
    sheet_ = {0, 0, to_even_pixels(gutter_ + 1.0 * columns_ * (panel_.width() + gutter_)),
              to_even_pixels(rows * (label_height_ + panel_.height()) + footer)};
    if (std::max(sheet_.width(), sheet_.height()) > SheetStyle::kMaxSidePx) {
      throw Error(fmt::format(
          "the sheet would be over {} pixels on a side: give fewer angles or narrower panels",
          SheetStyle::kMaxSidePx));
    }
  }

  const Window& sheet() const { return sheet_; }
  float unit_px() const { return static_cast<float>(gutter_); }

  Window get_panel_window(int index) const {
    const int x = gutter_ + index % columns_ * (panel_.width() + gutter_);
    const int y = label_height_ + index / columns_ * (label_height_ + panel_.height());
    return {x, y, x + panel_.width(), y + panel_.height()};
  }
  Window get_label_window(int index) const {
    const Window below = get_panel_window(index);
    return {below.x0, below.y0 - label_height_ + gutter_ * 3 / 4, below.x1, below.y0};
  }
  Window get_caption_window() const {
    return {gutter_, sheet_.y1 - 3 * gutter_, sheet_.x1 - gutter_, sheet_.y1};
  }

 private:
  Window sheet_;
  Window panel_;
  int gutter_ = 0;
  int label_height_ = 0;
  int columns_ = 0;
};

// The angle on the left, and optionally the highlight statistics on the right.
void draw_label(const WedgePanel& panel, const Window& strip, float unit_px, bool with_figures,
                std::vector<Plane>& sheet) {
  const std::string angle = fmt::format("{:g}°", panel.angle_deg);
  const float angle_height_px = 1.6F * unit_px;
  draw_text(angle, strip, unit_px / 4, angle_height_px, kPrimaryTextColor, sheet);
  if (!with_figures) return;
  const Highlights& highlights = panel.highlights;
  const float peak = highlights.peak_luminance;
  std::string figures = fmt::format("peak {:.{}f}", peak, peak < 10 ? 2 : peak < 100 ? 1 : 0);
  if (highlights.spots > 0) figures += fmt::format(" · glow {:.0f}%", 100 * highlights.share_kept);
  std::string loss;
  if (!highlights.lost_spots.empty()) {
    figures += " ·";
    loss = fmt::format(" {} of {} lost", highlights.lost_spots.size(), highlights.spots);
  }
  const float right = static_cast<float>(strip.width()) - unit_px / 4;
  const float available_px = right - measure_text_width(angle, angle_height_px) - unit_px;
  const float height_px = fit_text_height(figures + loss, std::max(unit_px, 7.0F), available_px);
  draw_text(figures, strip, right - measure_text_width(figures + loss, height_px), height_px,
            kSecondaryTextColor, sheet);
  draw_text(loss, strip, right - measure_text_width(loss, height_px), height_px, kMarkColor, sheet);
}

// A ring around each spot of the view, at its position on the panel.
std::vector<Stroke> make_rings(std::span<const Window> spots, const Window& view,
                               const Window& panel, float margin_px) {
  constexpr int kSides = 32;
  const double scale_x = static_cast<double>(panel.width()) / view.width();
  const double scale_y = static_cast<double>(panel.height()) / view.height();
  std::vector<Stroke> strokes;
  for (const Window& spot : spots) {
    const double x = panel.x0 + (spot.x0 - view.x0 + spot.width() / 2.0) * scale_x;
    const double y = panel.y0 + (spot.y0 - view.y0 + spot.height() / 2.0) * scale_y;
    const double radius_x = spot.width() * scale_x / std::numbers::sqrt2 + margin_px;
    const double radius_y = spot.height() * scale_y / std::numbers::sqrt2 + margin_px;
    Stroke& ring = strokes.emplace_back();
    for (int side = 0; side <= kSides; ++side) {
      const double angle = 2 * std::numbers::pi * side / kSides;
      ring.push_back({static_cast<float>(x + radius_x * std::cos(angle)),
                      static_cast<float>(y + radius_y * std::sin(angle))});
    }
  }
  return strokes;
}

}  // namespace

std::vector<Plane> contact_sheet(std::span<const WedgePanel> panels, const Viewing& viewing,
                                 const SheetStyle& style) {
  const int count = static_cast<int>(panels.size());
  const Layout layout(count, viewing, style);
  const float unit_px = layout.unit_px();
  std::vector<Plane> sheet;
  for (const float value : kBackgroundColor) {
    sheet.push_back(filled_plane(layout.sheet(), SampleType::Float, value));
  }
  for (int i = 0; i < count; ++i) {
    const Window region = layout.get_panel_window(i);
    const auto image =
        apply_view_transform(panels[i].beauty, viewing, {style.exposure_stops, style.tone}, region);
    for (int c = 0; c < 3; ++c) copy_region(image[c], region, sheet[c]);
    draw_label(panels[i], layout.get_label_window(i), unit_px, style.figures, sheet);
    if (style.mark_lost) {
      draw_strokes(make_rings(panels[i].highlights.lost_spots, viewing.window, region, unit_px / 2),
                   {kMarkColor, std::max(unit_px / 10, 1.0F)}, region, sheet);
    }
  }
  const Window footer = layout.get_caption_window();
  const float height_px = fit_text_height(style.caption, std::max(0.85F * unit_px, 7.0F),
                                          static_cast<float>(footer.width()) - unit_px / 2);
  draw_text(style.caption, footer, unit_px / 4, height_px, kSecondaryTextColor, sheet);
  return sheet;
}

}  // namespace moblur
