#pragma once

// Finds how a sequence's vectors and depth are encoded, by warping frames onto their neighbors.

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "moblur/decode.h"

namespace [[gnu::visibility("default")]] moblur {

// What the user has fixed. A negative scale flips its axis.
struct PinnedEncoding {
  std::optional<Units> units;
  std::optional<std::array<double, 2>> scale;
  std::optional<Flip> flip;
  std::optional<double> offset;
  std::optional<Direction> direction;
  std::optional<SecondPair> second_pair;
  std::optional<double> unwritten;
  std::optional<bool> premultiplied;
  std::optional<DepthMeaning> depth_meaning;
  std::optional<double> near_clip;
  std::optional<double> far_clip;
  std::optional<double> fov_deg;

  bool fixes_length() const { return units || scale; }
  bool fixes_signs() const { return flip || (scale && ((*scale)[0] < 0 || (*scale)[1] < 0)); }
};

// What a pass's writer is expected to do. It holds wherever the images cannot tell, and a
// confirmed one is not checked against them.
struct VectorPreset {
  std::string name = "generic";
  VectorEncoding encoding{.flip = Flip::Y};
  bool confirmed = false;
  bool second_pair_confirmed = false;
};

struct DepthPreset {
  std::string name = "generic";
  DepthMeaning meaning = DepthMeaning::Z;
  bool confirmed = false;
};

// A sequence to look into.
struct Footage {
  std::string name;         // for messages
  std::vector<int> frames;  // ascending
  // The frame's images, such as its view layers, or none if it cannot be read. Only their beauty,
  // vectors and depth are looked at.
  std::function<std::vector<StoredFrame>(int frame)> load;
  // Unset for a pass that the footage lacks.
  std::optional<VectorPreset> vectors = VectorPreset();
  std::optional<DepthPreset> depth = DepthPreset();
  // Those that are to be blurred. They are looked into if nothing moves in the usual few.
  std::vector<int> wanted;
  // Optional: a quicker `load`, in whose vectors, depth and alpha only these rows need be defined.
  std::function<std::vector<StoredFrame>(int frame, const std::vector<int>& rows)> skim;
};

// Why an encoding is believed.
enum class Basis : std::uint8_t { Absent, Confirmed, Flags, Measured, Assumed };

struct Evidence {
  Basis basis = Basis::Absent;
  std::string text;       // whole sentences
  bool doubtful = false;  // the blur may be wrong for it
};

struct Calibration {
  Convention convention;
  Evidence vectors;
  Evidence depth;
};

// The answer does not depend on which frames are wanted, unless motion starts late. Throws Error
// where the values rule out all that could be assumed.
Calibration calibrate(const Footage& footage, const PinnedEncoding& pinned = {});

}  // namespace moblur
