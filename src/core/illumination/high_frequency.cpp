#include "core/illumination/high_frequency.h"

namespace moblur {
namespace {

// Tuned on the lit shots at 1920 pixels. The first two are in stops.
constexpr float kMinLaplacian = 0.06F;
constexpr float kCandidateNoise = 0.1F;
// Smaller detail gains, and fractions of the best candidate's weight, are dropped to save time.
constexpr float kMinDetailGain = 0.1F;
constexpr float kMinRelativeWeight = 0.08F;
// A streak that is longer, in proxy pixels, has lost its detail.
constexpr float kMaxSharpStreakPx = 1;

using Candidates = GradientCandidates;

Color compute_laplacian(const Image<Color>& image, int x, int y) {
  return image(x, y) * 4 - image.get_clamped(x - 1, y) - image.get_clamped(x + 1, y) -
         image.get_clamped(x, y - 1) - image.get_clamped(x, y + 1);
}

// Adds the bilinear interpolation of a 3x3 neighborhood over the `factor` x `factor` pixels of its
// center.
void add_upsampled(const std::array<Color, 9>& coarse, int factor, Color* pixels,
                   std::ptrdiff_t stride) {
  const auto get_offset = [step = 1 / static_cast<float>(factor)](int i) {
    return (static_cast<float>(i) + 0.5F) * step - 0.5F;
  };
  for (int y = 0; y < factor; ++y) {
    const Color* other = &coarse[get_offset(y) < 0 ? 0 : 6];
    std::array<Color, 3> row;
    for (int i = 0; i < 3; ++i)
      row[i] = coarse[3 + i] + (other[i] - coarse[3 + i]) * std::abs(get_offset(y));
    for (int x = 0; x < factor; ++x)
      pixels[y * stride + x] +=
          row[1] + (row[get_offset(x) < 0 ? 0 : 2] - row[1]) * std::abs(get_offset(x));
  }
}

}  // namespace

// The last strip that was read from a frame, which usually contains the next cell's pixels too.
struct CorrectionUpsampler::StripCache {
  // The corner of `region`, in rows of `strip.width()`.
  const Color* read(const AnalyzedFrame& frame, const Window& region) {
    if (intersection(region, strip) != region) {
      strip = {region.x0, region.y0, region.x0 + round_up(2 * region.width(), kColorRunPx),
               region.y1};
      pixels.resize(strip.area());
      read_colors(frame.rgba, intersection(strip, frame.window()), pixels.data(), strip.width());
    }
    return &pixels[region.x0 - strip.x0];
  }

