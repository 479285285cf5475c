// The proxy is integrated over the shutter twice: with the illumination layer on its surface, and
// on its own trajectory. Only the difference is used, so the blur keeps its edges and
// disocclusions.

#include "core/illumination/shutter_integration.h"

#include "core/motion/flow_inversion.h"

namespace moblur {
namespace {

// Tuned on the lit shots. Distances are in proxy pixels.
constexpr int kTargetTilePx = 16;
constexpr int kSourceTilePx = 8;
// Visibility is resolved each time that the fastest surface has moved this far.
constexpr float kStepSpacingPx = 2;
constexpr int kMaxStepCount = 16;
// The same for sampling the illumination.
constexpr float kSampleSpacingPx = 1.6F;
constexpr int kMaxSampleCount = 64;
// Slower illumination, in pixels a frame, is static.
constexpr float kMaxStaticSpeedPx = 1.5F;
// The blur has the better texture, so a disocclusion's error of this fraction is left to it.
constexpr float kDisocclusionTolerance = 0.02F;
// Static illumination may differ from the sharp frame by this fraction of what the neighbors do.
constexpr float kStaticTolerance = 0.75F;
// A smaller correction is dropped, which keeps unaffected pixels bit-exact.
constexpr float kMinCorrectionStops = 0.003F;

// A tile of the proxy, and the bounds of its surfaces' trajectories.
struct SourceTile {
  Window window;
  VectorBounds velocity;
  VectorBounds half_acceleration;

  VectorBounds get_displacement_bounds(float time) const {
    return {
        Trajectory{time < 0 ? velocity.max : velocity.min, half_acceleration.min}.get_displacement(
            time),
        Trajectory{time < 0 ? velocity.min : velocity.max, half_acceleration.max}.get_displacement(
            time)};
  }
};

// The surfaces' displacements at one time, as a Flow for InverseFlow.
struct SurfaceFlow {
  const Image<Trajectory>& trajectories;
  const Image<float>& depth;
  float time;
  Window window = depth.window();

  Vec2 get_displacement(Pixel pixel) const { return trajectories[pixel].get_displacement(time); }
  float get_depth(Pixel pixel) const { return depth[pixel]; }
};

// The motion of the illumination on one pixel's surface.
struct IlluminationMotion {
  Trajectory trajectory;
  float confidence = 0;
  float static_weight = 0;
};

// Sums over the exposure, in radiance plus the encoding's offset.
struct PixelAccumulator {
  Color baseline{};  // with the illumination on its surface, while the frame shows that
  Color difference{};
  float occluded_weight = 0;  // of the time in which the frame does not show the pixel's surface
  // For `estimated_weight` of that time: the frame's radiance at the start of the flow.
  Color estimate{};
  float estimated_weight = 0;
  Color minimum = broadcast(INFINITY);  // of the samples
  float static_weight = 0;              // of the time in which the illumination is static on screen
};

class ShutterIntegrator {
 public:
  ShutterIntegrator(const IlluminationFlow& flow, const LayerSeparation& separation,
                    const BlurSettings& settings)
      : flow_(flow),
        frame_(flow.full.current),
        separation_(separation),
        interval_(get_proxy_interval(settings, flow.pyramid.transform)),
        surfaces_(make_image(frame_.window(),
                             [&](int x, int y) {
                               return make_trajectory(
                                   {frame_.vectors.previous(x, y), frame_.vectors.next(x, y)}, x,
                                   y);
                             })),
        gains_(separation.mask.make_image(
            [&](int x, int y) { return 1 + exp2m1(separation.illumination(x, y)); }, broadcast(1))),
        motions_(separation.mask.make_image([&](int x, int y) { return compute_motion(x, y); })) {
    for (int i = 0; i < times_.width(); ++i)
      times_(i, 0) = static_cast<float>(settings.shutter.quantile(i / (times_.width() - 1.0)));
  }

  SourceTile make_source_tile(const Window& window) const {
    const auto [velocity, half_acceleration] = surfaces_(window.x0, window.y0);
    SourceTile tile{window, {velocity, velocity}, {half_acceleration, half_acceleration}};
    for_each_pixel(window, [&](int x, int y) {
      tile.velocity.include(surfaces_(x, y).velocity);
      tile.half_acceleration.include(surfaces_(x, y).half_acceleration);
    });
    return tile;
  }

  // Contains the tile's pixels throughout the exposure.
  Window compute_swept_window(const SourceTile& tile) const {
    Window swept = tile.window;
    for (const float fraction : {0.0F, 0.25F, 0.5F, 0.75F, 1.0F}) {
      const float time = interval_.open + fraction * interval_.duration();
      swept = bounding(swept, tile.get_displacement_bounds(time).displace(tile.window));
    }
    return swept;
  }

