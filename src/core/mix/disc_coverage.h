#pragma once

#include <span>
#include <vector>

#include "moblur/shutter.h"

namespace moblur {

// A disc's path while the shutter is open.
struct Sweep {
  double x = 0;  // the center as the shutter opens
  double y = 0;
  double direction_x = 1;  // a unit vector, even for a static disc
  double direction_y = 0;
  double length_px = 0;
  double radius_px = 0;
};

// A pixel's center in a sweep's coordinates: along its line, and across it.
struct Crossing {
  const Sweep* sweep = nullptr;
  float along_px = 0;
  float across_px = 0;
};

// Computes the fraction of a pixel's exposure that each disc covers.
class DiscCoverage {
 public:
  explicit DiscCoverage(const Shutter& shutter);

  // For crossings from front to back, sets covered[i] to the fraction of discs 0 to i together.
  void measure(std::span<const Crossing> crossings, std::span<float> covered) const;

 private:
  // The shutter's cumulative weight at even steps from open to closed. Empty for a box.
  std::vector<float> cumulative_;
};

}  // namespace moblur
