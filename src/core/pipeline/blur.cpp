#include "moblur/blur.h"

#include "core/pipeline/blur_plan.h"

namespace moblur {

BlurResult blur(const PreparedFrame& frame, const Neighbors& neighbors,
                const BlurSettings& settings, const Progress& progress) {
  // The fractions are about those of the time that a 1080p beauty takes.
  report_progress(progress, 0);
  const RepairedFrames frames = repair_frames(frame, neighbors, settings);
  report_progress(progress, 0.05);
  std::vector<SourceFrame> sources = segment_sources(frames, settings);
  report_progress(progress, 0.15);
  const BlurPlan plan(frames, std::move(sources), settings, make_subrange(progress, 0.15, 0.35));
  return apply_plan(plan, make_subrange(progress, 0.35, 1));
}

}  // namespace moblur
