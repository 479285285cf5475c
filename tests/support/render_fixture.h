#pragma once

#include <array>
#include <functional>
#include <limits>

#include "core/image/vec2.h"
#include "support/cli_fixture.h"

namespace moblur::test {

inline constexpr Window kFrame{0, 0, 128, 128};
inline constexpr float kEmpty = 1e10F;
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

// A pixel of a synthetic render, in the filter's convention.
struct Pixel {
  std::array<float, 4> rgba{};
  Vec2 previous;
  Vec2 next;
  float depth = kEmpty;
};
using Scene = std::function<Pixel(int x, int y)>;

Pixel make_surface_pixel(float gray, Vec2 velocity, float depth);
// Seeded, non-repeating value noise from 0.1 to 0.9.
float texture(float x, float y, int seed = 0);

// A 16 px square in the middle of the frame, over whatever `behind` gives.
Scene make_square_scene(const Scene& behind, Vec2 velocity, float depth = 5);
Pixel empty_scene(int x, int y);
Pixel checkerboard(int x, int y);
// A textured box that crosses a textured wall at 12 px per frame.
Scene make_crossing_scene(int frame);
// A textured wall that fills the frame and approaches the camera.
Scene make_approaching_scene(int frame);

// Under Cycles' names, or with another view layer's.
Channels make_cycles_channels(const Scene& scene, const Window& window = kFrame,
                              const std::string& view_layer = "ViewLayer");
// R, G, B and A.
Channels make_rgba_channels(const Scene& scene, const Window& window = kFrame);
Plane extract_plane(const Scene& scene, const std::function<float(const Pixel&)>& value,
                    const Window& window = kFrame);
Channels operator+(Channels a, const Channels& b);

// `marker` is the name of a string attribute to add.
exr::Part make_marked_part(const Channels& channels, const std::string& marker,
                           const Window& display = kFrame);
exr::Part make_named_part(const std::string& name, const Channels& channels,
                          const Window& display = kFrame);

class RenderFixture : public CliFixture {
 public:
  void save(const std::string& name, const std::vector<exr::Part>& parts) const;
  void save_cycles(const std::string& name, const Channels& channels) const;
  // Frames 1 to `last` of NAME.####.exr.
  void save_shot(const std::string& name, const std::function<exr::Part(int frame)>& part,
                 int last = 3) const;

  // One channel of any part.
  Plane read_channel(const std::string& file, const std::string& name) const;
  Imf::Header read_header(const std::string& file, int part = 0) const;
  std::string read_attribute(const std::string& file, const char* name) const;
};

inline const std::string kRed = "ViewLayer.Combined.R";
inline const std::string kAlpha = "ViewLayer.Combined.A";

std::string format_frame_name(const std::string& name, int frame);
// The smallest window around the samples above the threshold.
Window compute_extent(const Plane& plane, float threshold = 1e-4F);

}  // namespace moblur::test
