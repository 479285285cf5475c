#pragma once

// What a grid of one frame's stored vectors shows about their encoding.

#include <optional>
#include <span>
#include <vector>

#include "core/decode/encoding.h"
#include "core/image/sampling.h"

namespace moblur {

struct VectorStatistics {
  // Samples of the first pair of channels, where they are finite and the pixel is not empty.
  std::vector<float> x;
  std::vector<float> y;
  // Whether some pixels are static at 0 or 0.5, which rules out other offsets.
  bool has_static_pixels = false;
  bool is_static_at_half = false;
  // The value that many pixels have in both channels: no motion, a marker, or a diagonal pan.
  std::optional<double> mode;
  bool is_varying = false;
  bool is_in_unit_range = true;
  bool has_unit_range_limit = false;

  // The plausible offsets, the likeliest first.
  std::vector<double> list_offsets(double expected) const;
  // Each moving sample's displacement along its faster axis. Those at the mode are included only if
  // there are no others.
  std::vector<float> compute_magnitudes(double offset, std::array<double, 2> scale = {1, 1}) const;
};

// If `rows` are given, no others are read.
VectorStatistics compute_vector_statistics(const StoredFrame& frame,
                                           std::span<const int> rows = {});

// What the third and fourth channels hold, if their values determine it.
std::optional<SecondPair> classify_second_pair(const StoredFrame& frame,
                                               const VectorStatistics& statistics, double offset);

}  // namespace moblur
