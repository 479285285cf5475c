// Conversion between a plane's sample type and float, planar or interleaved.

#include <Imath/half.h>

#include <algorithm>
#include <cstring>

#include "core/image/channel_group.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/image/convert.cpp"
#include <hwy/foreach_target.h>

#include "core/image/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {

// Below AVX2 Highway converts halves in software, and version 1.0 loses infinities there.
constexpr bool kHardwareHalf = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;
constexpr hn::Rebind<hwy::float16_t, decltype(kF)> kHalves;

// `row` has samples of `type`. These two access a whole vector.
HWY_INLINE Floats load_samples(const std::byte* row, SampleType type, int x) {
  if (type == SampleType::Float) return load(reinterpret_cast<const float*>(row) + x);
  if (type == SampleType::Half && kHardwareHalf)
    return hn::PromoteTo(kF, hn::LoadU(kHalves, reinterpret_cast<const hwy::float16_t*>(row) + x));
  std::array<float, kLanes> values;
  if (type == SampleType::Uint) {
    std::copy_n(reinterpret_cast<const std::uint32_t*>(row) + x, kLanes, values.begin());
  } else {
    const auto* bits = reinterpret_cast<const std::uint16_t*>(row) + x;
    std::transform(bits, bits + kLanes, values.begin(), imath_half_to_float);
  }
  return load(values.data());
}

HWY_INLINE void store_samples(Floats vector, std::byte* row, SampleType type, int x) {
  if (type == SampleType::Float) return store(vector, reinterpret_cast<float*>(row) + x);
  if (type == SampleType::Half && kHardwareHalf) {
    return hn::StoreU(hn::DemoteTo(kHalves, vector), kHalves,
                      reinterpret_cast<hwy::float16_t*>(row) + x);
  }
  std::array<float, kLanes> values;
  store(vector, values.data());
  if (type == SampleType::Half) {
    std::ranges::transform(values, reinterpret_cast<std::uint16_t*>(row) + x, imath_float_to_half);
    return;
  }
  std::ranges::transform(values, reinterpret_cast<std::uint32_t*>(row) + x, [](float value) {
    return value > 0 ? static_cast<std::uint32_t>(std::min<double>(value, UINT32_MAX)) : 0;
  });
}

// In both of these, a row's last vector overlaps the one before it.
void read_inside(const Plane& plane, const Window& region, float* output, std::ptrdiff_t stride) {
  const SampleType type = plane.type();
  const int last = region.width() - kLanes;
  for (int y = region.y0; y < region.y1; ++y, output += stride) {
    const std::byte* row = plane.at<std::byte>(region.x0, y);
    if (last < 0) {
      std::array<float, kLanes> values;
      store(load_samples(row, type, 0), values.data());
      std::copy_n(values.begin(), region.width(), output);
      continue;
    }
    for (int x = 0; x < last; x += kLanes) store(load_samples(row, type, x), output + x);
    store(load_samples(row, type, last), output + last);
  }
}

void write_inside(Plane& plane, const Window& region, const float* input, std::ptrdiff_t stride) {
  const SampleType type = plane.type();
  const int last = region.width() - kLanes;
  for (int y = region.y0; y < region.y1; ++y, input += stride) {
    std::byte* row = plane.at<std::byte>(region.x0, y);
    if (last < 0) {
      std::array<float, kLanes> values{};
      std::copy_n(input, region.width(), values.begin());
      store_samples(load(values.data()), reinterpret_cast<std::byte*>(values.data()), type, 0);
      std::memcpy(row, values.data(), region.width() * sample_bytes(type));
      continue;
    }
    for (int x = 0; x < last; x += kLanes) store_samples(load(input + x), row, type, x);
    store_samples(load(input + last), row, type, last);
  }
}

// The rows of a plane from a region's corner on, held in registers. It reads zero with no plane.
struct RowReader {
  RowReader(const Plane& plane, const Window& region)
      : corner(plane ? plane.at<std::byte>(region.x0, region.y0) : nullptr),
        stride(plane.stride_bytes()),
        type(plane.type()) {}

  HWY_INLINE Floats read(int x, int y) const {
    return corner == nullptr ? zeros() : load_samples(corner + y * stride, type, x);
  }

  const std::byte* corner;
  std::ptrdiff_t stride;
  SampleType type;
};

