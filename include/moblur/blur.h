#pragma once

// To blur a frame, decode it (moblur/decode.h) or fill in a Frame, prepare it once, and pass it to
// blur with its neighbors.

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "moblur/frame.h"
#include "moblur/progress.h"
#include "moblur/repair.h"
#include "moblur/settings.h"
#include "moblur/sides.h"

namespace [[gnu::visibility("default")]] moblur {

struct Prepared;

// A frame with its invalid pixels repaired and its edges analyzed. It is immutable, so it may be
// blurred and serve as a neighbor any number of times, on any thread. Copies share it.
class PreparedFrame {
 public:
  // No frame, for a neighbor that is missing.
  PreparedFrame() = default;
  // A plain Frame is prepared anew by each call that it is given to. Null is no frame.
  PreparedFrame(Frame frame);
  PreparedFrame(const Frame* frame);
  // A cropped render gets room for the streaks of these settings only, which saves time. Each of
  // these throws Error unless the motion field has five float planes with one window.
  PreparedFrame(Frame frame, const BlurSettings& settings);

  explicit operator bool() const { return prepared_ != nullptr; }
  // With sanitized motion, and with every channel that it holds over the motion field's window.
  const Frame& frame() const;
  // Those that had a NaN, infinite or absurd vector or depth.
  std::int64_t repaired_pixels() const;
  // For the library's own use.
  const Prepared& prepared() const { return *prepared_; }

 private:
  std::shared_ptr<const Prepared> prepared_;
};

// The frames just before and after, with the same channels in the same order. Their windows may
// differ from the frame's.
using Neighbors = Sides<PreparedFrame>;

struct BlurResult {
  // In the order and types of the frame's channels, over the prepared frame's window.
  std::vector<Plane> beauty;
  std::vector<Plane> layers;
  std::vector<Cryptomatte> cryptomattes;
  // The frame's, with what the neighbors added: the background's, the camera's, or a second vector.
  // It is scaled by the frame's amount.
  MotionField motion;
  bool moves = false;  // a surface, or illumination alone
  SkyMotion sky = SkyMotion::Still;
  // Whether a neighbor supplied pixels or motion, and whether a cut was detected between it and the
  // frame.
  Sides<bool> used;
  Sides<bool> cut;
  Sides<Overruling> overruled;
  // NaN and infinite samples. Each stays in its pixel and spreads to no other.
  std::int64_t nonfinite_samples = 0;
};

// Blurs a frame on the current TBB arena. The pixels do not depend on the number of threads, and
// those that no streak reaches are copied bit for bit. Throws Error, or Cancelled.
BlurResult blur(const PreparedFrame& frame, const Neighbors& neighbors,
                const BlurSettings& settings, const Progress& progress = {});

// Mixes the sharp frame back into its blur: wholly where the mask is 1, not at all where it is 0.
void hold_sharp(const PreparedFrame& frame, const Plane& mask, BlurResult& blurred);

}  // namespace moblur
