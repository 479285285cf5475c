// An exhaustive search for a translation and a roll, and then coarse-to-fine Gauss-Newton steps on
// the homography (Bergen, Anandan, Hanna and Hingorani 1992). Tuned on `skypan` and `roll`.

#include "core/repair/steps.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/gain_estimator.h"
#include "core/repair/homography.h"

namespace moblur {
namespace {

constexpr int kMaxCoarsestSide = 128;
constexpr int kFeatureCount = 600;
constexpr int kSearchFeatureCount = 100;
// In luma. Blurring a smaller gradient changes nothing visible.
constexpr float kMinContrast = 0.004F;
// Fractions of the cost without motion. Below the first the search ends at once.
constexpr double kGoodResidual = 0.2;
constexpr double kMaxFitResidual = 0.5;

struct Feature {
  Vec2 position;
  float luma = 0;
};

bool is_background(const AnalyzedFrame& frame, Pixel pixel) {
  return contains(frame.window(), pixel) && std::isinf(get_depth(frame.motion, pixel)) &&
         get_trajectory(frame.motion, pixel).is_static();
}

// The frame's luma pyramid, with NaN where it does not show background.
std::vector<LumaImage> build_background_pyramid(const AnalyzedFrame& frame) {
  const auto& [transform, luma] = frame.proxy.luma;
  const Image<float> mask = make_image(luma.window(), [&](int x, int y) {
    return is_background(frame, transform.get_center(x, y)) ? 1.0F : 0.0F;
  });
  // Luma times a weight, and the weight. The blur in the luma reaches one pixel.
  const Image<Vec2> weighted = make_image(luma.window(), [&](int x, int y) {
    return sample_binomial(mask, x, y) == 1 ? Vec2{luma(x, y), 1} : Vec2{};
  });
  std::vector<LumaImage> pyramid;
  for (const Image<Vec2>& level : build_pyramid(weighted, kMaxCoarsestSide)) {
    const auto normalize = [&](int x, int y) {
      return level(x, y).y >= 0.5F ? level(x, y).x / level(x, y).y : NAN;
    };
    pyramid.push_back({pyramid.empty() ? transform : pyramid.back().transform.downsample_2x(),
                       make_image(level.window(), normalize)});
  }
  return pyramid;
}

// The pixel with the largest gradient in each of about `count` cells of background.
std::vector<Feature> select_features(const LumaImage& image, int count) {
  const Image<float>& luma = image.values;
  const auto valid_count = std::count_if(luma.data(), luma.data() + luma.window().area(),
                                         [](float value) { return !std::isnan(value); });
  const int side =
      std::max(static_cast<int>(std::sqrt(static_cast<double>(valid_count) / count)), 1);
  const TileGrid cells{grown(luma.window(), -1, -1), side, side};
  std::vector<Feature> features;
  for (int index = 0; index < cells.count(); ++index) {
    Feature best;
    float max_gradient = 0;
    for_each_pixel(cells.tile(index), [&](int x, int y) {
      const float gradient =
          l1_norm(Vec2{luma(x + 1, y) - luma(x - 1, y), luma(x, y + 1) - luma(x, y - 1)});
      if (!(gradient > max_gradient) || std::isnan(luma(x, y))) return;
      max_gradient = gradient;
      best = {image.get_position(x, y), luma(x, y)};
    });
    if (max_gradient > 0) features.push_back(best);
  }
  return features;
}

// The mean error of the features that `warp` takes to background, or infinity if few do.
template <class Warp>
double compute_cost(const std::vector<Feature>& features, const LumaImage& target, Warp warp) {
  const auto [mean, valid_fraction] = compute_photometric_error(
      features,
      [&](const Feature& feature) { return target.sample(warp(feature.position)) - feature.luma; });
  return 4 * valid_fraction > 1 ? mean : INFINITY;
}

double compute_cost(const std::vector<Feature>& features, const LumaImage& target,
                    const Homography& homography) {
  return compute_cost(features, target, [&](Vec2 position) { return homography.apply(position); });
}

// The three best translations at this roll that lie apart.
std::vector<Homography> search_translations(std::vector<Feature> features, const LumaImage& target,
                                            Homography homography, double roll_rad) {
  const double cosine = std::cos(roll_rad);
  homography.p = {0, 0, cosine - 1, -std::sin(roll_rad), std::sin(roll_rad), cosine - 1, 0, 0};
  for (Feature& feature : features) feature.position = homography.apply(feature.position);
  std::vector<std::pair<double, Vec2>> candidates;
  const auto step_px = static_cast<float>(target.transform.factor);
  for_each_pixel(
      grown({0, 0, 1, 1}, target.values.width() / 3, target.values.height() / 3),
      [&](int x, int y) {
        const Vec2 shift = to_vec2(x, y) * step_px;
        const double cost =
            compute_cost(features, target, [&](Vec2 position) { return position + shift; });
        // Fewer features are valid after a long shift, and some of those match by chance.
        candidates.emplace_back(cost * (1 + 0.5 * length(shift) / homography.radius), shift);
      });
  std::vector<Homography> results;
  while (results.size() < 3 && !candidates.empty()) {
    const Vec2 best = std::ranges::min(candidates, {}, &std::pair<double, Vec2>::first).second;
    std::erase_if(candidates,
                  [&](const auto& other) { return length(other.second - best) < 2.5F * step_px; });
    homography.p[0] = best.x / homography.radius;
    homography.p[1] = best.y / homography.radius;
    results.push_back(homography);
  }
  return results;
}

// Under a camera that only rotates, static objects move as the background does. None unless one
// homography describes most of the source's vectors.
std::optional<Homography> fit_to_vectors(const FramePair& pair, Homography homography) {
  std::vector<std::pair<Vec2, Vec2>> matches;
  for_each_grid_pixel(pair.source().window(), 1500, [&](int x, int y) {
    if (!std::isinf(get_depth(pair.source().motion, {x, y})))
      matches.emplace_back(to_vec2(x, y), to_vec2(x, y) + pair.get_vector({x, y}));
  });
  float error_px = 0;
  for (int iteration = 0; iteration < 12 && matches.size() > 24; ++iteration) {
    std::vector<float> errors;
    for (const auto& [from, to] : matches) errors.push_back(length(to - homography.apply(from)));
    error_px = select_quantile(errors, 0.6);
    NormalEquations equations(homography, error_px);
    for (const auto& [from, to] : matches) {
      const Vec2 residual = to - homography.apply(from);
      equations.add(from, {1, 0}, residual.x);
      equations.add(from, {0, 1}, residual.y);
    }
    homography = std::move(equations).solve();
  }
  const double shift_px = std::hypot(homography.p[0], homography.p[1]) * homography.radius;
  return shift_px > 1 && error_px < 0.3 + 0.01 * shift_px ? std::optional(homography)
                                                          : std::nullopt;
}

Homography run_gauss_newton_step(const Homography& homography, const std::vector<Feature>& features,
                                 const LumaImage& target) {
  const double cost = compute_cost(features, target, homography);
  if (!std::isfinite(cost)) return homography;
  NormalEquations equations(homography, cost);
  for (const auto& [position, luma] : features) {
    const Vec2 warped = homography.apply(position);
    const float residual = luma - target.sample(warped);
    const Vec2 gradient = target.sample_gradient(warped);
    if (!std::isnan(residual + gradient.x + gradient.y))
      equations.add(position, gradient, residual);
  }
  return std::move(equations).solve();
}

}  // namespace

bool validate_reprojection(const FramePair& pair, const Reprojection& reprojection,
                           ReprojectionScope scope) {
  const auto is_in_scope = [&](const AnalyzedFrame& frame, Pixel pixel) {
    return scope == ReprojectionScope::All ? contains(frame.window(), pixel)
                                           : is_background(frame, pixel);
  };
  std::vector<Correspondence> correspondences;
  std::size_t tested_count = 0;
  for_each_grid_pixel(pair.source().window(), 4000, [&](int x, int y) {
    if (!is_in_scope(pair.source(), {x, y})) return;
    ++tested_count;
    const Vec2 target =
        reproject_point(reprojection, to_vec2(x, y), get_depth(pair.source().motion, {x, y}));
    if (length(target) < 1e8F && is_in_scope(pair.target(), round_to_pixel(target)))
      correspondences.push_back({{x, y}, round_to_pixel(target)});
  });
  return 10 * correspondences.size() > tested_count &&
         is_same_image(pair.source(), pair.target(), correspondences);
}

std::vector<BackgroundSample> sample_background(const AnalyzedFrame& frame) {
  // A static object's edge is blended into pixels whose depth is empty, so a margin is tested too.
  constexpr std::array<Pixel, 7> kStencil{
      {{0, 0}, {2, 0}, {0, 2}, {-2, -2}, {4, -2}, {-2, 4}, {4, 4}}};
  std::vector<BackgroundSample> samples;
  for_each_grid_pixel(frame.window(), 12'000, [&](int x, int y) {
    if (!std::ranges::all_of(
            kStencil, [&](Pixel offset) { return is_background(frame, Pixel{x, y} + offset); }))
      return;
    const float luma = frame.get_luma({x, y});
    const float contrast = std::max(std::abs(frame.get_luma({x + 2, y}) - luma),
                                    std::abs(frame.get_luma({x, y + 2}) - luma));
    if (contrast > kMinContrast) samples.push_back({{x, y}, contrast});
  });
  if (samples.size() < 4) samples.clear();
  return samples;
}

