// Types and helpers for Highway kernels. Include it after <hwy/foreach_target.h>: it is compiled
// once for each target. All targets must make the same decisions, or a farm of mixed CPUs flickers.
// So a value that is compared, rounded or sorted must not depend on kLanes, nor come from
// hn::MulAdd, which only some CPUs fuse. No std function may return a vector: unless inlined, it is
// compiled for the baseline and has another ABI.

#if defined(MOBLUR_IMAGE_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MOBLUR_IMAGE_SIMD_INL_H
#undef MOBLUR_IMAGE_SIMD_INL_H
#else
#define MOBLUR_IMAGE_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "core/image/color.h"
#include "core/image/vec2.h"

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::CappedTag<float, 16> kF;
inline constexpr hn::RebindToSigned<decltype(kF)> kI;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(kF));

using Floats = hn::Vec<decltype(kF)>;
using Ints = hn::Vec<decltype(kI)>;
using Bools = hn::Mask<decltype(kF)>;

HWY_INLINE Floats splat(float value) { return hn::Set(kF, value); }
HWY_INLINE Floats zeros() { return hn::Zero(kF); }
// first, first + 1, ...
HWY_INLINE Floats ramp(float first) { return hn::Iota(kF, 0) + splat(first); }
HWY_INLINE Floats load(const float* from) { return hn::LoadU(kF, from); }
HWY_INLINE void store(Floats value, float* to) { hn::StoreU(value, kF, to); }

HWY_INLINE Floats clamp(Floats value, float low, float high) {
  return hn::Min(hn::Max(value, splat(low)), splat(high));
}
HWY_INLINE Floats saturate(Floats value) { return clamp(value, 0, 1); }

HWY_INLINE bool any(Bools mask) { return !hn::AllFalse(kF, mask); }
HWY_INLINE float reduce_sum(Floats value) { return hn::GetLane(hn::SumOfLanes(kF, value)); }
HWY_INLINE float reduce_max(Floats value) { return hn::GetLane(hn::MaxOfLanes(kF, value)); }
HWY_INLINE float reduce_min(Floats value) { return hn::GetLane(hn::MinOfLanes(kF, value)); }

// Lane i is bit i.
HWY_INLINE std::uint32_t to_bits(Bools mask) {
  std::uint8_t bytes[8] = {};
  hn::StoreMaskBits(kF, mask, bytes);
  return bytes[0] | (std::uint32_t{bytes[1]} << 8);
}
HWY_INLINE Bools from_bits(std::uint32_t bits) {
  const std::uint8_t bytes[8] = {static_cast<std::uint8_t>(bits),
                                 static_cast<std::uint8_t>(bits >> 8)};
  return hn::LoadMaskBits(kF, bytes);
}

// A vector of interleaved Colors holds this many pixels.
static_assert(kLanes % kColorLanes == 0);
inline constexpr int kColorsPerVector = kLanes / kColorLanes;

HWY_INLINE Floats load(const Color* from) { return load(reinterpret_cast<const float*>(from)); }
HWY_INLINE void store(Floats value, Color* to) { store(value, reinterpret_cast<float*>(to)); }

// Repeats each of `values`, one per pixel, over the lanes of its Color. The result is vector `part`
// of the four that those Colors fill.
HWY_INLINE Floats expand_colors(Floats values, int part) {
  const Ints pixels = hn::ShiftRight<2>(hn::Iota(kI, part * kLanes));
  return hn::TableLookupLanes(values, hn::IndicesFromVec(kF, pixels));
}

// A two-dimensional vector in each lane.
struct Vectors {
  Floats x;
  Floats y;
};

HWY_INLINE Vectors splat(Vec2 value) { return {splat(value.x), splat(value.y)}; }
HWY_INLINE Vectors operator+(Vectors a, Vectors b) { return {a.x + b.x, a.y + b.y}; }
HWY_INLINE Vectors operator-(Vectors a, Vectors b) { return {a.x - b.x, a.y - b.y}; }
HWY_INLINE Vectors operator*(Vectors a, Floats scale) { return {a.x * scale, a.y * scale}; }
HWY_INLINE Floats dot(Vectors a, Vectors b) { return a.x * b.x + a.y * b.y; }
HWY_INLINE Floats cross(Vectors a, Vectors b) { return a.x * b.y - a.y * b.x; }
HWY_INLINE Floats length(Vectors a) { return hn::Sqrt(dot(a, a)); }
HWY_INLINE Floats l1_norm(Vectors a) { return hn::Abs(a.x) + hn::Abs(a.y); }
HWY_INLINE Vectors select(Bools mask, Vectors yes, Vectors no) {
  return {hn::IfThenElse(mask, yes.x, no.x), hn::IfThenElse(mask, yes.y, no.y)};
}

}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
