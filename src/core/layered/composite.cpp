#include "core/layered/composite.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "core/image/preload.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/layered/composite.cpp"
#include <hwy/foreach_target.h>

#include "core/layered/tap_table-inl.h"
#include "core/layered/warp_sampler-inl.h"

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {
namespace {

constexpr int kBlockPixels = kBlockWidthPx * kBlockHeightPx;
// These are fractions of the exposure.
constexpr float kMinExposureFraction = 1e-4F;
constexpr float kMinInpaintedHole = 0.004F;
// Enough for one row of the most distorted sample that is drawn.
constexpr int kMaxTaps = 3072;

// A bit for each of a block's rows from `first` to before `end`.
std::uint32_t get_row_bits(int first, int end) {
  const auto get_bits_before = [](int row) {
    return (std::uint64_t{1} << std::clamp(row, 0, kBlockHeightPx)) - 1;
  };
  return static_cast<std::uint32_t>(get_bits_before(end) & ~get_bits_before(first));
}

// Subtracts a sample's coverage from the transmittance of its steps. Coverages add until a pixel is
// full, since patches that share a pixel mostly abut rather than overlap.
class CoverageAccumulator {
 public:
  // `transmittance` is by step and row. It and `weights` start at the sample's first step.
  HWY_INLINE CoverageAccumulator(const WarpFootprint& footprint, Floats* transmittance,
                                 const float* weights, int step_count)
      : transmittance_(transmittance),
        weights_(weights),
        step_count_(step_count),
        sample_weight_(splat(footprint.sample.weight)),
        max_growth_(splat(footprint.is_moving ? 3 : 1 + kMinExposureFraction)),
        first_seam_(splat(footprint.is_moving ? footprint.sample.seams.for_first_patch : 1) *
                    sample_weight_),
        second_seam_(splat(footprint.sample.seams.for_second_patch) * sample_weight_),
        first_weight_(splat(weights[0])) {}

  // Returns the fraction of the exposure in which the sample is visible, and the largest
  // transmittance that remains in any of its steps.
  HWY_INLINE std::pair<Floats, Floats> add(int row, Floats full_coverage) const {
    const Floats coverage = full_coverage * sample_weight_;
    // A transmittance up to `threshold` is consumed entirely, which closes seams. It is below 0.999
    // only after another patch.
    const Floats threshold =
        hn::Min(coverage * max_growth_,
                hn::Max(coverage + first_seam_, hn::Min(coverage + second_seam_, splat(0.999F))));
    const auto occlude = [&](int step) HWY_ATTR {
      Floats& remaining = transmittance_[step * kBlockHeightPx + row];
      const Floats part = hn::IfThenElse(remaining <= threshold, remaining, coverage);
      remaining = remaining - part;
      return std::pair(part, remaining);
    };
    auto [visible, max_remaining] = occlude(0);
    visible = visible * first_weight_;
    for (int step = 1; step < step_count_; ++step) {
      const auto [part, remaining] = occlude(step);
      visible = visible + part * splat(weights_[step]);
      max_remaining = hn::Max(max_remaining, remaining);
    }
    return {visible, max_remaining};
  }

 private:
  Floats* transmittance_;
  const float* weights_;
  int step_count_;
  Floats sample_weight_;
  Floats max_growth_;  // the largest factor by which closing a seam raises a coverage
  Floats first_seam_;
  Floats second_seam_;
  Floats first_weight_;
};

// The visibility solver: the transmittance of one strip in each step, from front to back.
class StripCompositor {
 public:
  // It treats each run of `merged_steps` steps as one.
  StripCompositor(const CompositePass& pass, int merged_steps)
      : pass_(pass),
        merged_steps_(merged_steps),
        weights_(pass.sampling.get_step_count() / merged_steps),
        open_rows_(weights_.size()),
        memory_(allocate_pixels((weights_.size() * kBlockHeightPx + kMaxTaps) * sizeof(Floats))),
        transmittance_(reinterpret_cast<Floats*>(memory_.get())) {
    for (int step = 0; step < pass.sampling.get_step_count(); ++step)
      weights_[step / merged_steps] += pass.sampling.weights[step];
  }

  // Adds the strip's colors to `sums`, which is laid out as for a TapTable.
  void composite(const Window& strip, std::span<const int> sprites, Color* sums) {
    const Floats inside = hn::IfThenElseZero(ramp(0) < splat(strip.width()), splat(1));
    std::fill_n(transmittance_, weights_.size() * kBlockHeightPx, inside);
    changed_.fill(zeros());
    std::ranges::fill(open_rows_, ~0U);
    for (const int index : sprites) draw_sprite(strip, index, sums);
  }

  // The fraction of the exposure in which nothing is visible.
  Floats get_hole(int row) const {
    Floats hole = zeros();
    for (std::size_t step = 0; step < weights_.size(); ++step) {
      if ((open_rows_[step] >> row & 1) != 0)
        hole = hole + transmittance_[step * kBlockHeightPx + row] * splat(weights_[step]);
    }
    return hole;
  }
  // The fraction that came from moving surfaces or from other frames.
  Floats get_changed(int row) const { return changed_[row]; }

 private:
  void draw_sprite(const Window& strip, int index, Color* sums) {
    const Sprite& sprite = pass_.draw_list.sprites[index];
    if (intersection(sprite.swept_bounds, strip).empty()) return;
    const SourceFrame& source = *sprite.instance->source;
    const Texture* texture = nullptr;
    for (const TimeSample& sample : sprite.samples) {
      const Window inside = intersection(sample.bounds, strip);
      if (inside.empty()) continue;
      const Window region{inside.x0 - strip.x0, inside.y0 - strip.y0, inside.x1 - strip.x0,
                          inside.y1 - strip.y0};
      first_step_ = sample.first_step / merged_steps_;
      end_step_ = sample.end_step / merged_steps_;
      std::uint32_t rows = 0;
      for (int step = first_step_; step < end_step_; ++step) rows |= open_rows_[step];
      rows &= get_row_bits(region.y0, region.y1);
      // Most of a neighbor's sprites are never visible, and then need no texture.
      if (rows == 0 || (!source.is_primary() && !has_transmittance(region, rows))) continue;
      if (texture == nullptr) {
        texture = &pass_.textures[index].get(sprite, pass_.sources[source.index]);
        taps_.set_target(*texture, sums);
      }
      const auto get_offset = [&](const Window& window) {
        return Pixel{strip.x0 - window.x0, strip.y0 - window.y0};
      };
      draw_sample({*texture, sample, region, get_offset(sample.bounds), get_offset(texture->window),
                   sprite.path_length_px > 0},
                  rows);
    }
    if (texture != nullptr) taps_.flush();
  }

  bool has_transmittance(const Window& region, std::uint32_t rows) const {
    Floats maximum = zeros();
    for (; rows != 0; rows &= rows - 1) {
      for (int step = first_step_; step < end_step_; ++step)
        maximum = hn::Max(maximum, transmittance_[step * kBlockHeightPx + std::countr_zero(rows)]);
    }
    return any(hn::And(maximum > zeros(), mask_lanes_between(region.x0, region.x1)));
  }

  // Nearly all samples need at most 3x3 taps, and unrolled loops for those halve the time.
  void draw_sample(const WarpFootprint& footprint, std::uint32_t rows) {
    using Self = StripCompositor;
    constexpr std::array kUnrolled{
        &Self::draw_rows<1, 1>, &Self::draw_rows<2, 1>, &Self::draw_rows<3, 1>,
        &Self::draw_rows<1, 2>, &Self::draw_rows<2, 2>, &Self::draw_rows<3, 2>,
        &Self::draw_rows<1, 3>, &Self::draw_rows<2, 3>, &Self::draw_rows<3, 3>};
    const int first = std::countr_zero(rows);
    const int last = static_cast<int>(std::bit_width(rows)) - 1;
    Window taps = footprint.find_taps(first, last);
    const int height = footprint.texture.window.height();
    rows &= get_row_bits(1 - taps.y1, height - taps.y0);
    const Window in_texture =
        intersection(taps, {1 - kLanes, taps.y0, footprint.texture.window.width(), taps.y1});
    if (rows == 0 || in_texture.empty()) return;
    if (taps.width() <= 3 && taps.height() <= 3) {
      // So few taps stay within the blank rows around the coverage.
      (this->*kUnrolled[taps.width() - 1 + 3 * (taps.height() - 1)])(footprint, taps, rows);
    } else if (first < last) {
      const std::uint32_t upper_half = get_row_bits(0, (first + last) / 2 + 1);
      for (const std::uint32_t half : {rows & upper_half, rows & ~upper_half}) {
        if (half != 0) draw_sample(footprint, half);
      }
    } else {
      taps = intersection(in_texture, {taps.x0, -first, taps.x1, height - first});
      if (taps.area() <= kMaxTaps) draw_rows<0, 0>(footprint, taps, rows);
    }
  }

  template <int kColumns, int kRows>
  void draw_rows(const WarpFootprint& footprint, const Window& taps, std::uint32_t rows) {
    constexpr int kTapCount = kColumns * kRows;
    const WarpSampler<kColumns, kRows> sampler(footprint, taps);
    const CoverageAccumulator accumulator(footprint, transmittance_ + first_step_ * kBlockHeightPx,
                                          &weights_[first_step_], end_step_ - first_step_);
    taps_.reserve(kTapCount);
    std::array<int, kTapCount> indices{};
    std::uint64_t index_bits = 0;
    const bool is_direct = kTapCount > 0 && footprint.texture.group_count <= 1;
    for (int tap = 0; tap < kTapCount && !is_direct; ++tap) {
      indices[tap] = taps_.find_or_insert_shift(sampler.get_shift(tap));
      index_bits |= std::uint64_t{1} << indices[tap];
    }
    const bool is_moving = footprint.is_moving;
    const Window region = footprint.region;
    std::uint32_t full_rows = 0;
    for (; rows != 0; rows &= rows - 1) {
      const int row = std::countr_zero(rows);
      std::array<Floats, std::max(kTapCount, 1)> in_registers;
      Floats* const weights =
          kTapCount > 0 ? in_registers.data() : transmittance_ + weights_.size() * kBlockHeightPx;
      const Floats coverage = sampler.compute_weights(row, weights);
      const auto [visible, remaining] = accumulator.add(row, coverage);
      full_rows |= static_cast<std::uint32_t>(!any(remaining > zeros())) << row;
      if (!any(visible > zeros())) continue;
      if (is_moving) changed_[row] = changed_[row] + visible;
      const Floats scale = visible / hn::Max(coverage, splat(1e-20F));
      if (is_direct) {
        taps_.add_directly<kColumns, kRows>(row, region, sampler.get_shift(0), weights, scale);
        continue;
      }
      taps_.mark_row(row, index_bits);
      for (int tap = 0; tap < kTapCount; ++tap)
        taps_.add_weight(indices[tap], row, weights[tap] * scale);
      for (int tap = 0; kTapCount == 0 && tap < sampler.get_tap_count(); ++tap) {
        if (!any(weights[tap] > zeros())) continue;
        taps_.reserve(1);
        const int index = taps_.find_or_insert_shift(sampler.get_shift(tap));
        taps_.add_weight(index, row, weights[tap] * scale);
        taps_.mark_row(row, std::uint64_t{1} << index);
      }
    }
    for (int step = first_step_; step < end_step_; ++step) open_rows_[step] &= ~full_rows;
  }

  const CompositePass& pass_;
  int merged_steps_;
  std::vector<float> weights_;            // by step
  std::vector<std::uint32_t> open_rows_;  // by step: a bit for each row that may not be full
  std::shared_ptr<std::byte> memory_;
  Floats* transmittance_;  // by step and row, and then kMaxTaps vectors of scratch
  std::array<Floats, kBlockHeightPx> changed_;
  TapTable taps_;
  int first_step_ = 0;  // these two are of the sample that is being drawn
  int end_step_ = 0;
};

// Divides `sums` by the visible fraction, whose inverse is `scales`, and writes them. Where that is
// 0, a pixel keeps its sharp value.
void write_group(const ChannelGroup& sharp, const Window& block, const float* scales,
                 bool has_sharp_pixels, Color* sums, std::span<Plane> output) {
  alignas(64) std::array<Color, kBlockPixels> sharp_colors;
  if (has_sharp_pixels) {
    preload(sharp, block);
    read_colors(sharp, block, sharp_colors.data(), kBlockWidthPx);
  }
  // Gains and matting can take a value past the range of its type.
  alignas(16) std::array<float, kColorLanes> limits{};
  for (std::size_t c = 0; c < output.size(); ++c) limits[c] = get_max_sample(output[c].type());
  const Floats limit = hn::LoadDup128(kF, limits.data());
  for (int i = 0; i < block.height() * kBlockWidthPx; i += kLanes) {
    for (int k = 0; k < kColorLanes; ++k) {
      const int index = i + k * kColorsPerVector;
      const Floats scale = expand_colors(load(scales + i), k);
      const Floats mean = hn::Min(hn::Max(load(sums + index) * scale, hn::Neg(limit)), limit);
      store(has_sharp_pixels ? hn::IfThenElse(scale > zeros(), mean, load(&sharp_colors[index]))
                             : mean,
            sums + index);
    }
  }
  for (const Plane& plane : output) preload(plane, block);
  write_colors(output, block, sums, kBlockWidthPx);
}

std::vector<float> integrate_block(const CompositePass& pass, int index) {
  const Window block = pass.draw_list.blocks.tile(index);
  const std::vector<int>& sprites = pass.draw_list.block_sprites[index];
  const std::span<const ChannelGroup> sharp = pass.sources[0];
  const Image<Color> sums({0, 0, kBlockPixels, static_cast<int>(sharp.size())}, Color{});
  std::vector<float> holes(kBlockPixels);
  std::vector<float> scales(kBlockPixels);
  Floats max_hole = zeros();
  bool has_sharp_pixels = false;
  int merged_steps = pass.sampling.get_step_count();
  for (const int sprite : sprites)
    merged_steps = std::gcd(merged_steps, pass.draw_list.sprites[sprite].step_multiple);
  StripCompositor compositor(pass, merged_steps);
  for (int x = 0; x < block.width(); x += kLanes) {
    const Window strip{block.x0 + x, block.y0, std::min(block.x0 + x + kLanes, block.x1), block.y1};
    compositor.composite(strip, sprites, sums.data() + x);
    for (int row = 0; row < block.height(); ++row) {
      const Floats hole = compositor.get_hole(row);
      const Bools is_changed = compositor.get_changed(row) + hole > splat(kMinExposureFraction);
      const Floats visible = splat(1) - hole;
      const Floats scale =
          hn::IfThenElseZero(hn::And(is_changed, visible > splat(0.01F)), splat(1) / visible);
      store(hn::IfThenElseZero(is_changed, hole), &holes[row * kBlockWidthPx + x]);
      store(scale, &scales[row * kBlockWidthPx + x]);
      max_hole = hn::Max(max_hole, hole);
      has_sharp_pixels = has_sharp_pixels || any(scale == zeros());
    }
  }
  for (std::size_t group = 0; group < sharp.size(); ++group) {
    write_group(sharp[group], block, scales.data(), has_sharp_pixels,
                sums.data() + group * kBlockPixels, get_group_items(pass.output, group));
  }
  if (reduce_max(max_hole) < kMinInpaintedHole) return {};
  return holes;
}

}  // namespace
}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace moblur {

HWY_EXPORT(integrate_block);

std::vector<float> composite_block(const CompositePass& pass, int block) {
  return HWY_DYNAMIC_DISPATCH(integrate_block)(pass, block);
}

}  // namespace moblur
#endif
