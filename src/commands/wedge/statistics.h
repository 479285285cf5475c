#pragma once

#include <span>
#include <string>
#include <vector>

#include "moblur/wedge.h"

namespace moblur {

// The highlight statistics at each shutter angle, for one view of one frame.
struct WedgeStatistics {
  struct Row {
    double angle_deg = 0;
    Highlights highlights;
  };

  std::string input;
  int frame = 0;
  std::vector<Row> rows;
};

std::string to_table(std::span<const WedgeStatistics> wedges, float bloom_threshold);
// The format is in docs/wedge.md.
std::string to_json(std::span<const WedgeStatistics> wedges, float bloom_threshold);

}  // namespace moblur
