#pragma once

// The steps of repair_motion, in order.

#include <optional>
#include <vector>

#include "core/analysis/frame_triplet.h"
#include "core/repair/reprojection.h"
#include "moblur/repair.h"
#include "moblur/shutter.h"

namespace moblur {

struct VectorValidation {
  std::optional<MotionField> motion;  // unset if the frame's is valid
  Sides<Overruling> overruled;
  Sides<float> neighbor_scales{1, 1};  // for the neighbors' vectors
};

// Validates a frame's vectors against the images of its neighbors, to which `pairs` lead.
VectorValidation validate_vectors(const AnalyzedFrame& frame,
                                  const Sides<std::optional<FramePair>>& pairs);

MotionField scale_vectors(const MotionField& field, Sides<float> scales);

struct Discontinuities {
  std::optional<MotionField> motion;  // unset if the frame's is valid
  // Of the moving pixels: those that jump on that side, and those that start from rest on the
  // other.
  double jump_fraction = 0;
  double start_fraction = 0;
};

// Replaces a vector to `side` that is a jump by the step before it. Where motion starts from rest,
// keeps the trajectory from overshooting that pose. A null neighbor is missing.
Discontinuities repair_discontinuities(const MotionField& field, Side side,
                                       const Sides<const MotionField*>& neighbors,
                                       const Shutter& shutter);

// For a field with one vector, the field with both. `predecessor` is the neighbor whose vectors
// lead to it, and `successor`, which may be null, the other. None if mirroring the vector is right
// already, or if those of `predecessor` lead elsewhere.
std::optional<MotionField> estimate_opposite_flow(const MotionField& field,
                                                  const AnalyzedFrame& predecessor,
                                                  const MotionField* successor);

// The field whose vector to `side` is the inverse of that of the `neighbor` there, without any use
// of its own vectors.
MotionField invert_neighbor_flow(const MotionField& field, Side side,
                                 const AnalyzedFrame& neighbor);

// Whether `reprojection` takes the source's pixels in `scope` to the same image in the target.
bool validate_reprojection(const FramePair& pair, const Reprojection& reprojection,
                           ReprojectionScope scope);

// A background pixel with a visible gradient.
struct BackgroundSample {
  Pixel pixel;
  float contrast = 0;  // the change in luma over two pixels
};

// From a sparse grid. There are none if a blur would not change the background.
std::vector<BackgroundSample> sample_background(const AnalyzedFrame& frame);
// `samples` are the source's.
bool is_background_static(const FramePair& pair, std::span<const BackgroundSample> samples);

// Whatever a camera does, infinitely distant points move by one homography. None if none explains
// the target's background, or most of the source's vectors.
std::optional<Reprojection> fit_background_motion(const FramePair& pair);

// Finds holdouts without another view layer. Where one frame's vectors move an opaque surface into
// a hole of the next, something occludes it. If that hole cuts into the image and translates
// uniformly through the frames, it becomes a black, transparent surface in front, in all of
// `frames`.
void infer_holdouts(FrameTriplet& frames);

}  // namespace moblur
