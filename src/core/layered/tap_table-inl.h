// The linear operator from one texture to one strip, for Highway kernels.

#if defined(MOBLUR_LAYERED_TAP_TABLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MOBLUR_LAYERED_TAP_TABLE_INL_H
#undef MOBLUR_LAYERED_TAP_TABLE_INL_H
#else
#define MOBLUR_LAYERED_TAP_TABLE_INL_H
#endif

#include <array>
#include <bit>
#include <span>
#include <utility>

#include "core/image/simd-inl.h"
#include "core/layered/draw_list.h"
#include "core/layered/texture.h"

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {

// Collects the weight with which each pixel of a strip takes the texel at each shift, and then
// applies those to all channel groups. Consecutive time samples mostly use the same shifts.
class TapTable {
 public:
  static constexpr int kCapacity = 33;  // with a power of two, the rows would share cache sets

  // `sums` is by group, row and column of a block. It points at the strip's corner.
  void set_target(const Texture& texture, Color* sums) {
    texture_ = &texture;
    sums_ = sums;
  }

  // Makes room for `count` more shifts.
  void reserve(int count) {
    if (size_ + count > kCapacity) flush();
  }
  // Returns the index of the shift, which is added if it is new.
  HWY_INLINE int find_or_insert_shift(Pixel shift) {
    for (int index = size_ - 1; index >= 0; --index) {
      if (shifts_[index] == shift) return index;
    }
    shifts_[size_] = shift;
    return size_++;
  }
  HWY_INLINE void add_weight(int index, int row, Floats weight) {
    weights_[row][index] = weights_[row][index] + weight;
  }
  // `indices` has a bit for each shift that was added to in `row`.
  HWY_INLINE void mark_row(int row, std::uint64_t indices) {
    row_indices_[row] |= indices;
    rows_ |= 1U << row;
  }

  // For a texture with at most one group, this is faster than collecting the taps. Weights are zero
  // outside the columns of `region`, so a small patch needs only some of a row's vectors of Colors.
  template <int kColumns, int kRows>
  HWY_INLINE void add_directly(int row, const Window& region, Pixel first_shift,
                               const Floats* weights, Floats scale) const {
    if (texture_->group_count == 0) return;
    const Window& window = texture_->window;
    std::array<Tap, std::size_t{kColumns} * kRows> taps;
    for (int i = 0; i < kColumns * kRows; ++i) {
      const int y = row + first_shift.y + i / std::max(kColumns, 1);
      const int x = std::clamp(first_shift.x + i % std::max(kColumns, 1), -kLanes, window.width());
      taps[i] = y >= 0 && y < window.height() ? Tap{weights[i] * scale, y * window.width() + x}
                                              : Tap{zeros(), 0};
    }
    Color* sums = get_sums(0, row);
    for (int part = region.x0 / kColorsPerVector; part * kColorsPerVector < region.x1; ++part) {
      const int column = part * kColorsPerVector;
      Floats total = load(sums + column);
      for (const Tap& tap : taps)
        total = hn::MulAdd(expand_colors(tap.weights, part),
                           load(texture_->colors + tap.offset + column), total);
      store(total, sums + column);
    }
  }

  // Adds the weighted texels to the sums, and empties the table.
  void flush() {
    const Window window = texture_->window;
    for (; rows_ != 0; rows_ &= rows_ - 1) {
      const int row = std::countr_zero(rows_);
      // For each of the row's vectors of Colors, the taps that have any weight in it.
      std::array<std::array<Tap, kCapacity + 1>, kColorLanes> lists;
      std::array<std::size_t, kColorLanes> counts{};
      for (auto bits = std::exchange(row_indices_[row], 0); bits != 0; bits &= bits - 1) {
        const int index = std::countr_zero(bits);
        const auto [x, y] = shifts_[index] + Pixel{0, row};
        const Floats weights = weights_[row][index];
        weights_[row][index] = zeros();
        const std::uint32_t lanes = y >= 0 && y < window.height() ? to_bits(weights != zeros()) : 0;
        for (int part = 0; part < kColorLanes; ++part) {
          const int column = part * kColorsPerVector;
          lists[part][counts[part]] = {expand_colors(weights, part),
                                       y * window.width() + x + column};
          counts[part] += (lanes >> column) % (1U << kColorsPerVector) != 0 ? 1 : 0;
        }
      }
      for (int part = 0; part < kColorLanes; ++part) {
        if (counts[part] > 0)
          accumulate<5>({lists[part].data(), counts[part]}, {part * kColorsPerVector, row}, 0);
      }
    }
    size_ = 0;
  }

 private:
  struct Tap {
    Floats weights;
    int offset;  // in the texture
  };

  // `group` counts through those that the texture stores.
  Color* get_sums(int group, int row) const {
    return sums_ + (texture_->groups[group] * kBlockHeightPx + row) * kBlockWidthPx;
  }

  // Adds `taps` to one vector in each group from `first` on. Up to kCount share each weight's load.
  template <int kCount>
  HWY_INLINE void accumulate(std::span<const Tap> taps, Pixel pixel, int first) const {
    const std::ptrdiff_t area = texture_->window.area();
    for (; first + kCount <= texture_->group_count; first += kCount) {
      const Color* texels = texture_->colors + first * area;
      std::array<Floats, kCount> totals;
      for (int g = 0; g < kCount; ++g) totals[g] = load(get_sums(first + g, pixel.y) + pixel.x);
      for (const Tap& tap : taps) {
        for (int g = 0; g < kCount; ++g)
          totals[g] = hn::MulAdd(tap.weights, load(texels + g * area + tap.offset), totals[g]);
      }
      for (int g = 0; g < kCount; ++g) store(totals[g], get_sums(first + g, pixel.y) + pixel.x);
    }
    if constexpr (kCount > 1) accumulate<kCount - 1>(taps, pixel, first);
  }

  const Texture* texture_ = nullptr;
  Color* sums_ = nullptr;
  std::array<std::array<Floats, kCapacity>, kBlockHeightPx> weights_{};  // zero where unused
  std::array<Pixel, kCapacity> shifts_;
  std::array<std::uint64_t, kBlockHeightPx> row_indices_{};
  int size_ = 0;
  std::uint32_t rows_ = 0;  // a bit for each row that has weights
};

}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
