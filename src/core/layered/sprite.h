#pragma once

// The shutter interval is cut into steps, and visibility is resolved in each. A patch is drawn at a
// few time samples, each for one or more steps, and is first filtered along the line between them.
// So a streak has no gaps, and its cost hardly grows with its length.

#include <vector>

#include "core/layered/patch_instance.h"
#include "core/motion/shutter_interval.h"

namespace moblur {

struct ShutterSampling {
  explicit ShutterSampling(const BlurSettings& settings);

  int get_step_count() const { return static_cast<int>(weights.size()); }
  float get_start_time(int step) const {
    return interval.open +
           interval.duration() * static_cast<float>(step) / static_cast<float>(get_step_count());
  }

  ShutterInterval interval;
  std::vector<float> weights;  // by step; they sum to 1
  bool is_default_box;         // the shutter is a box, and the user has not chosen the samples
};

// Patches of one surface never meet exactly, so one that leaves less than this fraction of a pixel
// uncovered takes the rest too.
struct SeamTolerance {
  float for_first_patch = 0.08F;
  // Larger, since two patches seldom share a pixel except at a seam.
  float for_second_patch = 0.25F;
};

// A sprite at one time.
struct TimeSample {
  Window bounds;  // of the output pixels that it may touch
  // Output pixel p shows the sprite at p + shift + warp * (p - the corner of `bounds`).
  Vec2 shift;
  Matrix2 warp;
  // Interpolation is constant within this distance of each texel, and linear between.
  Vec2 plateau_px;
  int first_step = 0;
  int end_step = 0;
  float weight = 1;  // its fraction of those steps, if it shares them with other samples
  SeamTolerance seams;
};

// A patch of the primary source that moves less stays exactly in place.
inline constexpr float kMinPathLengthPx = 0.02F;

// A slow patch has so few time samples that its coarse ones are also its fine ones.
enum class TemporalResolution : std::uint8_t { Fine, Coarse, Both };

// A patch instance with one line filter, and the time samples for which that filter is right.
struct Sprite {
  const PatchInstance* instance = nullptr;
  Window bounds;  // of its pixels and fragments, in its source
  Vec2 filter_line;
  // Over the shutter interval and on to time 0. It is 0 for a sprite that stays exactly in place.
  float path_length_px = 0;
  std::vector<TimeSample> samples;
  Window swept_bounds;  // of those of the samples
  TemporalResolution resolution = TemporalResolution::Fine;
  int step_multiple = 0;  // its samples begin and end on multiples of this

  Window get_texture_window() const {
    return grown(bounds, round_int(std::abs(filter_line.x) / 2),
                 round_int(std::abs(filter_line.y) / 2));
  }
};

// Whether a few long time samples blur the instance as well as many, where nothing occludes it.
bool allows_coarse_steps(const PatchInstance& instance, const ShutterSampling& sampling);

// Appends the instance's sprites: one, or several if its velocity changes during the interval.
// Samples outside `window` are omitted.
void make_sprites(const PatchInstance& instance, const ShutterSampling& sampling,
                  const Window& window, TemporalResolution resolution,
                  std::vector<Sprite>& sprites);

}  // namespace moblur
