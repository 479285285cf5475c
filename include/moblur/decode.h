#pragma once

// From vectors and depth as a renderer stores them to a Frame. moblur/calibrate.h finds the
// convention, where it is not known.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "moblur/frame.h"

namespace [[gnu::visibility("default")]] moblur {

// A Frame whose motion is still in the renderer's terms. Each plane has its own window and type.
struct StoredFrame {
  Window display;
  std::vector<LightChannel> beauty;
  std::vector<Plane> vectors;  // two or four; with none, the cameras give the motion
  Plane depth;                 // may be absent
  std::vector<LightChannel> layers;
  std::vector<Cryptomatte> cryptomattes;
  std::optional<Camera> camera;
  std::optional<float> far_clip;  // where the renderer puts the background
};

// What a vector of length 1 spans: a pixel, the display window, or half of it.
enum class Units : std::uint8_t { Pixels, Normalized, Ndc };
enum class Flip : std::uint8_t { None, X, Y, Both };
// The frame that the first pair of channels leads to. A velocity at the frame's own instant points
// forward, but where things accelerate it misses the next frame.
enum class Direction : std::uint8_t { Forward, Backward, Instant };
// The second pair leads to the other frame (opposed), or does so once negated (aligned). In place
// of one, the fourth channel may mark which vectors are known (validity).
enum class SecondPair : std::uint8_t { None, Opposed, Aligned, Validity };
enum class DepthMeaning : std::uint8_t { Z, Distance, Inverse, Reversed, Device, DeviceReversed };

// A stored value v is an offset of (v - offset) x scale units, x right and y down unless flipped.
struct VectorEncoding {
  Units units = Units::Pixels;
  std::array<double, 2> scale{1, 1};  // positive
  Flip flip = Flip::None;
  double offset = 0;
  Direction direction = Direction::Forward;
  SecondPair second_pair = SecondPair::None;
  // What both channels hold where the renderer has written no vector. Those pixels are still.
  std::optional<double> unwritten;
};

struct DepthEncoding {
  DepthMeaning meaning = DepthMeaning::Z;
  std::optional<double> near_clip;
  std::optional<double> far_clip;
};

// All that it takes to read a sequence's vectors and depth.
struct Convention {
  VectorEncoding vectors;
  DepthEncoding depth;
  std::optional<bool> premultiplied;  // unset: each frame's soft edges tell
  std::optional<double> fov_deg;      // horizontal
};

// What decoding came across.
struct DecodeFindings {
  // Pixels whose vector sits at a limit of the range 0 to 1 that all values keep to.
  std::int64_t clamped_pixels = 0;
  bool vectors_premultiplied = false;
  bool depth_premultiplied = false;
};

// The frame spans all of the stored light, or without any the vectors. Planes that nothing else
// shares are decoded in place, so move the frame in. Throws Error for a wrong number of vectors.
Frame decode(StoredFrame stored, const Convention& convention, DecodeFindings* findings = nullptr);

}  // namespace moblur
