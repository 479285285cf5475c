#include "moblur/wedge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/pipeline/blur_plan.h"
#include "core/review/view_transform.h"
#include "moblur/error.h"

namespace moblur {
namespace {

Highlights measure_highlights(const Plane& luminance, float threshold) {
  Highlights highlights;
  for_each_pixel(luminance.window(), [&](int x, int y) {
    const float value = *luminance.at<float>(x, y);
    highlights.peak_luminance = std::max(highlights.peak_luminance, value);
    if (value <= threshold) return;
    highlights.light_above += value - threshold;
    ++highlights.pixels_above;
  });
  return highlights;
}

}  // namespace

HighlightMeter::HighlightMeter(const Frame& sharp, const Viewing& viewing)
    : viewing_(viewing), motion_(sharp.motion) {
  const Window& window = viewing.window;
  const float threshold = viewing.bloom_threshold;
  if (window.empty())
    throw Error(
        fmt::format("the crop is {}x{}; expected at least 1x1", window.width(), window.height()));
  if (std::isnan(threshold) || threshold < 0) {
    throw Error(fmt::format("the bloom threshold is {}; expected 0 or more", threshold));
  }
  Plane luminance = compute_luminance(sharp.beauty, viewing);
  sharp_light_above_ = measure_highlights(luminance, threshold).light_above;

  // A flood fill, which zeroes each pixel as it joins a spot.
  Spot spot;
  const auto add_pixel = [&](int x, int y) {
    float& value = *luminance.at<float>(x, y);
    if (value <= threshold) return;
    value = 0;
    spot.push_back({x, y});
  };
  for_each_pixel(window, [&](int x, int y) {
    add_pixel(x, y);
    for (std::size_t i = 0; i < spot.size(); ++i)
      for_each_pixel(intersection(get_neighborhood({spot[i][0], spot[i][1]}, 1), window),
                     add_pixel);
    if (!spot.empty()) spots_.push_back(std::exchange(spot, {}));
  });
}

bool HighlightMeter::glows(const Spot& spot, const Plane& luminance, float time) const {
  return std::ranges::any_of(spot, [&](std::array<int, 2> pixel) {
    Pixel at{pixel[0], pixel[1]};
    if (contains(motion_.window(), at))
      at = at + round_to_pixel(get_trajectory(motion_, at).get_displacement(time));
    return contains(viewing_.window, at) && luminance.get(at.x, at.y) > viewing_.bloom_threshold;
  });
}

Highlights HighlightMeter::measure(std::span<const LightChannel> beauty,
                                   const Shutter& shutter) const {
  const Plane luminance = compute_luminance(beauty, viewing_);
  Highlights highlights = measure_highlights(luminance, viewing_.bloom_threshold);
  if (sharp_light_above_ > 0) highlights.share_kept = highlights.light_above / sharp_light_above_;
  highlights.spots = static_cast<int>(spots_.size());
  const auto middle = static_cast<float>(shutter.open_time() + shutter.duration() / 2);
  for (const Spot& spot : spots_) {
    if (glows(spot, luminance, middle)) continue;
    Window& bounds = highlights.lost_spots.emplace_back();
    for (const auto [x, y] : spot) bounds = bounding(bounds, {x, y, x + 1, y + 1});
  }
  return highlights;
}

std::vector<WedgePanel> wedge(const PreparedFrame& frame, const Neighbors& neighbors,
                              BlurSettings settings, std::span<const double> angles_deg,
                              const Viewing& viewing, const Plane& mask) {
  if (angles_deg.empty()) return {};
  settings.shutter.angle_deg = std::ranges::max(angles_deg);
  const RepairedFrames frames = repair_frames(frame, neighbors, settings);
  const std::vector<SourceFrame> sources = segment_sources(frames, settings);
  Frame sharp{frames.triplet.current().motion, frame.frame().beauty};
  for (std::size_t c = 0; c < sharp.beauty.size(); ++c)
    sharp.beauty[c].plane =
        frame.prepared().channels->read_planes({&c, 1}, sharp.motion.window(), true).at(c);
  const HighlightMeter meter(sharp, viewing);
  std::vector<WedgePanel> panels;
  for (const double angle_deg : angles_deg) {
    settings.shutter.angle_deg = angle_deg;
    validate(settings);
    // A closed shutter takes nothing from the neighbors.
    BlurResult blurred = angle_deg > 0 ? apply_plan(BlurPlan(frames, sources, settings, {}), {})
                                       : blur(frame, {}, settings);
    if (mask) hold_sharp(frame, mask, blurred);
    std::vector<LightChannel> beauty = sharp.beauty;
    for (std::size_t c = 0; c < beauty.size(); ++c) beauty[c].plane = blurred.beauty[c];
    panels.push_back({angle_deg, beauty, meter.measure(beauty, settings.shutter), blurred});
  }
  return panels;
}

}  // namespace moblur
