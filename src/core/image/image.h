#pragma once

#include <algorithm>
#include <memory>

#include "core/image/color.h"
#include "core/image/memory.h"
#include "core/image/tiles.h"

namespace moblur {

// The image type of all intermediate results: any trivially copyable T, with its origin at (0, 0)
// and unpadded rows. Copies share their pixels. Input and output channels are Planes.
template <class T>
class Image {
 public:
  Image() = default;
  // With the size of `window`. The pixels start undefined.
  explicit Image(const Window& window)
      : width_(window.width()),
        height_(window.height()),
        memory_(allocate_pixels(std::max<std::size_t>(window.area(), 1) * sizeof(T))) {}
  Image(const Window& window, const T& value) : Image(window) {
    std::fill_n(data(), window.area(), value);
  }

  explicit operator bool() const { return memory_ != nullptr; }
  Window window() const { return {0, 0, width_, height_}; }
  int width() const { return width_; }
  int height() const { return height_; }
  T* data() const { return reinterpret_cast<T*>(memory_.get()); }

  T& operator()(int x, int y) { return data()[y * width_ + x]; }
  const T& operator()(int x, int y) const { return data()[y * width_ + x]; }
  T& operator[](Pixel pixel) { return (*this)(pixel.x, pixel.y); }
  const T& operator[](Pixel pixel) const { return (*this)(pixel.x, pixel.y); }

  // Whether `position` lies inside a pixel.
  bool covers(Vec2 position) const {
    return position.x > -0.5F && position.y > -0.5F &&
           position.x < static_cast<float>(width_) - 0.5F &&
           position.y < static_cast<float>(height_) - 0.5F;
  }

  // The rest clamp to the border.
  const T& get_clamped(int x, int y) const { return (*this)[clamp_to_window({x, y}, window())]; }
  Pixel find_nearest(Vec2 position) const {
    const auto [x, y] = clamp_position(position);
    return {static_cast<int>(2 * x + 1) >> 1, static_cast<int>(2 * y + 1) >> 1};
  }
  const T& sample_nearest(Vec2 position) const { return (*this)[find_nearest(position)]; }
  [[gnu::always_inline]] T sample_linear(Vec2 position) const {
    const Vec2 clamped = clamp_position(position);
    const int x = static_cast<int>(clamped.x);
    const int y = static_cast<int>(clamped.y);
    const Vec2 fraction = clamped - to_vec2(x, y);
    const T* above = &(*this)(x, y);
    const T* below = above + (y + 1 < height_ ? width_ : 0);
    const int right = static_cast<int>(x + 1 < width_);
    const T top = above[0] + (above[right] - above[0]) * fraction.x;
    const T bottom = below[0] + (below[right] - below[0]) * fraction.x;
    return top + (bottom - top) * fraction.y;
  }
  // The transpose of sample_linear. The image is at least 2x2.
  void splat_linear(Vec2 position, const T& value) {
    const Vec2 clamped = clamp_position(position);
    const int x = std::min(static_cast<int>(clamped.x), width_ - 2);
    const int y = std::min(static_cast<int>(clamped.y), height_ - 2);
    const Vec2 fraction = clamped - to_vec2(x, y);
    for (const int row : {0, 1}) {
      const T part = value * (row == 0 ? 1 - fraction.y : fraction.y);
      (*this)(x, y + row) += part * (1 - fraction.x);
      (*this)(x + 1, y + row) += part * fraction.x;
    }
  }

 private:
  Vec2 clamp_position(Vec2 position) const {
    return {std::min(std::max(position.x, 0.0F), static_cast<float>(width_ - 1)),
            std::min(std::max(position.y, 0.0F), static_cast<float>(height_ - 1))};
  }

  int width_ = 0;
  int height_ = 0;
  std::shared_ptr<std::byte> memory_;
};

using FlagImage = Image<std::uint8_t>;

// The image whose pixels are compute(x, y), evaluated in parallel. `window` starts at (0, 0).
template <class Compute, class T = std::invoke_result_t<Compute, int, int>>
Image<T> make_image(const Window& window, Compute compute) {
  Image<T> image(window);
  parallel_for_pixels(window, [&](int x, int y) { image(x, y) = compute(x, y); });
  return image;
}

// Zero across the right and bottom borders.
inline Gradient get_gradient(const Image<Color>& image, int x, int y) {
  const Color center = image(x, y);
  return {image(std::min(x + 1, image.width() - 1), y) - center,
          image(x, std::min(y + 1, image.height() - 1)) - center};
}

}  // namespace moblur
