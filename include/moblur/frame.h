#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "moblur/motion.h"
#include "moblur/plane.h"

namespace [[gnu::visibility("default")]] moblur {

// What a channel holds. Light borrowed from another frame is matched to this frame's lighting, by
// component; coverage (alpha, mattes) is not.
enum class Component : std::uint8_t { Red, Green, Blue, Gray, Coverage };

// Premultiplied linear light or coverage, half or float. It is zero outside the plane's window.
struct LightChannel {
  Plane plane;
  Component component = Component::Gray;
};

// Float planes: an ID in each pixel, and how much of the pixel it covers.
struct CryptomatteRank {
  Plane id;
  Plane coverage;
};

// By falling coverage.
using Cryptomatte = std::vector<CryptomatteRank>;

// A layer that the comp multiplies by another, as it does Cycles' direct light by its color pass.
// It is blurred so that the product comes out right. Both count through Frame::layers.
struct DividedPass {
  std::size_t layer = 0;
  // Unset for a shadow catcher's pass, which goes with what the beauty's alpha leaves clear.
  std::optional<std::size_t> colour;
};

// A renderer's matrices, which multiply row vectors from the right.
struct Camera {
  using Matrix = std::array<std::array<double, 4>, 4>;
  Matrix world_to_camera{};
  // To NDC (0 to 1 from the top left) or to the screen (-1 to 1, y up). Headers use both.
  Matrix world_to_image{};
};

inline constexpr float kMaxAmount = 8;

// Gives some of a frame's layers once more, with all that they have in the rows of a region. It is
// called on any thread.
using LayerReader =
    std::function<std::vector<Plane>(std::span<const std::size_t> layers, const Window& region)>;

// One sharp render. Its image spans the motion field's window.
struct Frame {
  MotionField motion;
  // The blur is worked out from the motion and the beauty, which has up to four channels.
  std::vector<LightChannel> beauty;
  // These two are blurred just as the beauty is.
  std::vector<LightChannel> layers;
  std::vector<Cryptomatte> cryptomattes;
  // The whole image, if the render is cropped or has overscan. Inside it, what lies beyond the
  // motion field is empty; outside it, unknown.
  Window display;
  // Moves the background, and everything in a frame that has no vectors.
  std::optional<Camera> camera;
  std::vector<DividedPass> divided;
  // Multiplies the exposure of the surface in each pixel: at 0.5 its streak is half as long, and at
  // 0 it is sharp. It counts up to kMaxAmount, and as 1 where it is absent.
  Plane amount;
  // Optional. With it, a prepared frame lets go of its layers' pixels, and a blur reads them again
  // as it needs them. That gives the same result in less memory and more time.
  LayerReader read_layers;
};

}  // namespace moblur
