#pragma once

#include <cstdint>
#include <vector>

#include "batch/log.h"
#include "moblur/blur.h"
#include "passes/matte.h"

namespace moblur::passes {

// Whether an output has all of its input's channels, or only those that were blurred.
enum class Keep : std::uint8_t { All, Blurred };

// Opens `frame` and reads the channels of the plan's groups and the mattes of `amounts`. With
// Keep::All it also reads the other channels of each changed part, which must be re-encoded. If
// `rows` is not empty, only those rows need be defined.
FrameFiles load(const Input& input, int frame, Keep keep, std::span<const int> rows = {},
                std::span<const Amount> amounts = {});

// A frame that is ready to be blurred.
struct PreparedFrameFiles {
  FrameFiles render;
  // These have an entry for each of the plan's groups.
  std::vector<PreparedFrame> frames;
  std::vector<DecodeFindings> findings;
};

// Loads, decodes and prepares `frame`. If its channels are too large for `memory_bytes`, only the
// beauty is kept, and the others are reread on demand.
PreparedFrameFiles prepare(const Input& input, int frame, Keep keep, const BlurSettings& settings,
                           std::span<const Amount> amounts = {},
                           std::int64_t memory_bytes = INT64_MAX);

// Throws Error unless every group has vectors, or camera matrices for --motion camera.
void require_motion(const FrameFiles& render, const LayerChoices& choices);

// Throws Error if moblur has blurred the main file, or one with a channel that the plan blurs.
void reject_if_blurred(const FrameFiles& render);

// Returns why `neighbor` is incompatible with `render`, or an empty string.
std::string check_neighbor_compatibility(const FrameFiles& render, const FrameFiles& neighbor);

// Logs the warnings and notes on the motion of group `index`.
void log_motion_warnings(const PreparedFrameFiles& prepared, std::size_t index,
                         SkyMotion background_motion, const Sides<Overruling>& overruled, int frame,
                         Log& log);

}  // namespace moblur::passes