  Window strip;
  std::vector<Color> pixels;
};

CorrectionUpsampler::CorrectionUpsampler(const IlluminationFlow& flow,
                                         const LayerSeparation& separation,
                                         const Image<Color>& correction, const FrameTriplet& frames,
                                         float shutter_duration)
    : flow_(flow), separation_(separation), correction_(correction), frames_(frames) {
  if (flow.pyramid.transform.factor == 1) return;
  const ProxyFrame& frame = flow.full.current;
  const TileMask& mask = separation.mask;
  const auto is_interior = [&](int x, int y) {
    const auto [x0, y0, x1, y1] = intersection(get_neighborhood({x, y}, 1), mask.window());
    return mask.contains(x0, y0) && mask.contains(x1 - 1, y0) && mask.contains(x0, y1 - 1) &&
           mask.contains(x1 - 1, y1 - 1);
  };
  // What the correction does to the proxy's highest frequencies, it would do to higher ones. These
  // are the terms of that regression.
  const Image<Vec2> terms = mask.make_image([&](int x, int y) {
    if (!frame.is_inside_surface(x, y) || !is_interior(x, y)) return Vec2{};
    const Color laplacian = compute_laplacian(separation.illumination, x, y);
    return Vec2{dot(laplacian, compute_laplacian(correction, x, y)), dot(laplacian, laplacian)};
  });
  detail_gains_ = mask.make_image([&](int x, int y) {
    if (frame.connectivity(x, y) == 0 || !is_interior(x, y)) return 0.0F;
    const Vec2 sums = sample_binomial(terms, x, y);
    const float gain = std::clamp(sums.x / (sums.y + kMinLaplacian * kMinLaplacian), -1.0F, 1.0F);
    // Only what hardly moves has detail: the surface in the blur, or the illumination in the
    // result.
    const Vec2 velocity = gain < 0 ? frame.get_velocity(x, y)
                                   : flow.flow(x / kFlowCellPx, y / kFlowCellPx).get_velocity();
    const float streak_px =
        length(velocity) * shutter_duration * (flow.pyramid.amount ? flow.pyramid.amount(x, y) : 1);
    return gain * linear_step(std::abs(gain), kMinDetailGain, 2 * kMinDetailGain) *
           (1 - linear_step(streak_px, kMaxSharpStreakPx, 3 * kMaxSharpStreakPx));
  });
  errors_ = Image<CandidateValues>(mask.window());
  mask.parallel_for_pixels([&](int x, int y) {
    if (detail_gains_(x, y) == 0 && detail_gains_.get_clamped(x + 1, y) == 0 &&
        detail_gains_.get_clamped(x, y + 1) == 0)
      return;
    const auto [gradients, weights] = separation.get_candidates(x, y);
    const Gradient gradient = get_gradient(separation.illumination, x, y);
    for (int i = 0; i < Candidates::kCount; ++i) {
      errors_(x, y)[i] = weights[i] > 0 ? (l1_norm(gradients[i] - gradient) + kCandidateNoise) /
                                              std::sqrt(weights[i])
                                        : INFINITY;
    }
  });
}

// The candidates that explained the layer's gradients around the pixel give its detail.
CorrectionUpsampler::CandidateValues CorrectionUpsampler::compute_candidate_weights(int x,
                                                                                    int y) const {
  CandidateValues weights;
  for (int i = 0; i < Candidates::kCount; ++i) {
    const float error =
        errors_(x, y)[i] + errors_.get_clamped(x - 1, y)[i] + errors_.get_clamped(x, y - 1)[i];
    weights[i] = 1 / (error * error);
  }
  const float threshold = kMinRelativeWeight * std::ranges::max(weights);
  float total = 0;
  for (float& weight : weights) total += weight = std::max(weight - threshold, 0.0F);
  for (float& weight : weights) weight *= detail_gains_(x, y) / total;
  return weights;
}

// Adds each candidate image at full resolution to `stops`, and subtracts its proxy from `coarse`.
void CorrectionUpsampler::add_detail(int x, int y, std::array<Color, 9>& coarse, Color* stops,
                                     std::ptrdiff_t stride, StripCache* caches) const {
  const ProxyTransform& transform = flow_.pyramid.transform;
  const int factor = transform.factor;
  const Window cell = transform.to_frame({x, y, x + 1, y + 1});
  const auto add_image = [&](const AnalyzedFrame& frame, Color gain, Vec2 vector,
                             const WarpedImage& proxy, float weight) {
    StripCache& cache = *caches++;
    const Vec2 offset = vector * static_cast<float>(factor);
    const Pixel corner{cell.x0 + floor_int(offset.x), cell.y0 + floor_int(offset.y)};
    const Window region{corner.x, corner.y, corner.x + factor + 1, corner.y + factor + 1};
    if (weight == 0 || intersection(region, frame.window()) != region) return;
    const Color* pixels = cache.read(frame, region);
    const int row_stride = cache.strip.width();
    const Vec2 fraction = offset - to_vec2(corner.x - cell.x0, corner.y - cell.y0);
    for_each_pixel({0, 0, factor, factor}, [&](int column, int row) {
      const Color* above = &pixels[row * row_stride + column];
      const Color* below = above + row_stride;
      const Color radiance =
          (above[0] * (1 - fraction.x) + above[1] * fraction.x) * (1 - fraction.y) +
          (below[0] * (1 - fraction.x) + below[1] * fraction.x) * fraction.y;
      stops[row * stride + column] +=
          separation_.encoding.encode(clamp(radiance, Color{}, broadcast(kMaxRadiance)) * gain) *
          weight;
    });
    for_each_pixel({-1, -1, 2, 2}, [&](int dx, int dy) {
      const Pixel other = clamp_to_window({x + dx, y + dy}, proxy.color.window());
      const bool is_visible = !proxy.is_visible || proxy.is_visible[other] != 0;
      coarse[3 * dy + dx + 4] -= proxy.color[is_visible ? other : Pixel{x, y}] * weight;
    });
  };
  const CandidateValues weights = compute_candidate_weights(x, y);
  float current_weight = weights[Candidates::kCurrent];
  for (const Side side : kSides) {
    if (!flow_.full.neighbors[side]) continue;
    const AnalyzedFrame& neighbor = *frames_.find_neighbor(side);
    const Color gain = flow_.full.neighbors[side]->gain;
    current_weight += weights[Candidates::get_surface_index(side)];
    add_image(neighbor, gain, flow_.full.current.vectors[side](x, y),
              separation_.along_surface[side], -weights[Candidates::get_surface_index(side)]);
    add_image(neighbor, gain, sample_flow(flow_.flow, to_vec2(x, y)).vectors[side],
              separation_.along_flow[side], weights[Candidates::get_flow_index(side)]);
  }
  add_image(frames_.current(), flow_.full.current.gain, {}, {separation_.current, {}},
            current_weight);
}

void CorrectionUpsampler::upsample(const Window& region, Image<Color>& stops) const {
  const int factor = flow_.pyramid.transform.factor;
  std::array<StripCache, Candidates::kCount> caches;
  std::fill_n(stops.data(), stops.window().area(), Color{});
  for_each_pixel(region, [&](int x, int y) {
    Color* cell = &stops((x - region.x0) * factor, (y - region.y0) * factor);
    std::array<Color, 9> coarse;
    for (int i = 0; i < 9; ++i) coarse[i] = correction_.get_clamped(x + i % 3 - 1, y + i / 3 - 1);
    if (detail_gains_ && detail_gains_(x, y) != 0)
      add_detail(x, y, coarse, cell, stops.width(), caches.data());
    add_upsampled(coarse, factor, cell, stops.width());
  });
}

}  // namespace moblur