template <bool kSumsRows>
void read_rows(const ChannelGroup& group, const Window& region, Color* colors,
               std::ptrdiff_t stride) {
  const auto make_reader = [&](const SourceChannel& channel) HWY_ATTR {
    return [values = RowReader(channel.plane, region),
            modulator = RowReader(channel.modulator, region),
            is_inverse_alpha = channel.is_inverse_alpha](int x, int y) HWY_ATTR {
      if (modulator.corner == nullptr) return values.read(x, y);
      const Floats stored = modulator.read(x, y);
      return values.read(x, y) * (is_inverse_alpha ? hn::Max(splat(1) - stored, zeros()) : stored);
    };
  };
  const std::array lanes{make_reader(group[0]), make_reader(group[1]), make_reader(group[2]),
                         make_reader(group[3])};
  const int width = region.width();
  const int height = region.height();
  for (int y = 0; y < (kSumsRows ? 1 : height); ++y, colors += stride) {
    for (int x = 0; x < width; x += kLanes) {
      std::array values{lanes[0](x, y), lanes[1](x, y), lanes[2](x, y), lanes[3](x, y)};
      for (int row = 1; kSumsRows && row < height; ++row) {
        for (int c = 0; c < kColorLanes; ++c) values[c] = values[c] + lanes[c](x, row);
      }
      hn::StoreInterleaved4(values[0], values[1], values[2], values[3], kF,
                            reinterpret_cast<float*>(colors + x));
    }
  }
}

void read_interleaved(const ChannelGroup& group, const Window& region, Color* colors,
                      std::ptrdiff_t stride) {
  (stride == 0 && region.height() > 1 ? read_rows<true> : read_rows<false>)(group, region, colors,
                                                                            stride);
}

void write_interleaved(std::span<Plane> planes, const Window& region, const Color* colors,
                       std::ptrdiff_t stride) {
  for (int y = region.y0; y < region.y1; ++y, colors += stride) {
    for (int x = 0; x < region.width(); x += kLanes) {
      std::array<Floats, kColorLanes> lanes;
      hn::LoadInterleaved4(kF, reinterpret_cast<const float*>(colors + x), lanes[0], lanes[1],
                           lanes[2], lanes[3]);
      for (std::size_t c = 0; c < planes.size(); ++c)
        store_samples(lanes[c], planes[c].at<std::byte>(region.x0, y), planes[c].type(), x);
    }
  }
}

}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace moblur {

HWY_EXPORT(read_inside);
HWY_EXPORT(write_inside);
HWY_EXPORT(read_interleaved);
HWY_EXPORT(write_interleaved);

void read_floats(const Plane& plane, const Window& region, float* out, std::ptrdiff_t stride,
                 Outside outside) {
  if (region.empty()) return;
  const Window& window = plane.window();
  if (intersection(region, window) == region) {
    HWY_DYNAMIC_DISPATCH(read_inside)(plane, region, out, stride);
    return;
  }
  const bool is_clamped = outside == Outside::Nearest;
  const int x0 = std::min(std::max(window.x0, region.x0), region.x1);
  const int x1 = std::min(std::max(window.x1, x0), region.x1);
  for (int y = region.y0; y < region.y1; ++y, out += stride) {
    if (window.empty() || (!is_clamped && (y < window.y0 || y >= window.y1))) {
      std::fill_n(out, region.width(), 0.0F);
      continue;
    }
    const int row = std::clamp(y, window.y0, window.y1 - 1);
    std::fill_n(out, x0 - region.x0, is_clamped ? plane.get(window.x0, row) : 0.0F);
    if (x0 < x1) {
      HWY_DYNAMIC_DISPATCH(read_inside)(plane, {x0, row, x1, row + 1}, out + (x0 - region.x0), 0);
    }
    std::fill_n(out + (x1 - region.x0), region.x1 - x1,
                is_clamped ? plane.get(window.x1 - 1, row) : 0.0F);
  }
}

void write_floats(Plane& plane, const Window& region, const float* in, std::ptrdiff_t stride) {
  if (!region.empty()) HWY_DYNAMIC_DISPATCH(write_inside)(plane, region, in, stride);
}

void read_colors(const ChannelGroup& group, const Window& region, Color* colors,
                 std::ptrdiff_t stride) {
  HWY_DYNAMIC_DISPATCH(read_interleaved)(group, region, colors, stride);
}

void write_colors(std::span<Plane> planes, const Window& region, const Color* colors,
                  std::ptrdiff_t stride) {
  HWY_DYNAMIC_DISPATCH(write_interleaved)(planes, region, colors, stride);
}

}  // namespace moblur
#endif
