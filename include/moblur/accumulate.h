#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "moblur/plane.h"
#include "moblur/shutter.h"

// Blur that needs no vectors: whole images are mixed, as trails or as averages of subframes.
namespace [[gnu::visibility("default")]] moblur {

// A running mix of images, kept in float. An image is any number of planes of premultiplied
// linear light, each black outside its window. Windows may move from one image to the next: the
// buffer grows to hold them all, and no pixel ever shifts.
class AccumulationBuffer {
 public:
  static constexpr std::int64_t kMaxPixels = 1 << 29;

  AccumulationBuffer() = default;
  // A copy would share the planes that mix writes to.
  AccumulationBuffer(AccumulationBuffer&&) = default;
  AccumulationBuffer& operator=(AccumulationBuffer&&) = default;

  // buffer = mix(image, buffer, keep), from black at first. A sample that is not finite leaves
  // the buffer as it was; their number is returned. Throws Error if the number of planes changes,
  // or if the buffer would grow past kMaxPixels.
  std::int64_t mix(std::span<const Plane> image, float keep);

  // A copy in the last image's types.
  std::vector<Plane> result() const;

 private:
  std::vector<Plane> buffer_;
  std::vector<SampleType> types_;
};

// What a trail's buffer holds before the first frame: that frame, or black.
enum class TrailStart : std::uint8_t { First, Black };

// out = mix(frame, previous out, strength).
class Trail {
 public:
  // The fraction of a frame that may be left when a pre-roll is over. Even of the brightest half,
  // that is under 1/255.
  static constexpr double kPrerollError = 1.0 / (1 << 24);

  // Throws Error unless 0 <= strength < 1.
  explicit Trail(double strength, TrailStart start = TrailStart::First);

  // Takes the next frame, and returns how many of its samples are NaN or infinite. Those show in
  // this frame's result and leave no trail. After a gap, the frame stands for all that have
  // `elapsed`, so that the trail fades on time.
  std::int64_t add(std::span<const Plane> frame, int elapsed = 1);
  std::vector<Plane> result() const;

  // A trail begun this many frames before another frame gives it as a longer one would, within
  // kPrerollError of the range of each pixel's earlier values.
  int preroll_frames() const;

 private:
  double strength_;
  bool seeded_;
  AccumulationBuffer buffer_;
  std::vector<Plane> damaged_frame_;
};

// The strength that fades a trail to 1% in the given time. Throws Error unless both are positive.
double trail_strength(double duration_s, double frames_per_second);

// A weighted mean of images, added one at a time.
class Average {
 public:
  // Returns how many samples are NaN or infinite; each counts as the mean so far. Throws Error
  // unless the weight is positive.
  std::int64_t add(std::span<const Plane> image, double weight);
  std::vector<Plane> result() const { return buffer_.result(); }

 private:
  double total_weight_ = 0;
  AccumulationBuffer buffer_;
};

struct SubframeWeight {
  int index = 0;
  double weight = 0;
};

// Subframes 0 to count - 1 split the time from half a frame before a frame to half a frame after it
// into equal slices; lower and higher indices belong to the frames around it. Gives the fraction of
// the exposure that falls in each slice, in order, where there is any. Throws Error.
std::vector<SubframeWeight> subframe_weights(const Shutter& shutter, int count);

}  // namespace moblur
