#include "core/image/nonfinite.h"

#include <atomic>

#include "core/image/tiles.h"

namespace moblur {
namespace {

template <class Visit>
void for_each_nonfinite(const Plane& plane, const Window& region, Visit visit) {
  for_each_band(region, [&](const Window& band) {
    if (compute_range(plane, band).is_finite()) return;
    for_each_pixel(band, [&](int x, int y) {
      if (!std::isfinite(plane.get(x, y))) visit(x, y);
    });
  });
}

// None if a sample is not finite.
std::optional<Range> compute_finite_range(const Plane& plane) {
  if (plane.window().empty()) return Range();
  const TileGrid bands = make_bands(plane.window());
  const std::vector<Range> ranges =
      parallel_map(bands.count(), [&](int band) { return compute_range(plane, bands.tile(band)); });
  if (!std::ranges::all_of(ranges, &Range::is_finite)) return std::nullopt;
  return std::ranges::fold_left_first(ranges, unite_ranges);
}

float average_finite_neighbors(const Plane& plane, Pixel pixel) {
  double total = 0;
  int count = 0;
  for_each_pixel(intersection(get_neighborhood(pixel, 1), plane.window()), [&](int x, int y) {
    if (!std::isfinite(plane.get(x, y))) return;
    total += plane.get(x, y);
    ++count;
  });
  return count > 0 ? static_cast<float>(total / count) : 0;
}

}  // namespace

FinitePlane replace_nonfinite(const Plane& plane) {
  if (const auto range = compute_finite_range(plane)) return {plane, 0, *range};
  Plane finite = cloned(plane);
  std::atomic<std::int64_t> count = 0;
  for_each_nonfinite(plane, plane.window(), [&](int x, int y) {
    finite.set(x, y, average_finite_neighbors(plane, {x, y}));
    ++count;
  });
  return {finite, count, compute_finite_range(finite).value_or(Range())};
}

void restore_nonfinite(const Plane& original, const Window& region, Plane& blurred) {
  unshare(blurred);
  for_each_nonfinite(original,
                     intersection(region, intersection(original.window(), blurred.window())),
                     [&](int x, int y) { copy_region(original, {x, y, x + 1, y + 1}, blurred); });
}

}  // namespace moblur
