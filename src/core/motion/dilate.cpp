// Dilation as a minimum filter. Each pixel's depth, speed and position are packed into one integer
// key, so the filter separates into rows and columns, and each pass doubles the window: the cost
// grows with the logarithm of the radius.

#include "moblur/dilate.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <ranges>

#include "core/image/memory.h"
#include "core/motion/field.h"
#include "moblur/error.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/motion/dilate.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef MOBLUR_DILATE_KEYS
#define MOBLUR_DILATE_KEYS
namespace moblur {
namespace {

// From the top bit: 20 of depth, 28 of slowness, and 16 of position in the block.
using Key = std::uint64_t;
constexpr Key kMaxKey = ~Key{0};

// A block holds the keys of a tile and its margins, in rows of this length, and as many rows.
constexpr int kBlockSide = 256;
static_assert(kBlockSide > 2 * kMaxDilateRadiusPx);

}  // namespace
}  // namespace moblur
#endif

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<Key> kKeys;

// Writes the keys of `count` pixels from (x, y) on, and up to a vector of undefined keys after
// them.
void pack_keys(const MotionField& field, int x, int y, int count, int position, Key* keys) {
  const hn::Rebind<double, decltype(kKeys)> doubles;
  const hn::Rebind<float, decltype(kKeys)> floats;
  const hn::Rebind<std::uint32_t, decltype(kKeys)> words;
  const auto* previous_x = field.previous_x.at<float>(x, y);
  const auto* previous_y = field.previous_y.at<float>(x, y);
  const auto* next_x = field.next_x.at<float>(x, y);
  const auto* next_y = field.next_y.at<float>(x, y);
  const auto* depth = field.depth.at<float>(x, y);
  // Squares of floats are exact as doubles, so fused and plain arithmetic agree on every CPU.
  const auto squared_length = [&](const float* along_x, const float* along_y) HWY_ATTR {
    const auto dx = hn::PromoteTo(doubles, hn::LoadU(floats, along_x));
    const auto dy = hn::PromoteTo(doubles, hn::LoadU(floats, along_y));
    return hn::MulAdd(dx, dx, dy * dy);
  };
  // Positive floats are in the order of their bits.
  const auto bits = [&](auto values) HWY_ATTR {
    return hn::PromoteTo(kKeys, hn::BitCast(words, hn::Abs(values)));
  };
  for (int i = 0; i < count; i += static_cast<int>(hn::Lanes(kKeys))) {
    const auto previous = squared_length(previous_x + i, previous_y + i);
    const auto next = squared_length(next_x + i, next_y + i);
    const auto speed = hn::ShiftRight<3>(bits(hn::DemoteTo(floats, hn::Max(previous, next))));
    const auto slowness = hn::Set(kKeys, (1 << 28) - 1) - speed;
    const auto distance = hn::ShiftRight<11>(bits(hn::LoadU(floats, depth + i)));
    const auto rank = hn::ShiftLeft<44>(distance) | hn::ShiftLeft<16>(slowness);
    const auto is_finite = hn::RebindMask(kKeys, hn::IsFinite(previous + next));
    const auto key = hn::IfThenElse(is_finite, rank, hn::Set(kKeys, kMaxKey << 17));
    hn::StoreU(key | hn::Iota(kKeys, position + i), kKeys, keys + i);
  }
}

// Replaces each key by the minimum of the `span` keys that start at it and lie `step` apart.
// `count` keys are valid before, and (span - 1) * step fewer after.
void filter_minimum(Key* keys, int count, int step, int span) {
  for (int covered = 1; covered < span;) {
    const int increment = std::min(covered, span - covered);
    const int offset = increment * step;
    count -= offset;
    for (int i = 0; i < count; i += static_cast<int>(hn::Lanes(kKeys))) {
      const auto minimum = hn::Min(hn::Load(kKeys, keys + i), hn::LoadU(kKeys, keys + i + offset));
      hn::Store(minimum, kKeys, keys + i);
    }
    covered += increment;
  }
}

}  // namespace

