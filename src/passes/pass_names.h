#pragma once

#include <string>
#include <vector>

#include "passes/layout.h"

namespace moblur::passes {

// A sequence's location relative to the others of its render.
struct PassPath {
  std::string directory;
  std::string stem;
  // Whether it has both a beauty and vectors.
  bool is_whole_render = false;
};

// Derives each sequence's view layer and pass from the fields that distinguish its path:
// shot_v2_Depth is the pass Depth, and FG/Image with BG/Image gives two view layers. No name
// contains a dot.
std::vector<PassName> derive_pass_names(const std::vector<PassPath>& paths);

}  // namespace moblur::passes
