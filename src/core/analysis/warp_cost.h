#pragma once

#include <array>
#include <functional>
#include <limits>
#include <vector>

#include "core/analysis/luma_image.h"

namespace moblur {

struct MatchingImage {
  LumaImage luma;
  Plane depth;  // in any encoding; may be absent
};

// What to multiply `target` by after a fade or a flash, from the pixels that `warp` pairs.
float estimate_luma_gain(const LumaImage& source, const LumaImage& target,
                         const std::function<Vec2(Vec2)>& warp = std::identity());

struct PhotometricError {
  double mean = 0;            // of the absolute differences of the valid samples
  double valid_fraction = 0;  // of all samples
};

// get_difference(sample) is NaN for a sample that has no counterpart. Differences are truncated at
// `max_difference`. A `stride` above 1 skips samples.
template <class Sample, class GetDifference>
PhotometricError compute_photometric_error(const std::vector<Sample>& samples,
                                           GetDifference get_difference,
                                           float max_difference = INFINITY,
                                           std::size_t stride = 1) {
  float total = 0;
  int tested_count = 0;
  int valid_count = 0;
  for (std::size_t i = 0; i < samples.size(); i += stride, ++tested_count) {
    const float difference = std::abs(get_difference(samples[i]));
    if (std::isnan(difference)) continue;
    total += std::min(difference, max_difference);
    ++valid_count;
  }
  return {total / std::max<double>(valid_count, 1),
          valid_count / std::max<double>(tested_count, 1)};
}

// A stored value v is a displacement of (v - offset) * scale pixels, per axis.
struct VectorMapping {
  std::array<double, 2> scale{};
  double offset = 0;
};

// A larger residual is a chance match. Tuned on the plain shots and OpenEXR's Beachball.
inline constexpr double kMaxResidual = 0.62;

// The cost of warping a frame onto a neighbor, as a function of the mapping of its vectors. It is
// evaluated on up to 600 moving, high-gradient samples.
class WarpCost {
 public:
  struct Sample {
    Vec2 position;
    Vec2 value;
    float luma = 0;
    float depth = 0;
  };
  struct Vectors {
    Plane x;
    Plane y;
    double zero = 0;                        // the value that most likely means no motion
    std::function<bool(Vec2)> is_included;  // unset includes all values
    // Whether to search on for small objects, and for those too thin to have an unblended vector.
    bool is_exhaustive = false;
  };

  WarpCost(const MatchingImage& source, const Vectors& vectors, MatchingImage target);

  const std::vector<Sample>& samples() const { return samples_; }
  // Whether they are typical of what moves. In hair they lie on a few strands.
  bool is_representative() const { return unblended_fraction_ > 0.1; }
  // The same samples with other values.
  WarpCost transform_values(const std::function<Vec2(const Sample&)>& get_value) const;

  // The same samples, judged only by whether they land at a similar depth. That holds for mirrors
  // and under any lighting, but is coarse, and needs many samples near moving silhouettes.
  WarpCost with_depth_cost() const;
  bool is_depth_cost() const { return is_depth_cost_; }

  // The mean is 0 for a perfect match, and about 0.8 for unrelated images.
  PhotometricError compute_error(const VectorMapping& mapping, std::size_t stride = 1) const;
  // That mean, raised toward 1 as samples leave the image.
  double compute_cost(const VectorMapping& mapping, std::size_t stride = 1) const;
  // Of the samples that stay in the image, the fraction that land at another depth.
  double compute_depth_outlier_fraction(const VectorMapping& mapping) const;
  // It is 0 if there are too few samples.
  double get_zero_motion_cost() const { return zero_motion_cost_; }
  double compute_residual(const VectorMapping& mapping) const {
    return compute_cost(mapping) / zero_motion_cost_;
  }
  bool is_match(const VectorMapping& mapping) const {
    return zero_motion_cost_ > 0 && compute_residual(mapping) < kMaxResidual;
  }
  // The displacement of the fastest samples along `axis`, in proxy pixels.
  double get_max_displacement(const VectorMapping& mapping, int axis) const;

  // The best mapping on the line through the scale of `origin` along `direction`.
  VectorMapping search_line(const VectorMapping& origin, const std::array<double, 2>& direction,
                            std::size_t sample_count = 200) const;
  // The nearest local minimum, by a pattern search along `directions` and their sums.
  VectorMapping refine(VectorMapping mapping, const std::vector<VectorMapping>& directions) const;

 private:
  void update_value_range();
  bool is_depth_outlier(const Sample& sample, Vec2 position) const;

  std::vector<Sample> samples_;
  MatchingImage target_;
  float gain_ = 1;
  float max_difference_ = 1;       // in luma; a typical sample's local contrast
  double unblended_fraction_ = 0;  // of the moving pixels
  bool is_depth_cost_ = false;
  double zero_motion_cost_ = 0;
  Vec2 min_value_;  // the 2nd and 98th percentiles
  Vec2 max_value_;
};

}  // namespace moblur
