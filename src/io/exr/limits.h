#pragma once

#include <cstdint>

#include "io/files/image_limits.h"

namespace moblur::exr {

// Per part.
constexpr std::int64_t kMaxTiles = 1 << 22;
// Per file, over all parts.
constexpr std::int64_t kMaxHeaderBytes = 64 << 20;

class CoreFile;

// Throws Error if `file` exceeds a limit, is unsupported or is truncated. Call it before allocating
// pixels.
void check_limits(const CoreFile& file);

}  // namespace moblur::exr
