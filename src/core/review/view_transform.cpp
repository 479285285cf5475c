#include "core/review/view_transform.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/image/proxy.h"
#include "core/image/transform.h"

namespace moblur {
namespace {

using Weights = std::array<float, 3>;

Plane mix_channels(std::span<const LightChannel> beauty, const Window& window, Weights weights) {
  const auto mix = [weights](float red, float green, float blue) {
    const auto keep_finite = [](float value) { return std::abs(value) < INFINITY ? value : 0; };
    return keep_finite(red) * weights[0] + keep_finite(green) * weights[1] +
           keep_finite(blue) * weights[2];
  };
  const ChannelGroup rgba = make_rgba_group(beauty);
  const auto get_term = [&](int c) { return weights[c] != 0 ? rgba[c].plane : Plane(); };
  Plane result(window, SampleType::Float);
  for_each_band(window, [&](const Window& band) {
    transform_region(band, result, mix, get_term(0), get_term(1), get_term(2));
  });
  return result;
}

// Calls visit(source, weight) for each source pixel that overlaps pixel `target`, along one axis.
template <class Visit>
void for_each_overlap(std::int64_t source_count, std::int64_t target_count, int target,
                      Visit visit) {
  // In units of which a source pixel has `target_count`, and a target pixel `source_count`.
  const std::int64_t begin = target * source_count;
  const std::int64_t end = begin + source_count;
  for (std::int64_t source = begin / target_count; source * target_count < end; ++source) {
    const auto overlap =
        std::min(end, (source + 1) * target_count) - std::max(begin, source * target_count);
    visit(static_cast<int>(source), static_cast<float>(overlap) / static_cast<float>(source_count));
  }
}

Plane resize_by_area(const Plane& plane, const Window& target) {
  const Window& window = plane.window();
  if (window == target) return plane;
  Plane result = filled_plane(target, SampleType::Float, 0);
  parallel_for(target.height(), [&](int y) {
    std::vector<float> sums(window.width());
    for_each_overlap(window.height(), target.height(), y, [&](int source, float weight) {
      const float* row = plane.at<float>(window.x0, window.y0 + source);
      for (std::size_t x = 0; x < sums.size(); ++x) sums[x] += row[x] * weight;
    });
    float* row = result.at<float>(target.x0, target.y0 + y);
    for (int x = 0; x < target.width(); ++x) {
      for_each_overlap(window.width(), target.width(), x,
                       [&](int source, float weight) { row[x] += sums[source] * weight; });
    }
  });
  return result;
}

// A pixel with zero alpha, such as a glow, counts as straight. So does one with no alpha plane.
float get_coverage(float alpha) { return alpha > 0 ? alpha : 1; }

}  // namespace

Plane compute_luminance(std::span<const LightChannel> beauty, const Viewing& viewing) {
  constexpr Weights kRec709Luminance{0.2126F, 0.7152F, 0.0722F};
  Weights weights{};
  for (int row = 0; row < 3; ++row) {
    for (int c = 0; c < 3; ++c) weights[c] += kRec709Luminance[row] * viewing.to_rec709[row][c];
  }
  return mix_channels(beauty, viewing.window, weights);
}

std::array<Plane, 3> apply_view_transform(std::span<const LightChannel> beauty,
                                          const Viewing& viewing, const Grade& grade,
                                          const Window& target, const StoredAlpha& alpha) {
  // The view takes straight color. A soft tone compresses values above the knee toward 1.
  const auto apply_tone = [is_soft = grade.tone == Tone::Soft](float value, float coverage) {
    constexpr float kKnee = 0.7F;
    value /= get_coverage(coverage);
    const float compressed = 1 - (1 - kKnee) * (1 - kKnee) / (1 - 2 * kKnee + value);
    return std::min(is_soft && value > kKnee ? compressed : value, kMaxRadiance);
  };
  std::array<Plane, 3> rgb;
  for (int c = 0; c < 3; ++c) {
    Weights weights{};
    weights[c] = 1;
    if (!viewing.view_transform) weights = viewing.to_rec709[c];
    for (float& weight : weights) weight *= std::exp2(grade.exposure_stops);
    rgb[c] = resize_by_area(mix_channels(beauty, viewing.window, weights), target);
    rgb[c] = transform_planes(SampleType::Float, apply_tone, std::move(rgb[c]), alpha.plane);
    if (!viewing.view_transform) rgb[c] = encoded(rgb[c], {Curve::Srgb});
  }
  if (viewing.view_transform) viewing.view_transform(rgb);
  // A view may give NaN for a value outside its gamut, which becomes black.
  const auto clamp_sample = [](float value, float coverage) {
    return value > 0 ? std::min(value, 1.0F) * get_coverage(coverage) : 0;
  };
  const Plane coverage = alpha.premultiplied ? alpha.plane : Plane();
  for (Plane& plane : rgb)
    plane = transform_planes(SampleType::Float, clamp_sample, std::move(plane), coverage);
  return rgb;
}

}  // namespace moblur
