#include "core/calibration/value_statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/decode/decode.h"

namespace moblur {
namespace {

constexpr std::int64_t kSampleCount = 60'000;
// The fractions of samples that make a value of 0 or 0.5, or any other value, significant. Tuned on
// the plain shots, stored in each documented encoding.
constexpr double kMinStaticFraction = 0.01;
constexpr double kMinModeFraction = 0.1;

// The selected value that more than `min_fraction` of the samples have in both channels.
std::optional<double> find_mode(const VectorStatistics& statistics, double min_fraction,
                                bool (*is_selected)(float)) {
  std::vector<float> values;
  for (const auto [x, y] : std::views::zip(statistics.x, statistics.y)) {
    if (x == y && is_selected(x)) values.push_back(x);
  }
  const float median = select_quantile(values, 0.5);
  const auto count = static_cast<double>(std::ranges::count(values, median));
  if (count <= min_fraction * static_cast<double>(statistics.x.size())) return std::nullopt;
  return median;
}

bool is_zero(float value) { return value == 0; }
// Eight bits have no 0.5.
bool is_half(float value) { return std::abs(value - 0.5F) < 0.003F; }

// An empty pixel's vector may be 0 whatever the offset is.
bool is_unwritten(const StoredFrame& frame, int x, int y) {
  const auto read = [&](const Plane& plane) { return sample_or_zero(plane, x, y); };
  if (read(frame.vectors[0]) != 0 || read(frame.vectors[1]) != 0) return false;
  if (frame.depth) return is_empty_depth(read(frame.depth));
  const Plane alpha = find_alpha(frame.beauty);
  return alpha && read(alpha) == 0;
}

}  // namespace

std::vector<double> VectorStatistics::list_offsets(double expected) const {
  if (const auto half = find_mode(*this, kMinStaticFraction, is_half))
    return {std::abs(*half - 0.5) < 1e-6 ? 0.5 : *half};
  const auto get_quantile = [](std::vector<float> values, double fraction) {
    return select_quantile(values, fraction);
  };
  const Vec2 median{get_quantile(x, 0.5), get_quantile(y, 0.5)};
  const auto is_median_near = [&](float value, float tolerance) {
    return std::abs(median.x - value) < tolerance && std::abs(median.y - value) < tolerance;
  };
  const float extent = std::max(get_quantile(x, 0.98) - get_quantile(x, 0.02), std::abs(median.x));
  std::vector<double> offsets{expected, 0.5 - expected};
  if ((has_static_pixels && !is_in_unit_range) || extent > 8) {
    offsets = {0};
  } else if (is_in_unit_range && is_median_near(0.5F, 0.25F)) {
    offsets = {0.5, 0};
  } else if (has_static_pixels || is_median_near(0, 0.2F)) {
    offsets = {0, 0.5};
  }
  // In the fewest digits that give the same float.
  if (const auto other = find_mode(*this, kMinModeFraction, [](float v) { return v != 0; }))
    offsets.push_back(std::stod(fmt::format("{}", static_cast<float>(*other))));
  return offsets;
}

std::vector<float> VectorStatistics::compute_magnitudes(double offset,
                                                        std::array<double, 2> scale) const {
  std::vector<float> magnitudes;
  for (const auto [u, v] : std::views::zip(x, y)) {
    const double magnitude =
        std::max(std::abs((u - offset) * scale[0]), std::abs((v - offset) * scale[1]));
    const bool is_marker = u == mode && v == mode && is_varying;
    if (magnitude > 0 && !is_marker) magnitudes.push_back(static_cast<float>(magnitude));
  }
  return magnitudes;
}

VectorStatistics compute_vector_statistics(const StoredFrame& frame, std::span<const int> rows) {
  VectorStatistics result;
  const auto add_sample = [&](int x, int y) {
    const float u = sample_or_zero(frame.vectors[0], x, y);
    const float v = sample_or_zero(frame.vectors[1], x, y);
    if (!std::isfinite(u) || !std::isfinite(v) || is_unwritten(frame, x, y)) return;
    result.x.push_back(u);
    result.y.push_back(v);
    result.is_varying |= u != result.x[0] || v != result.y[0];
    const float distance = std::max(std::abs(u - 0.5F), std::abs(v - 0.5F));
    result.is_in_unit_range &= distance <= 0.5F;
    result.has_unit_range_limit |= distance == 0.5F && (u != 0 || v != 0);
  };
  const Window& window = frame.vectors[0].window();
  if (rows.empty()) for_each_grid_pixel(window, kSampleCount, add_sample);
  for (const int y : rows)
    for_each_pixel(intersection(window, {window.x0, y, window.x1, y + 1}), add_sample);
  result.is_static_at_half = find_mode(result, kMinStaticFraction, is_half).has_value();
  result.has_static_pixels =
      result.is_static_at_half || find_mode(result, kMinStaticFraction, is_zero);
  result.mode = find_mode(result, kMinModeFraction, [](float) { return true; });
  return result;
}

std::optional<SecondPair> classify_second_pair(const StoredFrame& frame,
                                               const VectorStatistics& statistics, double offset) {
  if (frame.vectors.size() < 4) return SecondPair::None;
  std::vector<float> magnitudes = statistics.compute_magnitudes(offset);
  const double noise_floor = estimate_noise_floor(magnitudes);
  int moving_count = 0;
  int aligned_count = 0;
  int opposed_count = 0;
  int alpha_count = 0;
  for_each_grid_pixel(frame.vectors[0].window(), kSampleCount, [&](int x, int y) {
    std::array<double, 4> v{};
    for (int i = 0; i < 4; ++i) v[i] = sample_or_zero(frame.vectors[i], x, y) - offset;
    const double magnitude = std::hypot(v[0], v[1]);
    if (!(magnitude > noise_floor) || is_unwritten(frame, x, y)) return;
    ++moving_count;
    alpha_count += v[3] + offset == 1 ? 1 : 0;
    aligned_count += std::hypot(v[2] - v[0], v[3] - v[1]) < 0.9 * magnitude ? 1 : 0;
    opposed_count += std::hypot(v[2] + v[0], v[3] + v[1]) < 0.9 * magnitude ? 1 : 0;
  });
  if (2 * alpha_count > moving_count) return offset == 0 ? SecondPair::None : SecondPair::Validity;
  if (2 * aligned_count > moving_count) return SecondPair::Aligned;
  if (2 * opposed_count > moving_count) return SecondPair::Opposed;
  return std::nullopt;
}

}  // namespace moblur
