#pragma once

#include <cstddef>
#include <memory>

namespace moblur {

template <class T>
constexpr T round_up(T value, T multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// Uninitialised memory for pixels, aligned for any vector.
std::shared_ptr<std::byte> allocate_pixels(std::size_t bytes);

// Beyond this much in all, freed pixels go back to the system instead of waiting for reuse.
void limit_pixel_cache(std::size_t bytes);

}  // namespace moblur
