#pragma once

#include <vector>

#include "passes/plan.h"

namespace moblur::passes {

// Finds the beauty, depth and vectors of every view and view layer. The channel lists stay empty.
std::vector<Group> find_passes(const RenderLayout& layout, const std::vector<Layer>& main_layers,
                               const LayerChoices& choices);

// Whether `pattern` matches `layer`, with or without its view layer and view.
bool matches_layer(const std::string& pattern, const Layer& layer);

// Whether `pattern` matches `channel`, by its stored name or as LAYER.LEAF.
bool matches_channel(const std::string& pattern, const Layer& layer, const LayerChannel& channel);

}  // namespace moblur::passes
