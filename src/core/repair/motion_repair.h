#pragma once

#include "core/analysis/frame_triplet.h"
#include "moblur/repair.h"
#include "moblur/settings.h"

namespace moblur {

struct RepairReport {
  Sides<bool> supplied_motion;
  Sides<Overruling> overruled;
  SkyMotion background = SkyMotion::Still;
};

// Corrects the vectors that the neighbors contradict, adds the motion that is missing, and removes
// neighbors that must not supply pixels. It reads only these three frames, so the result does not
// depend on how a sequence is split. Of the shutter it uses only the side of time 0 on which its
// center lies. Throws Error.
RepairReport repair_motion(FrameTriplet& frames, const BlurSettings& settings);

}  // namespace moblur
