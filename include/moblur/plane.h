#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "moblur/window.h"

namespace [[gnu::visibility("default")]] moblur {

enum class SampleType : std::uint8_t { Half, Float, Uint };

constexpr int sample_bytes(SampleType type) { return type == SampleType::Half ? 2 : 4; }

// One channel in the caller's own memory. Pixel (x, y) lies at
// corner + (x - window.x0) * x_stride_bytes + (y - window.y0) * y_stride_bytes, so channels may be
// interleaved, and an image stored bottom-up has its last row as the corner and a negative stride.
template <class Void>
struct PixelView {
  Void* corner = nullptr;
  Window window;
  SampleType type = SampleType::Float;
  std::ptrdiff_t x_stride_bytes = 0;
  std::ptrdiff_t y_stride_bytes = 0;
};
using InputView = PixelView<const void>;
using OutputView = PixelView<void>;

// One channel of an image, in the type that its file has. Copies of a plane share its pixels, so
// passing a channel through costs nothing; write only to a plane that you have just made.
class Plane {
 public:
  // Rows start on a multiple of this and are padded to one, so whole vectors can be loaded.
  static constexpr int kAlignmentBytes = 64;

  Plane() = default;
  // The samples start undefined.
  Plane(const Window& window, SampleType type);
  // A view serves wherever a plane does. Its pixels are copied, so they may change afterwards.
  Plane(const InputView& view);

  const Window& window() const { return window_; }
  SampleType type() const { return type_; }
  std::ptrdiff_t stride_bytes() const { return stride_bytes_; }
  explicit operator bool() const { return pixels_ != nullptr; }
  // Whether a copy would see a change to the pixels.
  bool is_shared() const { return pixels_.use_count() > 1; }
  bool shares_pixels(const Plane& other) const { return pixels_ == other.pixels_; }

  // The address of pixel (x, y). T is float, std::uint32_t, std::uint16_t for the bits of a half,
  // or std::byte for any type.
  template <class T>
  const T* at(int x, int y) const {
    return reinterpret_cast<const T*>(pixels_.get() + offset_bytes<T>(x, y));
  }
  template <class T>
  T* at(int x, int y) {
    return reinterpret_cast<T*>(pixels_.get() + offset_bytes<T>(x, y));
  }

  // One sample of any type as a float. Loops over many should use read_floats and write_floats.
  float get(int x, int y) const;
  void set(int x, int y, float value);

 private:
  template <class T>
  std::ptrdiff_t offset_bytes(int x, int y) const {
    const std::ptrdiff_t size = sizeof(T) == 1 ? sample_bytes(type_) : int{sizeof(T)};
    return (y - window_.y0) * stride_bytes_ + (x - window_.x0) * size;
  }

  Window window_;
  SampleType type_ = SampleType::Float;
  std::ptrdiff_t stride_bytes_ = 0;
  std::shared_ptr<std::byte> pixels_;
};

// A new plane in which every sample is `value`.
Plane filled_plane(const Window& window, SampleType type, float value);

// The plane over another window, bit for bit, with `outside` in new pixels. An equal window shares
// the pixels.
Plane reframed(const Plane& plane, const Window& window, float outside = 0);

// A copy with pixels of its own.
Plane cloned(const Plane& plane);
// Makes it such a copy, if that is what it takes to write to it.
void unshare(Plane& plane);

// Copies a region that lies inside both planes, which have one type, bit for bit.
void copy_region(const Plane& from, const Window& region, Plane& to);

// Fills all of the view, with 0 beyond the plane's window. Samples of one type are copied bit for
// bit.
void copy_to(const Plane& plane, const OutputView& view);

// What a read finds beyond a plane's window.
enum class Outside : std::uint8_t { Zero, Nearest };

// Converts a region to floats, with rows `stride` floats apart. The region may leave the window.
void read_floats(const Plane& plane, const Window& region, float* out, std::ptrdiff_t stride,
                 Outside outside = Outside::Zero);

// Stores floats in a region inside the window, rounding to the plane's type.
void write_floats(Plane& plane, const Window& region, const float* in, std::ptrdiff_t stride);

}  // namespace moblur
