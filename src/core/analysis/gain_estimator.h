#pragma once

#include <array>
#include <vector>

#include "core/image/color.h"
#include "core/image/sampling.h"

namespace moblur {

// Estimates the change in exposure between two frames as the median ratio of corresponding values.
class GainEstimator {
 public:
  // Pairs with a value that is NaN or not positive are ignored.
  void add(float source, float target) {
    if (source > 1e-6F && target > 1e-6F) ratios_.push_back(source / target);
  }

  // What to multiply target values by. It is 1 with fewer than `min_count` pairs.
  float estimate(std::size_t min_count = 1) {
    return ratios_.size() < min_count ? 1 : select_quantile(ratios_, 0.5);
  }

 private:
  std::vector<float> ratios_;
};

}  // namespace moblur
