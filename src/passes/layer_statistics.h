#pragma once

#include <map>
#include <string>

#include "passes/input.h"

namespace moblur::passes {

// Computes statistics by layer name from sampled rows of the shot's first frame. Layers that are
// black there are sampled in the middle and last frames. The requested frames are ignored, so that
// all chunks of a job agree. Unreadable frames are skipped.
std::map<std::string, LayerStatistics> compute_layer_statistics(const Input& input);

}  // namespace moblur::passes
