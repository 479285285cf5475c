#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "core/image/tiles.h"

namespace moblur {

// A set of pixels of one tile, relative to its corner: pixel (x, y) is bit x of rows[y].
struct TileBitmask {
  std::array<std::uint32_t, kTilePx> rows{};

  // The part of `region` that lies in the tile.
  static TileBitmask from_window(const Window& region) {
    const Window inside = intersection(region, {0, 0, kTilePx, kTilePx});
    TileBitmask mask;
    if (inside.empty()) return mask;
    const std::uint32_t row = ~0U >> (kTilePx - inside.width()) << inside.x0;
    std::fill(mask.rows.begin() + inside.y0, mask.rows.begin() + inside.y1, row);
    return mask;
  }

  bool contains(int x, int y) const { return (rows[y] >> x & 1U) != 0; }
  void insert(int x, int y) { rows[y] |= 1U << x; }
  void erase(int x, int y) { rows[y] &= ~(1U << x); }
  bool empty() const { return rows == decltype(rows){}; }

  int size() const {
    int count = 0;
    for (const std::uint32_t row : rows) count += std::popcount(row);
    return count;
  }

  Window get_bounds() const {
    std::uint32_t column_bits = 0;
    std::uint32_t row_bits = 0;
    for (int y = 0; y < kTilePx; ++y) {
      column_bits |= rows[y];
      row_bits |= static_cast<std::uint32_t>(rows[y] != 0) << y;
    }
    if (column_bits == 0) return {};
    return {std::countr_zero(column_bits), std::countr_zero(row_bits),
            kTilePx - std::countl_zero(column_bits), kTilePx - std::countl_zero(row_bits)};
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (int y = 0; y < kTilePx; ++y) {
      for (auto bits = rows[y]; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits), y);
    }
  }
};

inline TileBitmask operator&(TileBitmask a, const TileBitmask& b) {
  for (int y = 0; y < kTilePx; ++y) a.rows[y] &= b.rows[y];
  return a;
}

inline TileBitmask operator-(TileBitmask a, const TileBitmask& b) {
  for (int y = 0; y < kTilePx; ++y) a.rows[y] &= ~b.rows[y];
  return a;
}

}  // namespace moblur
