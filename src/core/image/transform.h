#pragma once

#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include "core/image/tiles.h"
#include "moblur/plane.h"

namespace moblur {

// Sets output = function(inputs...) for each sample of `region`. `output` may be one of `inputs`.
template <class Function, class... Planes>
void transform_region(const Window& region, Plane& output, Function function,
                      const Planes&... inputs) {
  const std::array sources{&inputs...};
  std::array<std::vector<float>, sources.size()> rows;
  rows.fill(std::vector<float>(region.width()));
  for (int y = region.y0; y < region.y1; ++y) {
    const Window line{region.x0, y, region.x1, y + 1};
    for (std::size_t i = 0; i < rows.size(); ++i) read_floats(*sources[i], line, rows[i].data(), 0);
    std::apply(
        [&](auto& first, const auto&... others) {
          const Function local = function;  // which no row can alias, so the loop is vectorized
          for (std::size_t x = 0; x < first.size(); ++x) first[x] = local(first[x], others[x]...);
        },
        rows);
    write_floats(output, line, rows[0].data(), 0);
  }
}

// The same in parallel over the window of `first`, whose memory is reused if it is not shared.
template <class Function, class... Planes>
Plane transform_planes(SampleType type, Function function, Plane first, const Planes&... others) {
  const bool is_in_place = first.type() == type && !first.is_shared();
  Plane result = is_in_place ? std::exchange(first, {}) : Plane(first.window(), type);
  for_each_band(result.window(), [&](const Window& band) {
    transform_region(band, result, function, is_in_place ? result : first, others...);
  });
  return result;
}

}  // namespace moblur
