#pragma once

#include <span>
#include <string>
#include <vector>

#include "passes/load.h"

namespace moblur::passes {

struct ExrOptions {
  Keep keep = Keep::All;
  std::string compression;  // one of exr::list_compression_names, or empty for each part's own
};

// New pixels for some of the main files' channels. A part's window grows to hold all of them.
struct Changes {
  Channels radiance;
  Channels data;  // always compressed losslessly
};

// Compares bits over the window of `a`, which must lie inside that of `b`.
bool has_same_samples(const Plane& a, const Plane& b);

// The changes that the blur of each group makes. A channel's window grows to hold its streaks, as
// far as the display window.
Changes collect_changes(const FrameFiles& render, std::span<const BlurResult> blurred);

// Returns the parts of `file` with `changes` applied. Keep::Blurred omits all other channels.
// Unchanged parts are copied without recompression.
std::vector<exr::Part> assemble_parts(const FrameFiles& render, const PassFile& file,
                                      const Changes& changes, const ExrOptions& options, int frame,
                                      Log& log);

}  // namespace moblur::passes
