#include "moblur/wedge.h"

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <set>

#include "core/review/stroke_font.h"
#include "moblur/discs.h"
#include "moblur/error.h"
#include "support/approx.h"
#include "support/planes.h"

namespace moblur {
namespace {

std::vector<LightChannel> render_exact_beauty(const DiscScene& scene, const Shutter& shutter) {
  const auto rgba = blurred_discs(scene, shutter);
  return {{rgba[0], Component::Red}, {rgba[1], Component::Green}, {rgba[2], Component::Blue}};
}

// A spark and a lamp, both eight times the threshold and both at 100 pixels a frame.
const DiscScene kScene{{0, 0, 160, 64},
                       {{60.5, 10.5, 2, 100, 0, {8, 8, 8}}, {60, 42, 12, 100, 0, {8, 8, 8}}}};

TEST_CASE("a long shutter loses the small highlight and keeps the large one") {
  const HighlightMeter meter(sharp_discs(kScene), {kScene.window});
  const auto at = [&](const Shutter& shutter) {
    return meter.measure(render_exact_beauty(kScene, shutter), shutter);
  };
  const Highlights closed = at({.angle_deg = 0});
  CHECK(closed.peak_luminance == test::approx(8));
  CHECK(closed.share_kept == test::approx(1));
  CHECK(closed.spots == 2);
  CHECK(closed.lost_spots.empty());
  // A streak's peak is the disc's radiance times its diameter over its displacement.
  CHECK(at({.angle_deg = 90}).lost_spots.empty());
  CHECK(at({.angle_deg = 90, .phase = ShutterPhase::Start}).lost_spots.empty());
  const Highlights half = at({});
  CHECK(half.peak_luminance == test::approx(8.0 * 24 / 50, 2e-3));
  REQUIRE(half.lost_spots.size() == 1);
  CHECK(half.lost_spots[0] == Window{58, 8, 63, 13});
  CHECK(half.share_kept < at({.angle_deg = 90}).share_kept);
}

TEST_CASE("highlights are measured as a plain sum over the view would") {
  const Window window{0, 0, 45, 20};
  Frame frame = sharp_discs({window});
  for (int c = 0; c < 3; ++c) {
    frame.beauty[c].plane = test::make_random_plane(window, c, SampleType::Half);
  }
  const Viewing viewing{.window = {4, -2, 41, 17}, .bloom_threshold = 0.6F};
  double peak = 0;
  double excess = 0;
  int above = 0;
  for (int y = 0; y < 17; ++y) {
    for (int x = 4; x < 41; ++x) {
      const auto channel = [&](int c) { return frame.beauty[c].plane.get(x, y); };
      const double luminance = 0.2126 * channel(0) + 0.7152 * channel(1) + 0.0722 * channel(2);
      peak = std::max(peak, luminance);
      excess += std::max(luminance - 0.6, 0.0);
      above += luminance > 0.6 ? 1 : 0;
    }
  }
  test::for_each_target([&] {
    const Highlights actual = HighlightMeter(frame, viewing).measure(frame.beauty, {});
    CHECK(actual.peak_luminance == test::approx(peak));
    CHECK(actual.light_above == test::approx(excess));
    CHECK(actual.pixels_above == above);
  });
  frame.beauty[1].plane.set(9, 9, std::nanf(""));
  CHECK(std::isfinite(HighlightMeter(frame, viewing).measure(frame.beauty, {}).light_above));
}

TEST_CASE("each panel of a wedge is a plain blur") {
  const Frame previous = sharp_discs(kScene, -1);
  const Frame frame = sharp_discs(kScene);
  for (const Method method : {Method::Layered, Method::Classic}) {
    BlurSettings settings{.method = method};
    const std::array angles{0.0, 45.0, 200.0};
    for (const WedgePanel& panel : wedge(frame, {&previous}, settings, angles, {kScene.window})) {
      settings.shutter.angle_deg = panel.angle_deg;
      CHECK(
          test::is_identical(panel.beauty[0].plane, blur(frame, {&previous}, settings).beauty[0]));
    }
  }
}

int count_near(const Plane& plane, double value) {
  int count = 0;
  for (int y = 0; y < plane.window().y1; ++y) {
    for (int x = 0; x < plane.window().x1; ++x) {
      count += std::abs(plane.get(x, y) - value) < 1e-4 ? 1 : 0;
    }
  }
  return count;
}

TEST_CASE("a sheet scales in linear light, and then exposes and encodes") {
  const Window window{0, 0, 640, 100};
  const Plane stripes = test::make_plane(window, [](int x, int) { return x % 2 == 0 ? 0.25F : 0; });
  const std::vector<WedgePanel> panels(2, {.beauty = {{stripes}}});
  const auto srgb = [](double radiance) { return 1.055 * std::pow(radiance, 1 / 2.4) - 0.055; };
  const auto count_pixels_at = [&](double radiance, float stops, Tone tone) {
    const SheetStyle style{.panel_width_px = 320, .exposure_stops = stops, .tone = tone};
    return count_near(contact_sheet(panels, {window}, style)[1], srgb(radiance));
  };
  test::for_each_target([&] {
    CHECK(count_pixels_at(0.25, 1, Tone::Soft) == 2 * 320 * 50);
    CHECK(count_pixels_at(0.85, 3, Tone::Soft) == 2 * 320 * 50);
    CHECK(count_pixels_at(1, 5, Tone::Clip) == 2 * 320 * 50);
  });
  CHECK_THROWS_AS(contact_sheet(panels, {window}, {.panel_width_px = 9000}), Error);
  CHECK_THROWS_AS(contact_sheet({}, {window}, {}), Error);
}

TEST_CASE("a gray channel is shown only in place of a missing color") {
  WedgePanel panel{180, render_exact_beauty(kScene, {})};
  const auto render_red = [&] { return contact_sheet({&panel, 1}, {kScene.window}, {})[0]; };
  const Plane expected = render_red();
  panel.beauty.push_back({filled_plane(kScene.window, SampleType::Float, 0.5F)});
  CHECK(test::is_identical(render_red(), expected));
  panel.beauty[0].component = Component::Gray;
  CHECK(test::is_identical(render_red(), expected));
}

TEST_CASE("labels and marks change the sheet") {
  WedgePanel panel{
      180, render_exact_beauty(kScene, {}), {.spots = 2, .lost_spots = {{58, 8, 63, 13}}}};
  const auto blue = [&](const SheetStyle& style) {
    return contact_sheet({&panel, 1}, {kScene.window}, style)[2];
  };
  const Plane plain = blue({});
  CHECK(test::compute_max_difference(blue({.mark_lost = true}), plain) > 0.5);
  panel.angle_deg = 130;
  CHECK(test::compute_max_difference(blue({}), plain) > 0.5);
}

TEST_CASE("each character has a glyph of its own, and any other is one box") {
  const auto shape = [](const std::string& text) {
    std::vector<float> numbers;
    for (const Stroke& stroke : layout_stroke_text(text, {}, 10)) {
      for (const Vec2 point : stroke) numbers.insert(numbers.end(), {point.x, point.y});
    }
    return numbers;
  };
  const std::string characters = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ%.,:-+_/()~";
  std::set shapes{shape("°"), shape("·")};
  for (const char character : characters) shapes.insert(shape({character}));
  CHECK(shapes.size() == characters.size() + 2);
  CHECK(shape("shot") == shape("SHOT"));
  CHECK(shape("é光") == shape("~~"));
}

}  // namespace
}  // namespace moblur
