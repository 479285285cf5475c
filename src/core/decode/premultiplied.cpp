#include "core/decode/decode.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/image/range.h"
#include "core/image/sampling.h"
#include "core/image/transform.h"

namespace moblur {
namespace {

// A pixel with 0 < alpha < 1.
struct EdgePixel {
  Pixel pixel;
  float alpha = 0;
  std::optional<Pixel> reference;  // its most opaque neighbor, if that is at least 2% more so
};

std::vector<EdgePixel> find_edge_pixels(const Plane& alpha, const Window& band) {
  if (compute_range(alpha, band).min >= 1) return {};
  const Window padded = grown(band, 1, 1);
  const std::ptrdiff_t stride = padded.width();
  std::vector<float> values(padded.area());
  read_floats(alpha, padded, values.data(), stride);
  std::vector<EdgePixel> pixels;
  for_each_pixel(band, [&](int x, int y) {
    const float* center = &values[(y - padded.y0) * stride + x - padded.x0];
    if (!(*center > 0 && *center < 1)) return;
    EdgePixel& edge = pixels.emplace_back(Pixel{x, y}, *center);
    float max_alpha = 1.02F * *center;
    for (const Pixel offset : kNeighborOffsets) {
      const float neighbor = center[offset.y * stride + offset.x];
      if (!(neighbor > max_alpha && neighbor <= 1)) continue;
      max_alpha = neighbor;
      edge.reference = edge.pixel + offset;
    }
  });
  return pixels;
}

// Whether the pixel's distance from `origin` is proportional to alpha, and not constant. None if
// that cannot be determined.
std::optional<bool> scales_with_alpha(const EdgePixel& edge, std::span<const Plane> planes,
                                      const Plane& alpha, float origin) {
  if (!edge.reference) return std::nullopt;
  const auto [x, y] = *edge.reference;
  const float ratio = edge.alpha / alpha.get(x, y);
  float premultiplied_error = 0;
  float straight_error = 0;
  bool is_nonzero = false;
  for (const Plane& plane : planes) {
    const float value = sample_or_zero(plane, edge.pixel.x, edge.pixel.y) - origin;
    const float reference = sample_or_zero(plane, x, y) - origin;
    premultiplied_error += std::abs(value - ratio * reference);
    straight_error += std::abs(value - reference);
    is_nonzero = is_nonzero || value != 0;
  }
  if (premultiplied_error + straight_error == 0) return std::nullopt;
  // An unfiltered pass has a value on one side and zero on the other, which is no
  // premultiplication.
  return is_nonzero && premultiplied_error < 0.5F * ratio * straight_error;
}

}  // namespace

bool undo_premultiplication(std::span<Plane> planes, const Plane& alpha, float offset,
                            std::optional<bool> is_premultiplied) {
  if (!alpha || planes.empty() || is_premultiplied == false) return false;
  const TileGrid bands = make_bands(alpha.window());
  const auto edges = parallel_map(
      bands.count(), [&](int band) { return find_edge_pixels(alpha, bands.tile(band)); });
  const std::vector<Plane> stored(planes.begin(), planes.end());
  const auto count_votes = [&](float origin, bool vote) {
    const auto counts = parallel_map(bands.count(), [&](int band) {
      return std::ranges::count_if(edges[band], [&](const EdgePixel& edge) {
        return scales_with_alpha(edge, stored, alpha, origin) == vote;
      });
    });
    return std::reduce(counts.begin(), counts.end());
  };
  const float origin = offset != 0 && count_votes(offset, true) > count_votes(0, true) ? offset : 0;
  const auto votes_for = count_votes(origin, true);
  const auto votes_against = count_votes(origin, false);
  // Fewer pixels pass the test by chance.
  if (!is_premultiplied && (votes_for < 8 || 10 * votes_for < votes_against)) return false;
  for (Plane& plane : planes) plane = transform_planes(SampleType::Float, std::identity(), plane);
  parallel_for(bands.count(), [&](int band) {
    for (const EdgePixel& edge : edges[band]) {
      if (!is_premultiplied &&
          !scales_with_alpha(edge, stored, alpha, origin).value_or(votes_for > votes_against))
        continue;
      for (Plane& plane : planes) {
        if (!contains(plane.window(), edge.pixel)) continue;
        float& value = *plane.at<float>(edge.pixel.x, edge.pixel.y);
        value = origin + (value - origin) / edge.alpha;
      }
    }
  });
  return true;
}

}  // namespace moblur
