#pragma once

// Operations on encodings, and their names on the command line and in reports.

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "moblur/calibrate.h"

namespace moblur {

template <class Enum, std::size_t N>
using Names = std::array<std::pair<std::string_view, Enum>, N>;

inline constexpr Names<Units, 3> kUnitNames{
    {{"pixels", Units::Pixels}, {"normalized", Units::Normalized}, {"ndc", Units::Ndc}}};
inline constexpr Names<Flip, 4> kFlipNames{
    {{"none", Flip::None}, {"x", Flip::X}, {"y", Flip::Y}, {"xy", Flip::Both}}};
inline constexpr Names<Direction, 3> kDirectionNames{{{"forward", Direction::Forward},
                                                      {"backward", Direction::Backward},
                                                      {"instant", Direction::Instant}}};
inline constexpr Names<SecondPair, 4> kSecondPairNames{{{"none", SecondPair::None},
                                                        {"opposed", SecondPair::Opposed},
                                                        {"aligned", SecondPair::Aligned},
                                                        {"validity", SecondPair::Validity}}};
inline constexpr Names<DepthMeaning, 6> kDepthNames{
    {{"z", DepthMeaning::Z},
     {"distance", DepthMeaning::Distance},
     {"inverse", DepthMeaning::Inverse},
     {"reversed", DepthMeaning::Reversed},
     {"device", DepthMeaning::Device},
     {"device-reversed", DepthMeaning::DeviceReversed}}};

template <class Enum, std::size_t N>
constexpr std::string_view get_name(Enum value, const Names<Enum, N>& names) {
  for (const auto& [name, named] : names) {
    if (named == value) return name;
  }
  return {};
}

// Signed pixels for a stored step of 1, along x and y.
std::array<double, 2> get_pixel_scale(const VectorEncoding& encoding, const Window& display);

constexpr Flip make_flip(bool x, bool y) { return static_cast<Flip>((x ? 1 : 0) + (y ? 2 : 0)); }

// The encoding with each value that `pinned` sets replaced.
VectorEncoding apply_overrides(VectorEncoding encoding, const PinnedEncoding& pinned);

// The same motion, with the first pair taken to lead in another direction.
VectorEncoding convert_direction(VectorEncoding encoding, Direction direction);

// The command-line options that select these.
std::string format_options(const VectorEncoding& encoding);
std::string format_options(const Convention& convention);

}  // namespace moblur
