#include "core/decode/guided_upsampling.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/image/transform.h"

namespace moblur {
namespace {

// One of the two samples beside a pixel, along one axis.
struct Tap {
  int sample = 0;
  int guide = 0;  // the beauty's pixel at its center
  float distance = 0;
};

struct Span {
  int first = 0;
  int end = 0;
};

std::vector<std::array<Tap, 2>> compute_taps(Span pixels, Span from, Span to) {
  const double scale = static_cast<double>(from.end - from.first) / (to.end - to.first);
  std::vector<std::array<Tap, 2>> taps(pixels.end - pixels.first);
  for (int pixel = pixels.first; pixel < pixels.end; ++pixel) {
    const double position = (pixel - to.first + 0.5) * scale - 0.5;
    const bool is_in_display = pixel >= to.first && pixel < to.end;
    for (int i = 0; i < 2; ++i) {
      int sample = static_cast<int>(std::floor(position)) + i;
      if (is_in_display) sample = std::clamp(sample, 0, from.end - from.first - 1);
      const int guide = to.first + static_cast<int>(std::floor((sample + 0.5) / scale));
      taps[pixel - pixels.first][i] = {from.first + sample,
                                       std::clamp(guide, pixels.first, pixels.end - 1),
                                       static_cast<float>(std::abs(sample - position))};
    }
  }
  return taps;
}

// From 0 to 1 for each channel, whatever the exposure.
float compute_color_distance(const std::vector<Plane>& guides, Pixel a, Pixel b) {
  float total = 0;
  for (const Plane& guide : guides) {
    const float first = *guide.at<float>(a.x, a.y);
    const float second = *guide.at<float>(b.x, b.y);
    total += std::abs(first - second) / (std::abs(first) + std::abs(second) + 1e-3F);
  }
  return total;
}

}  // namespace

std::vector<Plane> upsample_guided(std::span<const Plane> planes, const Window& from,
                                   const Window& to, std::span<const LightChannel> beauty,
                                   float outside) {
  // Relative to the color distance: enough to select the nearest sample in a smooth image.
  constexpr float kDistanceCost = 0.1F;
  const Window window = beauty.empty() ? to : beauty[0].plane.window();
  std::vector<Plane> guides;
  for (const LightChannel& channel : beauty)
    guides.push_back(
        transform_planes(SampleType::Float, std::identity(), reframed(channel.plane, window)));
  const auto columns = compute_taps({window.x0, window.x1}, {from.x0, from.x1}, {to.x0, to.x1});
  const auto rows = compute_taps({window.y0, window.y1}, {from.y0, from.y1}, {to.y0, to.y1});
  std::vector<Plane> results;
  for (const Plane& plane : planes) results.emplace_back(window, plane.type());
  for_each_band(window, [&](const Window& band) {
    std::vector<Pixel> sources(band.width());
    std::vector<float> values(band.width());
    for (int y = band.y0; y < band.y1; ++y) {
      for (int i = 0; i < band.width(); ++i) {
        float min_cost = std::numeric_limits<float>::infinity();
        sources[i] = {columns[i][0].sample, rows[y - window.y0][0].sample};
        for (const Tap& row : rows[y - window.y0]) {
          for (const Tap& column : columns[i]) {
            const float cost =
                compute_color_distance(guides, {band.x0 + i, y}, {column.guide, row.guide}) +
                kDistanceCost * (row.distance + column.distance);
            if (cost < min_cost) {
              min_cost = cost;
              sources[i] = {column.sample, row.sample};
            }
          }
        }
      }
      for (std::size_t c = 0; c < planes.size(); ++c) {
        std::ranges::transform(sources, values.begin(), [&](Pixel at) {
          return planes[c].window().contains(at.x, at.y) ? planes[c].get(at.x, at.y) : outside;
        });
        write_floats(results[c], {band.x0, y, band.x1, y + 1}, values.data(), 0);
      }
    }
  });
  return results;
}

}  // namespace moblur
