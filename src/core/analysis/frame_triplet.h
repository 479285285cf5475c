#pragma once

#include "core/analysis/frame_pair.h"

namespace moblur {

// The frame that is blurred, and its pair with each neighbor. A pair keeps its results until the
// motion of one of its frames is replaced.
class FrameTriplet {
 public:
  explicit FrameTriplet(AnalyzedFrame current) : current_(std::move(current)) {}

  const AnalyzedFrame& current() const { return current_; }
  const Sides<std::optional<FramePair>>& pairs() const { return pairs_; }
  // Null if there is none on that side.
  const AnalyzedFrame* find_neighbor(Side side) const {
    return pairs_[side] ? &pairs_[side]->target() : nullptr;
  }

  void set_neighbor(Side side, AnalyzedFrame neighbor) {
    pairs_[side] = FramePair(current_, std::move(neighbor), side);
  }
  void remove_neighbor(Side side) { pairs_[side].reset(); }
  void set_neighbor_motion(Side side, const MotionField& motion) {
    set_neighbor(side, pairs_[side]->target().with_motion(motion));
  }
  void set_motion(const MotionField& motion) {
    current_ = current_.with_motion(motion);
    for (const Side side : kSides) {
      if (pairs_[side]) set_neighbor(side, pairs_[side]->target());
    }
  }

 private:
  AnalyzedFrame current_;
  Sides<std::optional<FramePair>> pairs_;
};

}  // namespace moblur
