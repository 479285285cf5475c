// Transfer curves: sRGB (IEC 61966-2-1), the camera curve of ITU-R BT.709, Kodak's Cineon log with
// black at code 95, white at 685 and 300 codes to a factor of ten, and ITU-R BT.2100's PQ and HLG.

#include "moblur/transfer.h"

#include <cmath>
#include <numbers>

#include "core/image/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/image/transfer.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "core/image/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {
namespace {

// A power law with a straight toe: linear = ((stored + offset) / (1 + offset)) ^ gamma.
struct PowerCurve {
  float gamma;
  float offset;
  float toe_slope;
  float toe_end;  // in linear
};

PowerCurve get_power_curve(const Transfer& transfer) {
  if (transfer.curve == Curve::Srgb) return {2.4F, 0.055F, 12.92F, 0.0031308F};
  // The standard's constants, with enough digits for the two pieces to meet.
  if (transfer.curve == Curve::Rec709) return {1 / 0.45F, 0.09929683F, 4.5F, 0.01805397F};
  return {transfer.gamma, 0, 1, 0};
}

constexpr float kCineonWhite = 685.0F / 1023;
constexpr float kCineonGain = 1023.0F / 300 * std::numbers::ln10_v<float>;
constexpr float kCineonBlack = 0.010797752F;  // 10 ^ ((95 - 685) / 300)

Floats compute_log(Floats value) { return hn::Log(kF, hn::Max(value, splat(1e-30F))); }

Floats compute_power(Floats base, float exponent) {
  return hn::IfThenElseZero(base > zeros(), hn::Exp(kF, compute_log(base) * splat(exponent)));
}

constexpr float kPqM1 = 2610.0F / 16384;
constexpr float kPqM2 = 2523.0F / 32;
constexpr float kPqC1 = 3424.0F / 4096;
constexpr float kPqC2 = 2413.0F / 128;
constexpr float kPqC3 = 2392.0F / 128;
constexpr float kPqPeak = 10000.0F / 203;  // in units of reference white

Floats decode_pq(Floats stored) {
  const Floats root = compute_power(hn::Min(stored, splat(1)), 1 / kPqM2);
  const Floats ratio = (root - splat(kPqC1)) / (splat(kPqC2) - splat(kPqC3) * root);
  return compute_power(ratio, 1 / kPqM1) * splat(kPqPeak);
}

Floats encode_pq(Floats linear) {
  const Floats root = compute_power(linear / splat(kPqPeak), kPqM1);
  return compute_power((splat(kPqC1) + splat(kPqC2) * root) / (splat(1) + splat(kPqC3) * root),
                       kPqM2);
}

constexpr float kHlgA = 0.17883277F;
constexpr float kHlgB = 0.28466892F;
constexpr float kHlgC = 0.55991073F;
constexpr float kHlgWhite = 3.1795507F;  // on the standard's scene-linear scale of 0 to 12

Floats decode_hlg(Floats stored) {
  const Floats upper = hn::Exp(kF, (stored - splat(kHlgC)) / splat(kHlgA)) + splat(kHlgB);
  return hn::IfThenElse(stored > splat(0.5F), upper, splat(4) * stored * stored) / splat(kHlgWhite);
}

Floats encode_hlg(Floats linear) {
  const Floats scene = hn::Max(linear * splat(kHlgWhite), zeros());
  const Floats upper = splat(kHlgA) * compute_log(scene - splat(kHlgB)) + splat(kHlgC);
  return hn::IfThenElse(scene > splat(1), upper, splat(0.5F) * hn::Sqrt(scene));
}

Floats to_linear(Floats stored, const Transfer& transfer) {
  if (transfer.curve == Curve::Linear) return stored;
  if (transfer.curve == Curve::Pq) return decode_pq(stored);
  if (transfer.curve == Curve::Hlg) return decode_hlg(stored);
  if (transfer.curve == Curve::Cineon) {
    const Floats linear = hn::Exp(kF, (stored - splat(kCineonWhite)) * splat(kCineonGain));
    return (linear - splat(kCineonBlack)) / splat(1 - kCineonBlack);
  }
  const auto [gamma, offset, toe_slope, toe_end] = get_power_curve(transfer);
  const Floats base = (stored + splat(offset)) / splat(1 + offset);
  return hn::IfThenElse(stored > splat(toe_end * toe_slope),
                        hn::Exp(kF, compute_log(base) * splat(gamma)), stored / splat(toe_slope));
}

Floats to_stored(Floats linear, const Transfer& transfer) {
  if (transfer.curve == Curve::Linear) return linear;
  if (transfer.curve == Curve::Pq) return encode_pq(linear);
  if (transfer.curve == Curve::Hlg) return encode_hlg(linear);
  if (transfer.curve == Curve::Cineon) {
    const Floats lifted = hn::MulAdd(linear, splat(1 - kCineonBlack), splat(kCineonBlack));
    return hn::MulAdd(compute_log(lifted), splat(1 / kCineonGain), splat(kCineonWhite));
  }
  const auto [gamma, offset, toe_slope, toe_end] = get_power_curve(transfer);
  const Floats power = hn::Exp(kF, compute_log(linear) / splat(gamma));
  return hn::IfThenElse(linear > splat(toe_end),
                        hn::MulSub(power, splat(1 + offset), splat(offset)),
                        linear * splat(toe_slope));
}

}  // namespace

// Curves apply to straight color. A value with zero alpha, such as a glow, counts as straight.
void convert_band(const Plane& from, const Transfer& transfer, const StoredAlpha& alpha,
                  bool decoding, const Window& band, Plane& to) {
  const bool from_premultiplied = !decoding || alpha.premultiplied;
  const bool to_premultiplied = decoding || alpha.premultiplied;
  Plane coverage_row({0, 0, band.width(), 1}, SampleType::Float);
  auto* coverages = coverage_row.at<float>(0, 0);
  for (int y = band.y0; y < band.y1; ++y) {
    const Window row{band.x0, y, band.x1, y + 1};
    auto* values = to.at<float>(band.x0, y);
    read_floats(from, row, values, 0);
    if (alpha.plane) read_floats(alpha.plane, row, coverages, 0);
    for (int x = 0; x < band.width(); x += kLanes) {
      Floats coverage = alpha.plane ? load(coverages + x) : splat(1);
      Floats value = load(values + x);
      if (from_premultiplied) {
        coverage = hn::IfThenElse(coverage > zeros(), coverage, splat(1));
        value = value / coverage;
      }
      value = decoding ? to_linear(value, transfer) : to_stored(value, transfer);
      store(to_premultiplied ? value * coverage : value, values + x);
    }
  }
}

}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace moblur {
namespace {

HWY_EXPORT(convert_band);

Plane convert_plane(const Plane& from, const Transfer& transfer, const StoredAlpha& alpha,
                    bool decoding) {
  Plane to(from.window(), SampleType::Float);
  for_each_band(from.window(), [&](const Window& band) {
    HWY_DYNAMIC_DISPATCH(convert_band)(from, transfer, alpha, decoding, band, to);
  });
  return to;
}

}  // namespace

Plane decoded(const Plane& stored, const Transfer& transfer, const StoredAlpha& alpha) {
  return convert_plane(stored, transfer, alpha, true);
}

Plane encoded(const Plane& light, const Transfer& transfer, const StoredAlpha& alpha) {
  return convert_plane(light, transfer, alpha, false);
}

}  // namespace moblur
#endif
