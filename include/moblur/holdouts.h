#pragma once

#include <span>

#include "moblur/frame.h"

namespace [[gnu::visibility("default")]] moblur {

// A holdout leaves a hole with neither depth nor vectors, which looks like the end of what it
// hides. This gives such holes the depth and vectors of the view layer that has the object. The
// frames are the view layers of one render through one camera, before they are prepared. A layer
// that shows where another is nearer is not held out by it.
void share_holdouts(std::span<Frame* const> view_layers);

}  // namespace moblur
