#pragma once

// What a blur reports about the motion that it corrected or added.

#include <cstdint>

namespace [[gnu::visibility("default")]] moblur {

// Why a frame's vectors to a neighbor were not used unchanged.
enum class Overruled : std::uint8_t {
  No,
  Cut,       // they span a cut, so only the other side's are used
  Jump,      // the same for objects that jump, or that hold a pose for some frames
  Length,    // the images show a multiple of them
  Supplied,  // they are missing or stale, and a neighbor's replace them
  Absent,    // there are none though objects move, so nothing is blurred
};

struct Overruling {
  Overruled why = Overruled::No;
  float factor = 1;  // that multiple
};

// Of the background: the pixels with empty depth and zero vectors. One with no detail is Still.
enum class SkyMotion : std::uint8_t { Still, Found, Unexplained, NoNeighbor };

}  // namespace moblur
