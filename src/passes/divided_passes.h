#pragma once

// Finds the passes that a comp multiplies together, such as raw lighting and its filter.

#include <map>
#include <span>
#include <string>

#include "passes/layer_classification.h"

namespace moblur::passes {

// The color and filter passes of one view layer. It refers to the layers.
class MultiplierIndex {
 public:
  MultiplierIndex(std::span<const Layer> layers, const FileLayout& file);

  // The layer that the comp multiplies `layer` by, or null.
  const Layer* find_multiplier(const Layer& layer, const LayerStatistics& statistics) const;

 private:
  // By lobe, such as "diffuse".
  std::map<std::string_view, const Layer*> colors_;   // Blender's
  std::map<std::string_view, const Layer*> filters_;  // V-Ray's and Redshift's
  bool is_blender_file_;
};

// The comp multiplies it by 1 minus the beauty's alpha.
bool is_shadow_catcher(const Layer& layer);

}  // namespace moblur::passes
