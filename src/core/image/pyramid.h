#pragma once

// Image pyramids and the filters that they are made of. Borders are clamped.

#include <vector>

#include "core/image/image.h"

namespace moblur {

// The pixels of a level downsampled by `factor` that cover `region`, which is not negative.
inline Window to_level(const Window& region, int factor) {
  return {region.x0 / factor, region.y0 / factor, (region.x1 + factor - 1) / factor,
          (region.y1 + factor - 1) / factor};
}

inline Vec2 to_level(Vec2 position, int factor) {
  return (position + Vec2{0.5F, 0.5F}) * (1 / static_cast<float>(factor)) - Vec2{0.5F, 0.5F};
}

// Through the binomial filter 1 2 1.
template <class T>
T sample_binomial(const Image<T>& image, int x, int y) {
  const int left = std::max(x - 1, 0);
  const int right = std::min(x + 1, image.width() - 1);
  const auto filter_row = [&](int row) {
    const T* values = &image.get_clamped(0, row);
    return values[left] + values[right] + values[x] * 2.0F;
  };
  return (filter_row(y - 1) + filter_row(y + 1) + filter_row(y) * 2.0F) * (1 / 16.0F);
}

template <class T>
Image<T> blur_binomial(Image<T> image, int iterations = 1) {
  for (; iterations > 0; --iterations)
    image = make_image(image.window(), [&](int x, int y) { return sample_binomial(image, x, y); });
  return image;
}

// Through the binomial filter 1 3 3 1.
template <class T>
Image<T> downsample_2x(const Image<T>& image) {
  return make_image(to_level(image.window(), 2), [&](int x, int y) {
    const int left = std::max(2 * x - 1, 0);
    const int second = std::min(2 * x + 1, image.width() - 1);
    const int right = std::min(2 * x + 2, image.width() - 1);
    const auto filter_row = [&](int row) {
      const T* values = &image.get_clamped(0, row);
      return values[left] + values[right] + (values[2 * x] + values[second]) * 3.0F;
    };
    return (filter_row(2 * y - 1) + filter_row(2 * y + 2) +
            (filter_row(2 * y) + filter_row(2 * y + 1)) * 3.0F) *
           (1 / 64.0F);
  });
}

// From `image` down to the first level with no side longer than `max_side`.
template <class T>
std::vector<Image<T>> build_pyramid(const Image<T>& image, int max_side) {
  std::vector levels{image};
  while (std::max(levels.back().width(), levels.back().height()) > max_side)
    levels.push_back(downsample_2x(levels.back()));
  return levels;
}

// Pull-push interpolation (Gortler and others 1996), in place: the sum of all pyramid levels, each
// weighted by `falloff` times the finer one's weight. Dividing the result for weighted samples by
// that for their weights fills holes of any size, linearly in the samples.
template <class T>
Image<T> pull_push(const Image<T>& samples, float falloff) {
  std::vector<Image<T>> levels = build_pyramid(samples, 1);
  for (std::size_t level = levels.size() - 1; level > 0; --level) {
    const Image<T>& coarse = levels[level];
    Image<T>& fine = levels[level - 1];
    parallel_for_pixels(fine.window(), [&](int x, int y) {
      const int far_x = std::clamp(x / 2 + x % 2 * 2 - 1, 0, coarse.width() - 1);
      const auto filter_row = [&](const T* row) { return row[x / 2] * 3.0F + row[far_x]; };
      fine(x, y) = fine(x, y) + (filter_row(&coarse(0, y / 2)) * 3.0F +
                                 filter_row(&coarse.get_clamped(0, y / 2 + y % 2 * 2 - 1))) *
                                    (falloff / 16);
    });
  }
  return levels.front();
}

}  // namespace moblur
