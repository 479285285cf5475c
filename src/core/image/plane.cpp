#include "moblur/plane.h"

#include <Imath/half.h>

#include <cstring>
#include <tuple>
#include <vector>

#include "core/image/memory.h"
#include "core/image/transform.h"

namespace moblur {
namespace {

template <int kBytes>
void copy_samples(const InputView& from, const OutputView& to) {
  const Window& window = to.window;
  for_each_band(window, [&](const Window& band) {
    for (int y = band.y0 - window.y0; y < band.y1 - window.y0; ++y) {
      const auto* in = static_cast<const std::byte*>(from.corner) + y * from.y_stride_bytes;
      auto* out = static_cast<std::byte*>(to.corner) + y * to.y_stride_bytes;
      const auto [count, in_step, out_step] =
          std::tuple(window.width(), from.x_stride_bytes, to.x_stride_bytes);
      for (int x = 0; x < count; ++x) std::memcpy(out + x * out_step, in + x * in_step, kBytes);
    }
  });
}

// Both have one window and type.
void copy_view(const InputView& from, const OutputView& to) {
  to.type == SampleType::Half ? copy_samples<2>(from, to) : copy_samples<4>(from, to);
}

template <class Void>
PixelView<Void> make_view(Plane& plane) {
  const Window& window = plane.window();
  return {plane.at<std::byte>(window.x0, window.y0), window, plane.type(),
          sample_bytes(plane.type()), plane.stride_bytes()};
}

}  // namespace

Plane::Plane(const InputView& view) : Plane(view.window, view.type) {
  copy_view(view, make_view<void>(*this));
}

Plane::Plane(const Window& window, SampleType type) : window_(window), type_(type) {
  if (window.empty()) return;
  stride_bytes_ = round_up(window.width() * sample_bytes(type), kAlignmentBytes);
  // One spare vector lets an unaligned load start at the last pixel.
  pixels_ = allocate_pixels(stride_bytes_ * window.height() + kAlignmentBytes);
}

float Plane::get(int x, int y) const {
  if (type_ == SampleType::Half) return imath_half_to_float(*at<std::uint16_t>(x, y));
  if (type_ == SampleType::Uint) return static_cast<float>(*at<std::uint32_t>(x, y));
  return *at<float>(x, y);
}

void Plane::set(int x, int y, float value) { write_floats(*this, {x, y, x + 1, y + 1}, &value, 0); }

Plane filled_plane(const Window& window, SampleType type, float value) {
  Plane plane(window, type);
  if (window.empty()) return plane;
  const std::vector<float> row(window.width(), value);
  for_each_band(window, [&](const Window& band) { write_floats(plane, band, row.data(), 0); });
  return plane;
}

void copy_region(const Plane& from, const Window& region, Plane& to) {
  if (region.empty()) return;
  const auto row_bytes = static_cast<std::size_t>(region.width()) * sample_bytes(from.type());
  for (int y = region.y0; y < region.y1; ++y) {
    std::memcpy(to.at<std::byte>(region.x0, y), from.at<std::byte>(region.x0, y), row_bytes);
  }
}

Plane reframed(const Plane& plane, const Window& window, float outside) {
  if (window == plane.window()) return plane;
  Plane result = filled_plane(window, plane.type(), outside);
  for_each_band(intersection(window, plane.window()),
                [&](const Window& band) { copy_region(plane, band, result); });
  return result;
}

void copy_to(const Plane& plane, const OutputView& view) {
  Plane fitted = reframed(plane, view.window);
  if (plane.type() != view.type) fitted = transform_planes(view.type, std::identity(), fitted);
  copy_view(make_view<const void>(fitted), view);
}

Plane cloned(const Plane& plane) {
  Plane result(plane.window(), plane.type());
  for_each_band(plane.window(), [&](const Window& band) { copy_region(plane, band, result); });
  return result;
}

void unshare(Plane& plane) {
  if (plane.is_shared()) plane = cloned(plane);
}

}  // namespace moblur