  // Replaces the blurred radiance in `tile` of `pixels` by its correction. `sources` pass over it.
  void integrate_tile(const Window& tile, std::span<const SourceTile> sources,
                      Image<Color>& pixels) const {
    float max_speed = 0;
    for (const SourceTile& source : sources)
      max_speed = std::max({max_speed, length(source.velocity.min), length(source.velocity.max)});
    const int step_count =
        std::clamp(ceil_int(max_speed * interval_.duration() / kStepSpacingPx), 1, kMaxStepCount);
    const float weight = 1 / static_cast<float>(step_count);
    std::vector<PixelAccumulator> sums(tile.area());
    for (int step = 0; step < step_count; ++step) {
      const float start = static_cast<float>(step) * weight;
      const SurfaceFlow flow{surfaces_, flow_.pyramid.depth, get_time(start + weight / 2)};
      InverseFlow inverse(flow, tile);
      for (const SourceTile& source : sources)
        inverse.splat(source.window, source.get_displacement_bounds(flow.time));
      auto sum = sums.begin();
      for_each_pixel(tile, [&](int x, int y) {
        if (const std::optional<Pixel> source = inverse.find_source({x, y})) {
          add_visible({x, y}, *source, start, weight, *sum++);
        } else {
          add_occluded({x, y}, flow.time, weight, *sum++);
        }
      });
    }
    auto sum = sums.begin();
    for_each_pixel(
        tile, [&](int x, int y) { pixels(x, y) = resolve_pixel(*sum++, {x, y}, pixels(x, y)); });
  }

 private:
  // The time by which `fraction` of the exposure is gathered.
  float get_time(float fraction) const {
    const float position = fraction * static_cast<float>(times_.width() - 1);
    const int index = std::min(static_cast<int>(position), times_.width() - 2);
    return times_(index, 0) +
           (times_(index + 1, 0) - times_(index, 0)) * (position - static_cast<float>(index));
  }
  Color normalize(Color radiance) const {
    return radiance * frame_.gain + separation_.encoding.offset;
  }
  Color sample_radiance(Vec2 position) const {
    return normalize(frame_.color.sample_linear(position));
  }

  // With the amount of the surface at (x, y), and within the speed limit.
  Trajectory make_trajectory(const Sides<Vec2>& vectors, int x, int y) const {
    const float amount = flow_.pyramid.amount ? flow_.pyramid.amount(x, y) : 1;
    return interval_.limit_speed(
        Trajectory::from_vectors(vectors.previous, vectors.next).scale_time(amount));
  }

  IlluminationMotion compute_motion(int x, int y) const {
    const FlowSample sample = sample_flow(flow_.flow, to_vec2(x, y));
    const float speed = length(sample.get_velocity());
    // A motion that was measured on another surface does not hold here, unless it is static.
    const float confidence =
        sample.confidence *
        (speed > kMaxStaticSpeedPx
             ? compute_velocity_similarity(sample.surface_velocity, frame_.get_velocity(x, y))
             : 1);
    // Under a faint, static, semi-transparent layer, the image is mostly the surface's.
    const float dominance = linear_step(separation_.get_likelihood_ratio(x, y), 0.3F, 0.6F);
    return {make_trajectory(sample.vectors, x, y), confidence,
            confidence * dominance *
                (1 - linear_step(speed, kMaxStaticSpeedPx, 2 * kMaxStaticSpeedPx))};
  }

  // Adds `weight` of the exposure, from `start` on, in which the surface at `source` covers
  // `pixel`.
  void add_visible(Pixel pixel, Pixel source, float start, float weight,
                   PixelAccumulator& sum) const {
    const Vec2 position = to_vec2(pixel);
    const Trajectory surface = surfaces_[source];
    const IlluminationMotion motion = motions_[source];
    if (motion.confidence == 0) {
      const Color radiance =
          sample_radiance(position - surface.get_displacement(get_time(start + weight / 2)));
      sum.baseline += radiance * weight;
      sum.minimum = min(sum.minimum, radiance);
      return;
    }
    const float max_speed = std::sqrt(
        std::max(squared_length(surface.velocity), squared_length(motion.trajectory.velocity)));
    const int count = std::clamp(
        ceil_int(max_speed * interval_.duration() * weight / kSampleSpacingPx), 1, kMaxSampleCount);
    const float sample_weight = weight / static_cast<float>(count);
    // Even a small part of a highlight would draw a white line, so an uncertain flow limits the
    // gain.
    const float max_gain = 6 / (1.001F - motion.confidence);
    Color radiance = normalize(frame_.color[pixel]);
    Color reflectance = radiance / gains_[pixel];
    Color baseline{};
    Color difference{};
    for (int i = 0; i < count; ++i) {
      const float time = get_time(start + (static_cast<float>(i) + 0.5F) * sample_weight);
      if (!surface.is_static()) {
        radiance = sample_radiance(position - surface.get_displacement(time));
        reflectance = radiance / gains_.sample_linear(position - surface.get_displacement(time));
      }
      const Vec2 origin = position - motion.trajectory.get_displacement(time);
      const Pixel nearest = gains_.find_nearest(origin);
      const Color relit = separation_.mask.contains(nearest.x, nearest.y)
                              ? min(reflectance * gains_.sample_linear(origin), radiance * max_gain)
                              : radiance;
      baseline += radiance;
      difference += relit - radiance;
      sum.minimum = min(sum.minimum, relit);
    }
    sum.baseline += baseline * sample_weight;
    sum.difference += difference * (sample_weight * motion.confidence);
    sum.static_weight += weight * motion.static_weight;
  }

