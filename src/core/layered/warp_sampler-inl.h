// Samples a sprite's texture at one time over one strip, for Highway kernels. A strip is a column
// of a block that is one vector wide.

#if defined(MOBLUR_LAYERED_WARP_SAMPLER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MOBLUR_LAYERED_WARP_SAMPLER_INL_H
#undef MOBLUR_LAYERED_WARP_SAMPLER_INL_H
#else
#define MOBLUR_LAYERED_WARP_SAMPLER_INL_H
#endif

#include <algorithm>

#include "core/image/simd-inl.h"
#include "core/layered/texture.h"

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {

HWY_INLINE Bools mask_lanes_between(int first, int end) {
  return hn::And(ramp(0) >= splat(first), ramp(0) < splat(end));
}

// Lane i of row r shows the texture at (i, r) plus a shift that varies little. So each tap is a
// plain load: one for each integer shift that any lane is near.
struct WarpFootprint {
  const Texture& texture;
  const TimeSample& sample;
  Window region;         // the pixels that it may touch, from the strip's corner
  Pixel bounds_offset;   // the strip's corner, from that of the sample's bounds
  Pixel texture_offset;  // the same, from that of the texture
  bool is_moving;

  // The integer shifts that the rows `first` to `last` need.
  Window find_taps(int first, int last) const {
    const Vec2 start = to_vec2(texture_offset) + sample.shift +
                       sample.warp * to_vec2(bounds_offset + Pixel{region.x0, first});
    const Vec2 across = sample.warp.per_x * static_cast<float>(region.width() - 1);
    const Vec2 down = sample.warp.per_y * static_cast<float>(last - first);
    const auto sum_negative = [](Vec2 a, Vec2 b) {
      return Vec2{std::min(a.x, 0.0F) + std::min(b.x, 0.0F),
                  std::min(a.y, 0.0F) + std::min(b.y, 0.0F)};
    };
    const Vec2 low = start + sum_negative(across, down) + sample.plateau_px;
    const Vec2 high = start - sum_negative(-across, -down) - sample.plateau_px;
    return {floor_int(low.x), floor_int(low.y), ceil_int(high.x) + 1, ceil_int(high.y) + 1};
  }
};

// Interpolation weights along one axis, as differences of their cumulative sum. kTaps taps hold all
// of the weight. If kTaps is 0, their number is not known at compile time.
template <int kTaps>
class AxisWeights {
 public:
  // `shifts` are those in the first row of the sample's bounds.
  HWY_INLINE AxisWeights(Floats shifts, float shift_per_row, int first_tap, float plateau_px)
      : shifts_(shifts),
        first_tap_(first_tap),
        plateau_px_(plateau_px),
        slope_(1 / (1 - 2 * plateau_px)),
        per_row_(shift_per_row * slope_) {}

  HWY_INLINE Floats get(int tap, Floats row) const {
    return sum_after(tap - 1, row) - sum_after(tap, row);
  }

 private:
  HWY_INLINE Floats sum_after(int tap, Floats row) const {
    if (kTaps > 0 && tap < 0) return splat(1);
    if (kTaps > 0 && tap == kTaps - 1) return zeros();
    const Floats at_top = (shifts_ - splat(first_tap_ + tap) - splat(plateau_px_)) * splat(slope_);
    return saturate(at_top + row * splat(per_row_));
  }

  Floats shifts_;
  int first_tap_;  // as a shift
  float plateau_px_;
  float slope_;
  float per_row_;
};

// Has kColumns x kRows taps, or any number if those are 0.
template <int kColumns, int kRows>
class WarpSampler {
 public:
  HWY_INLINE WarpSampler(const WarpFootprint& footprint, const Window& taps)
      : WarpSampler(footprint, footprint.sample, taps,
                    splat(footprint.sample.shift) +
                        splat(footprint.sample.warp.per_x) * ramp(footprint.bounds_offset.x)) {}

  int get_tap_count() const { return columns() * rows(); }
  Pixel get_shift(int tap) const {
    return {taps_.x0 + tap % columns(), taps_.y0 + tap / columns()};
  }

  // Sets each tap's weight, and returns the coverage. The weights are computed from the sample's
  // corner, not the strip's, so that they do not depend on kLanes.
  HWY_INLINE Floats compute_weights(int row, Floats* weights) const {
    const Floats bounds_row = splat(first_row_ + row);
    Floats coverage = zeros();
    for (int x = 0; x < columns(); ++x) {
      const Bools is_inside = mask_lanes_between(std::max(region_.x0, -taps_.x0 - x),
                                                 std::min<int>(region_.x1, width_ - taps_.x0 - x));
      const Floats x_weight = hn::IfThenElseZero(is_inside, x_.get(x, bounds_row));
      for (int y = 0; y < rows(); ++y) {
        const Floats weight = weights[y * columns() + x] = x_weight * y_.get(y, bounds_row);
        const Floats term = weight * load(coverage_ + (row + y) * width_ + x);
        coverage = x + y == 0 ? term : coverage + term;
      }
    }
    return coverage;
  }

 private:
  HWY_INLINE WarpSampler(const WarpFootprint& footprint, const TimeSample& sample,
                         const Window& taps, Vectors shifts)
      : x_(shifts.x, sample.warp.per_y.x, taps.x0 - footprint.texture_offset.x,
           sample.plateau_px.x),
        y_(shifts.y, sample.warp.per_y.y, taps.y0 - footprint.texture_offset.y,
           sample.plateau_px.y),
        width_(footprint.texture.window.width()),
        coverage_(footprint.texture.coverage + taps.y0 * width_ + taps.x0),
        taps_(taps),
        region_(footprint.region),
        first_row_(footprint.bounds_offset.y) {}

  int columns() const { return kColumns > 0 ? kColumns : taps_.width(); }
  int rows() const { return kRows > 0 ? kRows : taps_.height(); }

  AxisWeights<kColumns> x_;
  AxisWeights<kRows> y_;
  std::ptrdiff_t width_;
  const float* coverage_;  // at the first tap, for the strip's corner
  Window taps_;
  Window region_;
  int first_row_;  // the strip's, in the sample's bounds
};

}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
