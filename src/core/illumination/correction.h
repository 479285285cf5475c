#pragma once

#include <span>

#include "core/illumination/high_frequency.h"
#include "core/illumination/layer_weights.h"

namespace moblur {

// A blurred channel that takes the correction.
struct CorrectedChannel {
  Plane* plane;
  Component component;
};

struct CorrectionTargets {
  ChannelGroup blurred_rgba;
  std::vector<CorrectedChannel> beauty;
  std::vector<CorrectedChannel> layers;
  // If there are layers: the sharp proxies of the beauty as RGBA, and then of each group of them.
  std::vector<GroupProxies> proxies;
};

// Corrects a blur in which all illumination moved with its surface. The planes are written in
// place. Coverage stays between 0 and 1, and other channels may become negative.
void correct_illumination(const IlluminationFlow& flow, const FrameTriplet& sharp,
                          const CorrectionTargets& targets, const BlurSettings& settings,
                          const Progress& progress);

}  // namespace moblur
