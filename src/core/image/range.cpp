#include "core/image/range.h"

#include <Imath/half.h>

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/image/range.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Inverting the magnitude bits of negative samples makes them sort as integers, with NaN beyond the
// infinities, so halves need no conversion. The mapping is its own inverse.
template <class Bits>
std::pair<Bits, Bits> find_extreme_bits(const Plane& plane, const Window& region) {
  const auto scan = [&](auto d) HWY_ATTR {
    const auto to_key = [d](auto bits) HWY_ATTR {
      return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), hn::Set(d, hwy::LimitsMax<Bits>())));
    };
    const int lanes = static_cast<int>(hn::Lanes(d));
    const int last = region.width() - lanes;
    const std::byte* row = plane.at<std::byte>(region.x0, region.y0);
    auto min = hn::Set(d, hwy::LimitsMax<Bits>());
    auto max = hn::Set(d, hwy::LimitsMin<Bits>());
    const auto add_vector = [&](int x) HWY_ATTR {
      const auto keys = to_key(hn::LoadU(d, reinterpret_cast<const Bits*>(row) + x));
      min = hn::Min(min, keys);
      max = hn::Max(max, keys);
    };
    for (int y = region.y0; y < region.y1; ++y, row += plane.stride_bytes()) {
      for (int x = 0; x < last; x += lanes) add_vector(x);
      add_vector(last);
    }
    return std::pair(hn::GetLane(to_key(hn::MinOfLanes(d, min))),
                     hn::GetLane(to_key(hn::MaxOfLanes(d, max))));
  };
  const hn::ScalableTag<Bits> full;
  return region.width() < static_cast<int>(hn::Lanes(full)) ? scan(hn::CappedTag<Bits, 1>())
                                                            : scan(full);
}

Range scan_range(const Plane& plane, const Window& region) {
  if (plane.type() == SampleType::Half) {
    const auto [min, max] = find_extreme_bits<std::int16_t>(plane, region);
    return {imath_half_to_float(min), imath_half_to_float(max)};
  }
  if (plane.type() == SampleType::Float) {
    const auto [min, max] = find_extreme_bits<std::int32_t>(plane, region);
    return {std::bit_cast<float>(min), std::bit_cast<float>(max)};
  }
  Range range{INFINITY, 0};
  for (int y = region.y0; y < region.y1; ++y) {
    for (int x = region.x0; x < region.x1; ++x)
      range = unite_ranges(range, {plane.get(x, y), plane.get(x, y)});
  }
  return range;
}

}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace moblur {

HWY_EXPORT(scan_range);

Range compute_range(const Plane& plane, const Window& region) {
  return HWY_DYNAMIC_DISPATCH(scan_range)(plane, region);
}

}  // namespace moblur
#endif
