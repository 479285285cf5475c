#pragma once

#include <map>

#include "core/analysis/warp_cost.h"
#include "moblur/calibrate.h"
#include "moblur/sides.h"

namespace moblur {

// One image of a frame, such as a view layer, before it is decoded.
struct StoredImage {
  StoredFrame stored;
  MatchingImage matching;
};

// An image with vectors, and its counterpart in a neighboring frame.
struct StoredPair {
  StoredImage source;
  StoredImage target;
};

// The neighbor that the first pair of vector channels points to.
inline Side get_target_side(Direction direction) {
  return direction == Direction::Backward ? Side::Previous : Side::Next;
}

// Loads the frames of a Footage, and keeps those near the last one.
class FootageCache {
 public:
  explicit FootageCache(const Footage& footage) : footage_(footage) {}

  // The frames to analyze, in order. Frames that are appended to a shot hardly change it.
  std::vector<int> list_sample_frames() const;

  std::vector<StoredImage> load(int frame);
  std::vector<StoredPair> load_pairs(int frame, Side side);
  // A frame's images, of which only the returned rows are defined. With no rows, all are.
  std::pair<std::vector<StoredFrame>, std::vector<int>> load_rows(int frame, const Window& display);

 private:
  const Footage& footage_;
  std::map<int, std::vector<StoredImage>> cache_;
  int partial_load_count_ = 0;
};

}  // namespace moblur
