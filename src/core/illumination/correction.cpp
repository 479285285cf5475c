#include "core/illumination/correction.h"

#include "core/illumination/shutter_integration.h"
#include "core/image/preload.h"

namespace moblur {
namespace {

// Lane `lane` of an image as rows of floats, with each value repeated `factor` times.
void extract_lane(const Image<Color>& colors, int lane, int factor, Image<float>& values) {
  for_each_pixel(colors.window(), [&](int x, int y) {
    std::fill_n(&values(x * factor, y), factor, colors(x, y)[lane]);
  });
}

// The correction of the frame's pixels under one run of the proxy, by lane, in radiance.
class CorrectionTile {
 public:
  CorrectionTile(const Window& run, const ProxyTransform& transform, const Window& data,
                 const CorrectionUpsampler& upsampler, const ChannelGroup& blurred, Color offset)
      : run_(run),
        factor_(transform.factor),
        cells_(transform.to_frame(run)),
        region_(intersection(cells_, data)),
        weights_({0, 0, cells_.width(), run.height()}, 1) {
    Image<Color> stops(cells_);
    upsampler.upsample(run, stops);
    for (Image<float>& lane : lanes_) lane = Image<float>(region_);
    const Image<Color> row({0, 0, region_.width() + kColorRunPx, 1});
    preload(blurred, region_);
    for (int y = 0; y < region_.height(); ++y) {
      read_colors(blurred, {region_.x0, region_.y0 + y, region_.x1, region_.y0 + y + 1}, row.data(),
                  0);
      const Color* row_stops = &stops(region_.x0 - cells_.x0, region_.y0 - cells_.y0 + y);
      for (int x = 0; x < region_.width(); ++x) {
        const Color radiance = max(row(x, 0), Color{});
        const Color difference = max((radiance + offset) * exp2m1(row_stops[x]), -radiance);
        for (int lane = 0; lane < kColorLanes; ++lane) lanes_[lane](x, y) = difference[lane];
      }
    }
  }

  // `weights` is by flow cell, and has a lane for each of `channels`. If absent, all are 1.
  void add_to(std::span<const CorrectedChannel> channels, const Image<Color>& weights) {
    Image<Color> pixel_weights(run_);
    for_each_pixel(weights ? run_ : Window(), [&](int x, int y) {
      pixel_weights(x - run_.x0, y - run_.y0) =
          weights.sample_linear(to_level(to_vec2(x, y), kFlowCellPx));
    });
    for (int lane = 0; lane < std::ssize(channels); ++lane) {
      if (weights) extract_lane(pixel_weights, lane, factor_, weights_);
      add_to_channel(channels[lane]);
    }
  }

 private:
  void add_to_channel(const CorrectedChannel& channel) const {
    const bool is_coverage = channel.component == Component::Coverage;
    const float high = is_coverage ? 1 : get_max_sample(channel.plane->type());
    const float low = is_coverage ? 0 : -high;
    Image<float> values(region_);
    read_floats(*channel.plane, region_, values.data(), values.width());
    for (int y = 0; y < region_.height(); ++y) {
      float* row = &values(0, y);
      const float* differences = &lanes_[get_lane(channel.component)](0, y);
      const float* weights =
          &weights_(region_.x0 - cells_.x0, (region_.y0 - cells_.y0 + y) / factor_);
      for (int x = 0, width = values.width(); x < width; ++x) {
        const float sum = row[x] + differences[x] * weights[x];
        row[x] = std::min(std::max(sum, std::min(row[x], low)), std::max(row[x], high));
      }
    }
    write_floats(*channel.plane, region_, values.data(), values.width());
  }

  Window run_;
  int factor_;
  Window cells_;                                 // the frame's pixels under the run
  Window region_;                                // those of them in the data window
  std::array<Image<float>, kColorLanes> lanes_;  // over `region_`
  Image<float> weights_;                         // by row of the run and column of `cells_`
};

}  // namespace

void correct_illumination(const IlluminationFlow& flow, const FrameTriplet& sharp,
                          const CorrectionTargets& targets, const BlurSettings& settings,
                          const Progress& progress) {
  const ProxyTransform& transform = flow.pyramid.transform;
  const Window& data = sharp.current().window();
  const LayerSeparation separation(flow);
  const Image<Color> correction = compute_log_correction(
      flow, separation, targets.blurred_rgba, data, settings, make_subrange(progress, 0.25, 0.5));
  const CorrectionUpsampler upsampler(flow, separation, correction, sharp,
                                      static_cast<float>(settings.shutter.duration()));
  std::vector<Image<Color>> weights;
  if (!targets.layers.empty()) {
    const LayerWeightEstimator estimator(flow, separation, targets.proxies[0]);
    weights = parallel_map(static_cast<int>(targets.proxies.size()) - 1, [&](int group) {
      ColorMask lanes{};
      for (int lane = 0;
           const CorrectedChannel& layer : get_group_items(std::span(targets.layers), group))
        lanes[lane++] = get_lane(layer.component);
      return estimator.estimate(targets.proxies[1 + group], lanes);
    });
  }
  // Upsampling spreads the correction by one proxy pixel.
  const TileMask mask(correction.window(), [&](const Window& tile) {
    Color sum{};
    for_each_pixel(intersection(grown(tile, 1, 1), correction.window()),
                   [&](int x, int y) { sum += abs(correction(x, y)); });
    return sum_lanes(sum) > 0 && !intersection(transform.to_frame(tile), data).empty();
  });
  const auto correct_run = [&](const Window& run) {
    CorrectionTile tile(run, transform, data, upsampler, targets.blurred_rgba,
                        separation.encoding.offset / flow.full.current.gain);
    tile.add_to(targets.beauty, {});
    for (std::size_t group = 0; group < weights.size(); ++group)
      tile.add_to(get_group_items(std::span(targets.layers), group), weights[group]);
  };
  mask.parallel_for_runs(correct_run, make_subrange(progress, 0.6, 1));
}

}  // namespace moblur
