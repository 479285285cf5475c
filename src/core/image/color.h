#pragma once

// Four interleaved channels in a 128-bit vector. Every x86-64 CPU runs the same instructions on it,
// so analysis that uses it is bit-exact across machines.

#include <bit>
#include <cmath>
#include <cstdint>

#include "moblur/frame.h"

namespace moblur {

// Red, green, blue and alpha, or any four channels.
using Color [[gnu::vector_size(16)]] = float;
using ColorMask [[gnu::vector_size(16)]] = std::int32_t;
inline constexpr int kColorLanes = 4;
inline constexpr int kAlphaLane = 3;

// The lane of an RGBA color that holds `component`. Gray is in all lanes but alpha.
inline int get_lane(Component component) {
  if (component == Component::Coverage) return kAlphaLane;
  return component == Component::Gray ? 1 : static_cast<int>(component);
}

inline Color broadcast(float value) { return Color{value, value, value, value}; }
inline Color swizzle(const Color& a, ColorMask lanes) {
  return Color{a[lanes[0]], a[lanes[1]], a[lanes[2]], a[lanes[3]]};
}
inline Color min(Color a, Color b) { return a < b ? a : b; }
inline Color max(Color a, Color b) { return a > b ? a : b; }
// NaN becomes `low`.
inline Color clamp(Color a, Color low, Color high) { return min(max(a, low), high); }
inline Color median(Color a, Color b, Color c) { return clamp(a, min(b, c), max(b, c)); }
inline Color abs(Color a) { return std::bit_cast<Color>(std::bit_cast<ColorMask>(a) & INT32_MAX); }
inline Color sqrt(Color a) {
  return Color{std::sqrt(a[0]), std::sqrt(a[1]), std::sqrt(a[2]), std::sqrt(a[3])};
}
inline float sum_lanes(Color a) {
  const Color pairs = a + __builtin_shufflevector(a, a, 2, 3, 0, 1);
  return pairs[0] + pairs[1];
}
inline float sum_rgb(Color a) { return a[0] + a[1] + a[2]; }
inline float dot(Color a, Color b) { return sum_lanes(a * b); }
inline float l1_norm(Color a) { return sum_lanes(abs(a)); }

// For positive values, within 2e-5.
inline Color log2(Color a) {
  constexpr std::int32_t kSqrtHalfBits = 0x3F3504F3;
  const ColorMask exponent = (std::bit_cast<ColorMask>(a) - kSqrtHalfBits) >> 23;
  const auto mantissa = std::bit_cast<Color>(std::bit_cast<ColorMask>(a) - exponent * (1 << 23));
  const Color z = (mantissa - 1) / (mantissa + 1);
  return __builtin_convertvector(exponent, Color) + z * (2.885228F + 0.983528F * z * z);
}

// 2^a - 1, within 0.1% of 2^a for |a| <= 6, and bounded beyond.
inline Color exp2m1(Color a) {
  const Color z = clamp(a, broadcast(-10), broadcast(10)) * (0.693147F / 8);
  Color result = z * (1 + z * (0.5F + z * (1 / 6.0F + z * (1 / 24.0F))));
  for (int squaring = 0; squaring < 3; ++squaring) result *= result + 2;
  return result;
}

// Forward differences: to the pixel on the right, and to the pixel below.
struct Gradient {
  Color x{};
  Color y{};
};

inline Gradient operator+(const Gradient& a, const Gradient& b) { return {a.x + b.x, a.y + b.y}; }
inline Gradient operator-(const Gradient& a, const Gradient& b) { return {a.x - b.x, a.y - b.y}; }
inline Gradient operator*(const Gradient& a, float scale) { return {a.x * scale, a.y * scale}; }
inline float l1_norm(const Gradient& a) { return sum_lanes(abs(a.x) + abs(a.y)); }

}  // namespace moblur
