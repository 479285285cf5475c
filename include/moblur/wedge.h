#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "moblur/blur.h"

// One frame at several shutter angles, to choose among them.
namespace [[gnu::visibility("default")]] moblur {

// How an image is looked at, for its measurements and on a sheet alike.
struct Viewing {
  Window window;  // the frame or a crop of it; may reach past the planes, where it is black
  // From the image's primaries to those of Rec. 709 and sRGB, by rows.
  std::array<std::array<float, 3>, 3> to_rec709{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  float pixel_aspect = 1;
  // The luminance above which light blooms.
  float bloom_threshold = 1;
  // Turns float planes of red, green and blue light, in the image's own primaries, into the
  // values for a display. If it is unset, they go through `to_rec709` and the sRGB curve.
  std::function<void(std::array<Plane, 3>&)> view_transform;
};

// Blur spreads a fixed amount of light, so a small bright thing can sink below the bloom threshold.
// Samples that are not finite count as black.
struct Highlights {
  float peak_luminance = 0;
  std::int64_t pixels_above = 0;
  // The sum of luminance in excess of the threshold, which is what a bloom filter spreads.
  double light_above = 0;
  // That against the sharp image's, or 1 if the sharp image has none.
  double share_kept = 1;
  // A spot is a patch of touching pixels above the threshold in the sharp image. It is lost if
  // none of them is above it at its position in mid exposure.
  int spots = 0;
  std::vector<Window> lost_spots;
};

class HighlightMeter {
 public:
  HighlightMeter(const Frame& sharp, const Viewing& viewing);

  // `beauty` has the sharp frame's channels, blurred under this shutter.
  Highlights measure(std::span<const LightChannel> beauty, const Shutter& shutter) const;

 private:
  using Spot = std::vector<std::array<int, 2>>;  // its pixels

  bool glows(const Spot& spot, const Plane& luminance, float time) const;

  Viewing viewing_;
  MotionField motion_;
  double sharp_light_above_ = 0;
  std::vector<Spot> spots_;
};

struct WedgePanel {
  double angle_deg = 0;
  std::vector<LightChannel> beauty;
  Highlights highlights;
  BlurResult blurred;  // with the layers too
};

// Blurs the frame at each angle, as blur and then hold_sharp would. The mask may be absent.
std::vector<WedgePanel> wedge(const PreparedFrame& frame, const Neighbors& neighbors,
                              BlurSettings settings, std::span<const double> angles_deg,
                              const Viewing& viewing, const Plane& mask = {});

// What becomes of light too bright for a display: it rolls off from 0.7 on, or is left to the view
// transform and then cut off at 1.
enum class Tone : std::uint8_t { Soft, Clip };

struct SheetStyle {
  static constexpr int kMaxSidePx = 16384;

  int columns = 0;         // 0 makes the grid as square as it can be
  int panel_width_px = 0;  // 0 is the image's own, but from 320 to 960
  float exposure_stops = 0;
  Tone tone = Tone::Soft;
  bool mark_lost = false;  // rings the lost spots
  std::string caption;     // drawn in capitals
  bool figures = true;     // whether the labels tell of the highlights
};

// R, G and B of a labelled contact sheet, as display values from 0 to 1. Its sides are even, as
// video codecs need. Throws Error if it would be empty or past kMaxSidePx.
std::vector<Plane> contact_sheet(std::span<const WedgePanel> panels, const Viewing& viewing,
                                 const SheetStyle& style);

}  // namespace moblur
