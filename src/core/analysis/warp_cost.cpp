#include "core/analysis/warp_cost.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/gain_estimator.h"
#include "core/decode/decode.h"
#include "core/motion/field.h"

namespace moblur {
namespace {

// Tuned on the plain shots, stored without their headers.
constexpr std::int64_t kGridPixels = 30'000;
constexpr std::size_t kSamplesPerAxis = 300;
constexpr std::size_t kMinSampleCount = 12;
// A candidate is rejected if its cost on this many samples exceeds the best score by the margin.
constexpr std::size_t kEarlyRejectSampleCount = 20;
constexpr double kEarlyRejectMargin = 0.2;
// No surface changes its depth by this fraction within a frame.
constexpr float kMaxDepthChange = 0.35F;

using Sample = WarpCost::Sample;

float get_component(Vec2 vector, int axis) { return axis == 0 ? vector.x : vector.y; }

// Positive, and infinite for an empty pixel.
float sample_depth(const MatchingImage& image, Vec2 position) {
  const float stored = sample_or_zero(image.depth, round_int(position.x), round_int(position.y));
  return is_empty_depth(stored) ? INFINITY : std::abs(stored);
}

Vec2 warp_sample(const Sample& sample, const VectorMapping& mapping) {
  return sample.position +
         Vec2{static_cast<float>((sample.value.x - mapping.offset) * mapping.scale[0]),
              static_cast<float>((sample.value.y - mapping.offset) * mapping.scale[1])};
}

struct MovingSamples {
  std::vector<Sample> samples;
  double fraction = 0;  // of the moving grid pixels
};

// At a silhouette the stored vector is a blend, so pixels whose neighbors agree are taken. With
// `takes_peaks`, local maxima are taken instead, which is the best that thin objects have.
MovingSamples find_moving_samples(const WarpCost::Vectors& vectors, std::int64_t grid_pixels,
                                  bool takes_peaks = false) {
  const Vec2 zero = Vec2{1, 1} * static_cast<float>(vectors.zero);
  const auto get_value = [&](Pixel pixel) {
    return Vec2{sample_or_zero(vectors.x, pixel.x, pixel.y),
                sample_or_zero(vectors.y, pixel.x, pixel.y)};
  };
  std::vector<Sample> samples;
  std::vector<float> lengths;
  for_each_grid_pixel(vectors.x.window(), grid_pixels, [&](int x, int y) {
    const Vec2 value = get_value({x, y});
    const float size = length(value - zero);
    if (!(size > 0) || std::isinf(size) || value == Vec2() ||
        (vectors.is_included && !vectors.is_included(value)))
      return;
    samples.push_back({to_vec2(x, y), value});
    lengths.push_back(size);
  });
  std::erase_if(samples, [&, noise = estimate_noise_floor(lengths)](const Sample& sample) {
    const float size = length(sample.value - zero);
    const auto agrees = [&](Pixel offset) {
      const Vec2 neighbor = get_value(round_to_pixel(sample.position) + offset);
      return takes_peaks ? length(neighbor - zero) < 1.02F * size
                         : length(neighbor - sample.value) < 0.1F * size;
    };
    return size <= noise || !std::all_of(&kNeighborOffsets[0], &kNeighborOffsets[4], agrees);
  });
  return {samples, static_cast<double>(samples.size()) /
                       static_cast<double>(std::max<std::size_t>(lengths.size(), 1))};
}

// The largest luma difference two proxy pixels away, plus `silhouette_bonus` across a depth edge.
float compute_contrast(const MatchingImage& image, const Sample& sample, float silhouette_bonus) {
  float contrast = 0;
  for (const Pixel offset : std::span(kNeighborOffsets).first(4)) {
    const Vec2 position = sample.position + to_vec2(offset * (2 * image.luma.transform.factor));
    const float difference = std::abs(image.luma.sample(position) - sample.luma);
    if (std::isnan(difference)) continue;
    const bool is_same_surface =
        is_depth_similar(sample_depth(image, position), sample.depth, kMaxDepthChange);
    contrast = std::max(contrast, difference + (is_same_surface ? 0 : silhouette_bonus));
  }
  return contrast;
}

// An even spread of the samples that move fast along `axis` and have the most contrast.
std::vector<Sample> select_samples(const MatchingImage& image, std::vector<Sample> samples,
                                   double zero, int axis) {
  const auto get_speed = [&](const Sample& sample) {
    return static_cast<float>(std::abs(get_component(sample.value, axis) - zero));
  };
  std::vector<float> speeds;
  std::ranges::transform(samples, std::back_inserter(speeds), get_speed);
  std::erase(speeds, 0.0F);
  const float min_speed = 0.15F * select_quantile(speeds, 0.98);
  std::erase_if(samples, [&](const Sample& sample) { return get_speed(sample) <= min_speed; });
  subsample(samples, 6 * kSamplesPerAxis);
  std::vector<float> contrasts;
  for (Sample& sample : samples) {
    sample.luma = image.luma.sample(sample.position);
    sample.depth = sample_depth(image, sample.position);
    contrasts.push_back(compute_contrast(image, sample, 1));
  }
  std::vector<float> nonzero = contrasts;
  std::erase(nonzero, 0.0F);
  const float min_contrast = select_quantile(nonzero, nonzero.size() > kSamplesPerAxis ? 0.6 : 0);
  std::vector<Sample> selected;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (contrasts[i] > 0 && contrasts[i] >= min_contrast) selected.push_back(samples[i]);
  }
  subsample(selected, kSamplesPerAxis);
  return selected;
}

VectorMapping add_scaled(const VectorMapping& a, const VectorMapping& b, double factor) {
  return {{a.scale[0] + factor * b.scale[0], a.scale[1] + factor * b.scale[1]},
          a.offset + factor * b.offset};
}

}  // namespace