  // The blur took this part from a neighbor, under that frame's illumination.
  void add_occluded(Pixel pixel, float time, float weight, PixelAccumulator& sum) const {
    sum.occluded_weight += weight;
    // Either the surface at `pixel` has left, or it emerges from behind an adjacent one.
    const Pixel adjacent =
        gains_.find_nearest(to_vec2(pixel) - surfaces_[pixel].get_displacement(time) * 1.1F);
    const Pixel background =
        flow_.pyramid.depth[pixel] >= flow_.pyramid.depth[adjacent] ? pixel : adjacent;
    const IlluminationMotion motion = motions_[background];
    sum.static_weight += weight * motion.static_weight;
    if (motion.confidence == 0) return;
    const Vec2 origin = to_vec2(pixel) - motion.trajectory.get_displacement(time);
    weight *=
        motion.confidence * compute_velocity_similarity(surfaces_.sample_nearest(origin).velocity,
                                                        surfaces_[background].velocity);
    const Color radiance = sample_radiance(origin);
    sum.estimate += radiance * weight;
    sum.estimated_weight += weight;
    sum.minimum = min(sum.minimum, radiance);
  }

  // The mean absolute difference to the neighbors around `pixel`, without motion compensation.
  Color compute_temporal_difference(Pixel pixel) const {
    Color total{};
    float count = 0;
    for (const Side side : kSides) {
      const std::optional<ProxyFrame>& other = flow_.full.neighbors[side];
      if (!other) continue;
      for_each_pixel(intersection(get_neighborhood(pixel, 1), frame_.window()), [&](int x, int y) {
        total += abs(other->color(x, y) * other->gain - frame_.color(x, y) * frame_.gain);
        ++count;
      });
    }
    return total / count;
  }

  Color resolve_pixel(const PixelAccumulator& sum, Pixel pixel, Color blurred) const {
    blurred = normalize(max(blurred, Color{}));
    Color corrected = blurred + sum.difference;
    if (sum.estimated_weight > 0) {
      const float fraction = sum.estimated_weight / sum.occluded_weight;
      const Color error = sum.estimate - (blurred - sum.baseline) * fraction;
      const float relative = sum_lanes(abs(error) / blurred) / 3;
      corrected +=
          error * (linear_step(sum.estimated_weight, 0.03F, 0.3F) * fraction * relative * relative /
                   (relative * relative + kDisocclusionTolerance * kDisocclusionTolerance));
    }
    // The difference can overshoot at a silhouette, but no mean is below all of its samples.
    corrected = max(corrected, min(sum.minimum, blurred));
    // This undoes what the vectors do to the rim of a spinning mirror.
    if (const float weight = linear_step(sum.static_weight, 0.33F, 0.9F); weight > 0) {
      const Color sharp = normalize(frame_.color[pixel]);
      const Color tolerance = compute_temporal_difference(pixel) * kStaticTolerance;
      corrected += (clamp(corrected, sharp - tolerance, sharp + tolerance) - corrected) * weight;
    }
    const LogEncoding& encoding = separation_.encoding;
    const Color stops = log2(max(corrected, encoding.offset) / blurred);
    return stops *
           clamp(abs(stops) / (kMinCorrectionStops * encoding.contrast) - 1, Color{}, broadcast(1));
  }

  const IlluminationFlow& flow_;
  const ProxyFrame& frame_;
  const LayerSeparation& separation_;
  ShutterInterval interval_;
  Image<Trajectory> surfaces_;
  Image<Color> gains_;  // the illumination layer as a factor
  Image<IlluminationMotion> motions_;
  Image<float> times_{Window{0, 0, 65, 1}};  // the shutter's inverse CDF
};

}  // namespace

Image<Color> compute_log_correction(const IlluminationFlow& flow, const LayerSeparation& separation,
                                    const ChannelGroup& blurred, const Window& data,
                                    const BlurSettings& settings, const Progress& progress) {
  const ShutterIntegrator integrator(flow, separation, settings);
  const TileGrid source_grid{separation.mask.window(), kSourceTilePx, kSourceTilePx};
  const TileGrid targets{separation.mask.window(), kTargetTilePx, kTargetTilePx};
  const auto sources = parallel_map(
      source_grid.count(), [&](int i) { return integrator.make_source_tile(source_grid.tile(i)); });
  const auto bins = bin_regions(targets, parallel_map(source_grid.count(), [&](int i) {
                                  return integrator.compute_swept_window(sources[i]);
                                }));
  Image<Color> correction(targets.window, Color{});
  const auto process_tile = [&](int index) {
    std::vector<SourceTile> passing;
    for (const int source : bins[index]) passing.push_back(sources[source]);
    if (std::ranges::none_of(passing, [&](const SourceTile& tile) {
          return has_confidence(flow.flow, tile.window);
        }))
      return;
    downsample_box(blurred, data, flow.pyramid.transform, targets.tile(index), correction);
    integrator.integrate_tile(targets.tile(index), passing, correction);
  };
  parallel_for(targets.count(), process_tile, progress);
  return correction;
}

}  // namespace moblur
