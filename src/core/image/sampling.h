#pragma once

// Sparse sampling of images, and order statistics of the samples.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/image/tiles.h"
#include "moblur/plane.h"

namespace moblur {

inline float sample_or_zero(const Plane& plane, int x, int y) {
  if (!plane.window().contains(x, y)) return 0;
  return plane.type() == SampleType::Float ? *plane.at<float>(x, y) : plane.get(x, y);
}

// The step of a regular grid that has at most about `count` pixels of `window`.
inline int get_grid_step(const Window& window, std::int64_t count) {
  int step = 1;
  while (window.area() > count * step * step) ++step;
  return step;
}

template <class Visit>
void for_each_grid_pixel(const Window& window, std::int64_t count, Visit visit) {
  for_each_step(window, get_grid_step(window, count), visit);
}

// Keeps at most `count` evenly spaced items.
template <class Item>
void subsample(std::vector<Item>& items, std::size_t count) {
  if (items.size() <= count) return;
  for (std::size_t i = 0; i < count; ++i) items[i] = items[i * items.size() / count];
  items.resize(count);
}

// The quantile at `fraction`, or 0 if there are no values. Reorders `values`.
inline float select_quantile(std::vector<float>& values, double fraction) {
  if (values.empty()) return 0;
  const auto nth = values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

// The vector length below which a renderer's motion is rounding error: a thousandth of the largest
// of `lengths`, outliers excepted.
inline float estimate_noise_floor(std::vector<float>& lengths) {
  constexpr double kOutlierCount = 12;
  const auto count = static_cast<double>(lengths.size());
  return 1e-3F * select_quantile(lengths, 1 - kOutlierCount / (count + 2 * kOutlierCount));
}

}  // namespace moblur