float estimate_luma_gain(const LumaImage& source, const LumaImage& target,
                         const std::function<Vec2(Vec2)>& warp) {
  GainEstimator estimator;
  for_each_grid_pixel(source.values.window(), 3000, [&](int x, int y) {
    estimator.add(source.values(x, y), target.sample(warp(source.get_position(x, y))));
  });
  const float gain = estimator.estimate();
  // A pan alone causes smaller changes.
  return std::abs(gain - 1) > 0.03F ? gain : 1;
}

WarpCost::WarpCost(const MatchingImage& source, const Vectors& vectors, MatchingImage target)
    : target_(std::move(target)), gain_(estimate_luma_gain(source.luma, target_.luma)) {
  MovingSamples moving;
  if (!vectors.is_exhaustive) moving = find_moving_samples(vectors, kGridPixels / 6);
  if (moving.samples.size() < 6 * kSamplesPerAxis)
    moving = find_moving_samples(vectors, kGridPixels);
  for (const bool takes_peaks : {false, true}) {
    if (vectors.is_exhaustive && moving.samples.size() < kSamplesPerAxis)
      moving = find_moving_samples(vectors, 8 * kGridPixels, takes_peaks);
  }
  unblended_fraction_ = moving.fraction;
  for (const int axis : {0, 1})
    samples_.append_range(select_samples(source, moving.samples, vectors.zero, axis));
  if (samples_.size() < kMinSampleCount) {
    samples_.clear();
    return;
  }
  std::vector<float> contrasts;
  for (const Sample& sample : samples_) contrasts.push_back(compute_contrast(source, sample, 0));
  max_difference_ = std::max(select_quantile(contrasts, 0.6), 1e-4F);
  update_value_range();
  zero_motion_cost_ = compute_cost({});
}

void WarpCost::update_value_range() {
  std::vector<float> xs;
  std::vector<float> ys;
  for (const Sample& sample : samples_) {
    xs.push_back(sample.value.x);
    ys.push_back(sample.value.y);
  }
  min_value_ = {select_quantile(xs, 0.02), select_quantile(ys, 0.02)};
  max_value_ = {select_quantile(xs, 0.98), select_quantile(ys, 0.98)};
}

WarpCost WarpCost::transform_values(const std::function<Vec2(const Sample&)>& get_value) const {
  WarpCost result = *this;
  for (Sample& sample : result.samples_) sample.value = get_value(sample);
  result.update_value_range();
  return result;
}

WarpCost WarpCost::with_depth_cost() const {
  WarpCost result = *this;
  result.is_depth_cost_ = true;
  const double outlier_fraction = compute_depth_outlier_fraction({});
  // Depths often match by chance, so the baseline is scaled down to make is_match stricter.
  result.zero_motion_cost_ = outlier_fraction > 0.15 ? 0.4 * outlier_fraction : 0;
  return result;
}

bool WarpCost::is_depth_outlier(const Sample& sample, Vec2 position) const {
  return !is_depth_similar(sample_depth(target_, position), sample.depth, kMaxDepthChange);
}

