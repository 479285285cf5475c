#pragma once

#include <array>
#include <cstdint>

namespace [[gnu::visibility("default")]] moblur {

// Where a neighboring frame lies.
enum class Side : std::uint8_t { Previous, Next };

inline constexpr std::array kSides{Side::Previous, Side::Next};

constexpr Side opposite(Side side) { return side == Side::Next ? Side::Previous : Side::Next; }

// In frames from the frame's own time.
constexpr int time_of(Side side) { return side == Side::Next ? 1 : -1; }

// Something about each of a frame's two neighbors.
template <class T>
struct Sides {
  T previous{};
  T next{};

  constexpr T& operator[](Side side) { return side == Side::Next ? next : previous; }
  constexpr const T& operator[](Side side) const { return side == Side::Next ? next : previous; }
};

}  // namespace moblur
