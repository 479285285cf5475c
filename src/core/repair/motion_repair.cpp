#include "core/repair/motion_repair.h"

#include "core/repair/steps.h"
#include "moblur/error.h"

namespace moblur {
namespace {

using Reprojections = Sides<std::optional<Reprojection>>;

void correct_vectors(FrameTriplet& frames, RepairReport& report) {
  const VectorValidation validation = validate_vectors(frames.current(), frames.pairs());
  report.overruled = validation.overruled;
  if (validation.motion) frames.set_motion(*validation.motion);
  for (const Side side : kSides) {
    const AnalyzedFrame* neighbor = frames.find_neighbor(side);
    if (neighbor == nullptr) continue;
    const Overruled reason = report.overruled[side].why;
    report.supplied_motion[side] = reason == Overruled::Supplied || reason == Overruled::Length;
    if (reason != Overruled::No && !report.supplied_motion[side]) {
      frames.remove_neighbor(side);
    } else if (const float scale = validation.neighbor_scales[side]; scale != 1) {
      frames.set_neighbor_motion(side, scale_vectors(neighbor->motion, {scale, scale}));
    }
  }
}

void remove_jumps(const Shutter& shutter, FrameTriplet& frames, RepairReport& report) {
  // A neighbor is still usable if only a few objects jump, such as recycled particles.
  constexpr double kMaxJumpFraction = 0.02;
  constexpr double kMaxStartFraction = 0.5;
  Sides<bool> is_unusable;
  for (const Side side : kSides) {
    if (report.overruled[side].why == Overruled::Cut) continue;
    Sides<const MotionField*> neighbors;
    for (const Side other : kSides)
      neighbors[other] = frames.pairs()[other] ? &frames.find_neighbor(other)->motion : nullptr;
    const Discontinuities found =
        repair_discontinuities(frames.current().motion, side, neighbors, shutter);
    if (!found.motion) continue;
    frames.set_motion(*found.motion);
    if (found.jump_fraction > 0) report.overruled[side] = {Overruled::Jump};
    is_unusable[side] |= found.jump_fraction > kMaxJumpFraction;
    is_unusable[opposite(side)] |= found.start_fraction > kMaxStartFraction;
  }
  for (const Side side : kSides) {
    if (is_unusable[side]) frames.remove_neighbor(side);
  }
}

// Forward vectors give the frame its backward vector from the previous one, and the next frame its
// backward vector from this one.
void add_opposite_vectors(FrameTriplet& frames, RepairReport& report) {
  const AnalyzedFrame original = frames.current();
  if (original.motion.has_previous == original.motion.has_next || original.motion.is_instant)
    return;
  const Side forward = original.motion.has_next ? Side::Next : Side::Previous;
  if (const AnalyzedFrame* predecessor = frames.find_neighbor(opposite(forward))) {
    const AnalyzedFrame* successor = frames.find_neighbor(forward);
    if (const auto motion = estimate_opposite_flow(original.motion, *predecessor,
                                                   successor ? &successor->motion : nullptr)) {
      frames.set_motion(*motion);
      report.supplied_motion[opposite(forward)] = true;
    }
  }
  if (const AnalyzedFrame* successor = frames.find_neighbor(forward)) {
    if (const auto motion = estimate_opposite_flow(successor->motion, original, nullptr))
      frames.set_neighbor_motion(forward, *motion);
  }
  // Where motion starts or stops in this frame, one vector cannot align it with a moving neighbor.
  for (const Side side : kSides) {
    const std::optional<FramePair>& pair = frames.pairs()[side];
    if (pair && pair->target().has_motion() &&
        (!frames.current().has_motion() ||
         (pair->get_alignment() && !pair->reverse().get_alignment())))
      frames.remove_neighbor(side);
  }
}

std::optional<Reprojection> reproject_cameras(const AnalyzedFrame& from, const AnalyzedFrame& to) {
  if (!from.camera || !to.camera) return std::nullopt;
  return compute_reprojection(*from.camera, *to.camera, from.display);
}

// `outward` leads from the frame to each neighbor, and `inward` back.
void apply_reprojections(const Reprojections& outward, const Reprojections& inward,
                         ReprojectionScope scope, FrameTriplet& frames, RepairReport& report) {
  const auto reproject = [&](const AnalyzedFrame& frame, const Reprojections& reprojections) {
    MotionField motion = reproject_motion(frame.motion, reprojections, scope);
    sanitize(motion, frame.display);
    return motion;
  };
  frames.set_motion(reproject(frames.current(), outward));
  for (const Side side : kSides) {
    report.supplied_motion[side] |= outward[side].has_value();
    if (!inward[side]) continue;
    Reprojections reprojections;
    reprojections[opposite(side)] = inward[side];
    frames.set_neighbor_motion(side, reproject(*frames.find_neighbor(side), reprojections));
  }
}

void add_camera_motion(FrameTriplet& frames, RepairReport& report) {
  Reprojections outward;
  Reprojections inward;
  for (const Side side : kSides) {
    const std::optional<FramePair>& pair = frames.pairs()[side];
    if (!pair) continue;
    const auto reprojection = reproject_cameras(pair->source(), pair->target());
    if (reprojection && validate_reprojection(*pair, *reprojection, ReprojectionScope::All)) {
      outward[side] = reprojection;
      inward[side] = reproject_cameras(pair->target(), pair->source());
    } else {
      frames.remove_neighbor(side);
    }
  }
  if (!outward.previous && !outward.next) {
    throw Error(
        "--motion camera needs the frame before or after it, from the same shot and with a "
        "perspective camera in its header. Supply one, and leave --neighbors on.");
  }
  apply_reprojections(outward, inward, ReprojectionScope::All, frames, report);
}

SkyMotion add_background_motion(FrameTriplet& frames, RepairReport& report) {
  const std::vector<BackgroundSample> samples = sample_background(frames.current());
  if (samples.empty()) return SkyMotion::Still;
  if (!frames.pairs().previous && !frames.pairs().next) return SkyMotion::NoNeighbor;
  Reprojections outward;
  Reprojections inward;
  parallel_for(2, [&](int index) {
    const Side side = kSides[index];
    const std::optional<FramePair>& pair = frames.pairs()[side];
    if (!pair) return;
    if (is_background_static(*pair, samples)) {
      outward[side] = Reprojection{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
      return;
    }
    outward[side] = reproject_cameras(pair->source(), pair->target());
    if (!outward[side] ||
        !validate_reprojection(*pair, *outward[side], ReprojectionScope::Background))
      outward[side] = fit_background_motion(*pair);
    inward[side] = outward[side].transform(invert_at_infinity);
  });
  if (!inward.previous && !inward.next)
    return outward.previous || outward.next ? SkyMotion::Still : SkyMotion::Unexplained;
  apply_reprojections(outward, inward, ReprojectionScope::Background, frames, report);
  return SkyMotion::Found;
}

}  // namespace

RepairReport repair_motion(FrameTriplet& frames, const BlurSettings& settings) {
  // Classic blurs along straight lines, and takes no pixels from the neighbors.
  const bool is_layered = settings.method == Method::Layered;
  RepairReport report;
  if (frames.current().motion.has_previous || frames.current().motion.has_next) {
    correct_vectors(frames, report);
    remove_jumps(settings.shutter, frames, report);
    if (is_layered) add_opposite_vectors(frames, report);
    report.background = add_background_motion(frames, report);
  } else {
    add_camera_motion(frames, report);
  }
  for (const Side side : kSides) {
    if (!is_layered) frames.remove_neighbor(side);
  }
  if (settings.holdouts) infer_holdouts(frames);
  return report;
}

}  // namespace moblur