PhotometricError WarpCost::compute_error(const VectorMapping& mapping, std::size_t stride) const {
  const auto get_difference = [&](const Sample& sample) {
    const Vec2 position = warp_sample(sample, mapping);
    const float difference = gain_ * target_.luma.sample(position) - sample.luma;
    // Depth is slow to look up, and cannot raise a difference that is truncated already.
    if (std::isnan(difference) || (!is_depth_cost_ && std::abs(difference) >= max_difference_))
      return difference;
    return is_depth_outlier(sample, position) ? INFINITY : is_depth_cost_ ? 0 : difference;
  };
  const auto [mean, valid_fraction] =
      compute_photometric_error(samples_, get_difference, max_difference_, stride);
  return {mean / max_difference_, valid_fraction};
}

double WarpCost::compute_cost(const VectorMapping& mapping, std::size_t stride) const {
  const auto [mean, valid_fraction] = compute_error(mapping, stride);
  return std::lerp(mean, 1.0, std::min(std::pow(1.25 * (1 - valid_fraction), 3), 1.0));
}

double WarpCost::compute_depth_outlier_fraction(const VectorMapping& mapping) const {
  const auto get_indicator = [&](const Sample& sample) {
    const Vec2 position = warp_sample(sample, mapping);
    if (std::isnan(target_.luma.sample(position))) return NAN;
    return is_depth_outlier(sample, position) ? 1.0F : 0.0F;
  };
  return compute_photometric_error(samples_, get_indicator).mean;
}

double WarpCost::get_max_displacement(const VectorMapping& mapping, int axis) const {
  const double max_value = std::max(std::abs(get_component(min_value_, axis) - mapping.offset),
                                    std::abs(get_component(max_value_, axis) - mapping.offset));
  return std::abs(mapping.scale[axis]) * max_value / target_.luma.transform.factor;
}

VectorMapping WarpCost::search_line(const VectorMapping& origin,
                                    const std::array<double, 2>& direction,
                                    std::size_t sample_count) const {
  // A periodic texture matches at many distances, of which the shortest is the most likely.
  const auto compute_score = [&](const VectorMapping& mapping) {
    return compute_cost(mapping, samples_.size() / sample_count + 1) +
           0.004 * std::log1p(get_max_displacement(mapping, 0) + get_max_displacement(mapping, 1));
  };
  const std::size_t early_reject_stride = samples_.size() / kEarlyRejectSampleCount + 1;
  const double unit_px = std::max(get_max_displacement({direction, origin.offset}, 0),
                                  get_max_displacement({direction, origin.offset}, 1));
  const Image<float>& luma = target_.luma.values;
  VectorMapping best = origin;
  double best_score = compute_score(origin);
  double distance_px = 0.25;
  while (unit_px > 0 && distance_px < 0.75 * std::max(luma.width(), luma.height())) {
    for (const double sign : {1, -1}) {
      const VectorMapping candidate = add_scaled(origin, {direction}, sign * distance_px / unit_px);
      if (compute_cost(candidate, early_reject_stride) > best_score + kEarlyRejectMargin) continue;
      if (const double score = compute_score(candidate); score < best_score)
        std::tie(best_score, best) = std::pair(score, candidate);
    }
    distance_px += std::clamp(0.25 * distance_px, 0.25, std::max(0.75, 0.01 * distance_px));
  }
  return best;
}

VectorMapping WarpCost::refine(VectorMapping mapping,
                               const std::vector<VectorMapping>& directions) const {
  // Each direction is scaled to move the fastest samples by one proxy pixel.
  std::vector<VectorMapping> pattern{{}};
  for (const VectorMapping& direction : directions) {
    const VectorMapping scaling{direction.scale, mapping.offset};
    const double unit_px =
        std::max(get_max_displacement(scaling, 0), get_max_displacement(scaling, 1)) +
        std::abs(direction.offset) *
            std::max(std::abs(mapping.scale[0]), std::abs(mapping.scale[1])) /
            target_.luma.transform.factor;
    for (std::size_t i = 0, count = pattern.size(); unit_px > 0 && i < 2 * count; ++i)
      pattern.push_back(add_scaled(pattern[i / 2], direction, (i % 2 == 0 ? 1 : -1) / unit_px));
  }
  double best_cost = compute_cost(mapping);
  double step_px = 1;
  for (int iteration = 0; iteration < 60 && step_px > 0.01; ++iteration) {
    const auto [center, center_cost] = std::pair(mapping, best_cost);
    for (const VectorMapping& step : std::span(pattern).subspan(1)) {
      const VectorMapping candidate = add_scaled(center, step, step_px);
      if (const double cost = compute_cost(candidate); cost < best_cost)
        std::tie(best_cost, mapping) = std::pair(cost, candidate);
    }
    if (best_cost == center_cost) step_px /= 2;
  }
  return mapping;
}

}  // namespace moblur