// Leaves the winner of the tile's pixel (x0 + i, y0 + j) at keys[j * kBlockSide + i].
void find_winners(const MotionField& field, const Window& tile, int radius_px, Key* keys) {
  const Window block = grown(tile, radius_px, radius_px);
  const Window inside = intersection(block, field.window());
  const int span = 2 * radius_px + 1;
  const int left = inside.x0 - block.x0;
  for (int y = block.y0; y < block.y1; ++y) {
    const int start = (y - block.y0) * kBlockSide;
    Key* row = keys + start;
    if (y < inside.y0 || y >= inside.y1) {
      std::fill_n(row, kBlockSide, kMaxKey);
      continue;
    }
    std::fill_n(row, left, kMaxKey);
    pack_keys(field, inside.x0, y, inside.width(), start + left, row + left);
    std::fill(row + left + inside.width(), row + kBlockSide, kMaxKey);
    filter_minimum(row, block.width(), 1, span);
  }
  filter_minimum(keys, block.height() * kBlockSide, kBlockSide, span);
}

}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace moblur {
namespace {

HWY_EXPORT(find_winners);

template <class Sample>
void copy_winners(const Key* keys, const Window& tile, int radius_px, const Plane& from,
                  Plane& to) {
  const Window& window = from.window();
  const auto* samples = from.at<Sample>(window.x0, window.y0);
  const std::ptrdiff_t stride = from.stride_bytes() / std::ptrdiff_t{sizeof(Sample)};
  const std::ptrdiff_t corner =
      (tile.y0 - radius_px - window.y0) * stride + (tile.x0 - radius_px - window.x0);
  const int width = tile.width();
  for (int y = tile.y0; y < tile.y1; ++y, keys += kBlockSide) {
    auto* row = to.at<Sample>(tile.x0, y);
    for (int x = 0; x < width; ++x) {
      const auto position = static_cast<std::uint16_t>(keys[x]);
      row[x] = samples[corner + position / kBlockSide * stride + position % kBlockSide];
    }
  }
}

}  // namespace

std::vector<Plane> dilate(const MotionField& field, int radius_px, std::span<const Plane> planes) {
  if (radius_px < 0 || radius_px > kMaxDilateRadiusPx) {
    throw Error(fmt::format("the dilation's radius is {}; expected 0 to {} pixels", radius_px,
                            kMaxDilateRadiusPx));
  }
  std::vector<Plane> result(planes.begin(), planes.end());
  if (radius_px == 0) return result;
  for (Plane& plane : result) plane = Plane(field.window(), plane.type());
  const int tile_side = kBlockSide - 2 * radius_px;
  const TileGrid grid{field.window(), tile_side, tile_side};
  parallel_for(grid.count(), [&](int index) {
    const Window tile = grid.tile(index);
    // A spare row takes the vectors that overrun the last.
    const auto block = allocate_pixels(sizeof(Key) * kBlockSide * (kBlockSide + 1));
    auto* keys = reinterpret_cast<Key*>(block.get());
    HWY_DYNAMIC_DISPATCH(find_winners)(field, tile, radius_px, keys);
    for (std::size_t i = 0; i < planes.size(); ++i) {
      const auto copy = planes[i].type() == SampleType::Half ? copy_winners<std::uint16_t>
                                                             : copy_winners<std::uint32_t>;
      copy(keys, tile, radius_px, planes[i], result[i]);
    }
  });
  return result;
}

MotionField dilate(const MotionField& field, int radius_px) {
  MotionField result = field;
  const std::array planes{field.previous_x, field.previous_y, field.next_x, field.next_y};
  for (const auto [target, dilated] :
       std::views::zip(get_vector_planes(result), dilate(field, radius_px, planes)))
    *target = dilated;
  return result;
}

}  // namespace moblur
#endif