bool is_background_static(const FramePair& pair, std::span<const BackgroundSample> samples) {
  std::vector<std::array<float, 3>>
      values;  // the luma in the source and the target, and the contrast
  GainEstimator estimator;
  for (const auto& [pixel, contrast] : samples) {
    const float target = is_background(pair.target(), pixel) ? pair.target().get_luma(pixel) : 0;
    if (target == 0) continue;
    values.push_back({pair.source().get_luma(pixel), target, contrast});
    estimator.add(values.back()[0], target);
  }
  const float gain = estimator.estimate();
  std::vector<float> changes;
  for (const auto& [source, target, contrast] : values)
    changes.push_back(std::abs(gain * target - source) / contrast);
  return !changes.empty() && select_quantile(changes, 0.75) < 0.25F;
}

std::optional<Reprojection> fit_background_motion(const FramePair& pair) {
  const Window& window = pair.source().window();
  const Homography identity{get_center(window),
                            0.5F * static_cast<float>(std::max(window.width(), window.height()))};
  const std::optional<Homography> prior = fit_to_vectors(pair, identity);
  const std::vector<LumaImage> sources = build_background_pyramid(pair.source());
  const std::vector<LumaImage> targets = build_background_pyramid(pair.target());
  const float gain = estimate_luma_gain(sources[0], targets[0], [&](Vec2 position) {
    return prior.value_or(identity).apply(position);
  });
  const auto get_features = [&](std::size_t level, int count) {
    std::vector<Feature> features = select_features(sources[level], count);
    for (Feature& feature : features) feature.luma /= gain;
    return features;
  };
  const int level_count = static_cast<int>(std::min(sources.size(), targets.size()));
  const auto features =
      parallel_map(level_count, [&](int level) { return get_features(level, kFeatureCount); });
  const double identity_cost = compute_cost(features[0], targets[0], identity);
  const double prior_cost = prior ? compute_cost(features[0], targets[0], *prior) : INFINITY;
  if (prior_cost < kGoodResidual * identity_cost) return prior->to_reprojection();

  Homography best = identity;
  double best_cost = identity_cost;
  // Returns whether the best so far is good.
  const auto refine = [&](Homography homography) {
    for (int level = level_count - 1; level >= 0; --level) {
      for (int step = 0; step < (level + 1 == level_count ? 12 : 4); ++step)
        homography = run_gauss_newton_step(homography, features[level], targets[level]);
    }
    if (const double cost = compute_cost(features[0], targets[0], homography); cost < best_cost)
      std::tie(best_cost, best) = std::pair(cost, homography);
    return best_cost < kGoodResidual * identity_cost;
  };
  const auto search_at_roll =
      [&, coarse = get_features(level_count - 1, kSearchFeatureCount)](double roll_rad) {
        return std::ranges::any_of(
            search_translations(coarse, targets[level_count - 1], identity, roll_rad), refine);
      };
  if (prior) {
    // A rough match may be chance, and after a whip pan or under lightning there is no better one.
    const bool improves_on_prior =
        refine(*prior) || search_at_roll(0) ||
        (std::isfinite(prior_cost) &&
         best_cost < kMaxFitResidual * std::min(identity_cost, prior_cost));
    return (improves_on_prior ? best : *prior).to_reprojection();
  }
  refine(identity);
  for (const double roll_rad : {0.0, 0.08, -0.08, 0.16, -0.16, 0.24, -0.24}) {
    search_at_roll(roll_rad);
    if (best_cost < kMaxFitResidual * identity_cost) return best.to_reprojection();
  }
  return std::nullopt;
}

}  // namespace moblur
