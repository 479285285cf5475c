#include "core/layered/sprite.h"

#include <algorithm>
#include <numeric>

#include "core/layered/patch_path.h"

namespace moblur {
namespace {

// Tuned on the plain shots. Twice as many steps gain under 0.1 dB.
constexpr int kBoxStepCount = 16;
constexpr int kShapedStepCount = 32;
// A slow patch gets as few time samples as keep them this close.
constexpr float kDefaultSpacingPx = 1;
constexpr float kFineSpacingPx = 0.5F;
// A streak up to this long gets one sample. Both that and kMinSampleCount give the sharp image at
// this length, so the switch does not show.
constexpr float kMaxSharpStreakPx = 0.6F;
constexpr int kMinSampleCount = 4;
// With coarse samples whose filter lines are off by at most this, no shot loses over 0.01 dB.
constexpr int kCoarseSampleCount = 4;
constexpr float kMaxCoarseErrorPx = 0.4F;
// Samples share a filter line while it is right to within this, in pixels plus as a fraction.
constexpr float kMaxLineErrorPx = 0.3F;
constexpr float kMaxRelativeLineError = 0.05F;
// A plateau softens less than linear interpolation (0.7 dB on `dolly`), and saves taps.
constexpr float kPlateauPx = 0.15F;
// The minimum streak length for seamless sampling.
constexpr float kMinSeamlessStreakPx = 4;
// An instance this small is a separate object, with no seams.
constexpr int kMaxParticleAreaPx = 16;
// A patch that shrinks or grows by more has turned away, or left the range of its vectors.
constexpr float kMaxScale = 4;

bool is_drawable(const Matrix2& jacobian) {
  const float scale = std::max(length(jacobian.per_x), length(jacobian.per_y));
  return scale < kMaxScale && jacobian.determinant() * kMaxScale > scale;
}

float compute_max_norm(Vec2 vector) { return std::max(std::abs(vector.x), std::abs(vector.y)); }

// A texture is a rectangle, so that of a long diagonal line is mostly blank. Splitting the line
// into this many keeps the cost proportional to its length.
int count_line_segments(Vec2 line) {
  constexpr float kMaxMajorPx = 256;
  constexpr float kMaxMinorPx = 24;
  const auto [minor, major] = std::minmax({std::abs(line.x), std::abs(line.y)});
  return std::max(ceil_int(std::max(major / kMaxMajorPx, minor / kMaxMinorPx)), 1);
}

Window compute_bounds(const PatchInstance& instance) {
  const Window local = instance.get_whole_pixels().get_bounds();
  const Window& tile = instance.tile;
  Window bounds{tile.x0 + local.x0, tile.y0 + local.y0, tile.x0 + local.x1, tile.y0 + local.y1};
  instance.for_each_fragment([&](const Fragment& fragment) {
    bounds = bounding(bounds, get_neighborhood(fragment.pixel, 0));
  });
  return bounds;
}

// Sets the sample's bounds and inverse warp. Interpolation reaches just under one pixel beyond the
// texture's outer texels.
void set_transform(const AffineField& displacement, Vec2 center, const Window& texture,
                   const Window& window, TimeSample& sample) {
  const Vec2 half = to_vec2(texture.width() + 1, texture.height() + 1) * 0.5F - Vec2{0.01F, 0.01F};
  const Matrix2 m = kIdentity2 + displacement.gradient;
  const Vec2 extent{std::abs(m.per_x.x) * half.x + std::abs(m.per_y.x) * half.y,
                    std::abs(m.per_x.y) * half.x + std::abs(m.per_y.y) * half.y};
  const Vec2 middle = center + displacement.at_origin;
  sample.bounds =
      intersection({ceil_int(middle.x - extent.x), ceil_int(middle.y - extent.y),
                    floor_int(middle.x + extent.x) + 1, floor_int(middle.y + extent.y) + 1},
                   window);
  sample.warp = m.inverse() + Matrix2{{-1, 0}, {0, -1}};
  sample.shift =
      sample.warp * (to_vec2(sample.bounds.x0, sample.bounds.y0) - middle) - displacement.at_origin;
}

Vec2 compute_plateau(Vec2 filter_line, float path_length_px) {
  // The plateau is zero along `filter_line`, or intensity would ripple where samples join.
  const Vec2 square{filter_line.x * filter_line.x, filter_line.y * filter_line.y};
  if (square.x + square.y > 1)
    return Vec2{square.y, square.x} * (kPlateauPx / (square.x + square.y));
  // It widens below one pixel of motion, which fades the blur to the sharp image.
  const float plateau = std::clamp(0.32F - 0.12F * path_length_px, kPlateauPx, 0.25F);
  return {plateau, plateau};
}

// For a line under one pixel long, this makes interpolation the exact blur of a square pixel.
Vec2 compute_seamless_plateau(Vec2 line) {
  const float along = std::clamp((1 - compute_max_norm(line)) / 2, 0.0F, 0.49F);
  return std::abs(line.x) > std::abs(line.y) ? Vec2{along, kPlateauPx} : Vec2{kPlateauPx, along};
}

// A part of the time that some steps span.
struct TimeRange {
  int first_step;
  int end_step;
  float from;
  float to;
  float weight = 1;

  float get_midpoint() const { return (from + to) / 2; }
  // `start` and `size` are fractions of this range.
  TimeRange get_part(float start, float size) const {
    const float begin = from + (to - from) * start;
    return {first_step, end_step, begin, begin + (to - from) * size, weight * size};
  }
  template <class Visit>
  void for_each_part(int count, Visit visit) const {
    const float size = 1 / static_cast<float>(count);
    for (int i = 0; i < count; ++i) visit(get_part(static_cast<float>(i) * size, size));
  }
};

class SpriteBuilder {
 public:
  SpriteBuilder(const PatchInstance& instance, const ShutterSampling& sampling,
                const Window& window, TemporalResolution resolution, std::vector<Sprite>& sprites)
      : sampling_(sampling),
        window_(window),
        sprites_(sprites),
        prototype_{&instance, compute_bounds(instance)},
        path_(instance, prototype_.bounds, sampling.interval) {
    const ShutterInterval& interval = sampling.interval;
    const float streak_px = path_.get_length_px(interval.open, interval.close);
    // With an offset shutter, an instance with no streak may still have moved.
    const float nearest_time = interval.get_nearest_time();
    const float length_px =
        streak_px + (nearest_time == 0 ? 0 : path_.get_length_px(0, nearest_time));
    const bool is_static = instance.source->is_primary() && length_px < kMinPathLengthPx;
    prototype_.path_length_px = is_static ? 0 : std::max(length_px, kMinPathLengthPx);
    is_seamless_ = instance.has_isolated_highlight && streak_px > kMinSeamlessStreakPx;
    // Powers of two, so that the samples of adjacent patches coincide.
    const int sharp_count = instance.is_active.previous && instance.is_active.next ? 1 : 2;
    range_count_ = streak_px > kMaxSharpStreakPx ? kMinSampleCount : sharp_count;
    const float spacing_px = sampling.is_default_box ? kDefaultSpacingPx : kFineSpacingPx;
    while (range_count_ < sampling.get_step_count() &&
           streak_px > spacing_px * static_cast<float>(range_count_))
      range_count_ *= 2;
    range_count_ = std::min({range_count_, sampling.get_step_count(), instance.max_time_samples});
    if (resolution != TemporalResolution::Coarse) return;
    prototype_.resolution =
        range_count_ <= kCoarseSampleCount ? TemporalResolution::Both : resolution;
    range_count_ = std::min(range_count_, kCoarseSampleCount);
  }

  // Interpolation blurs the two ends of a filter line unequally, so a streak ripples by up to 10%
  // where samples join, which shows on a highlight. Two kinds of sample join without a seam: one
  // whose line is an odd number of pixels long, and one under a pixel long, which needs no filter.
  void build() {
    if (!is_seamless_) return for_each_range([&](const TimeRange& range) { add_sample(range); });
    // Subpixel samples go first, or the seam tolerance would give their weight to the long one.
    for_each_range([&](const TimeRange& range) {
      const auto [odd_fraction, remainder_px] = split_range(range);
      if (remainder_px == 0) return;
      range.get_part(odd_fraction, 1 - odd_fraction)
          .for_each_part(ceil_int(remainder_px), [&](const TimeRange& part) { add_sample(part); });
    });
    for_each_range([&](const TimeRange& range) {
      const float odd_fraction = split_range(range).first;
      if (odd_fraction > 0) add_sample(range.get_part(0, odd_fraction));
    });
  }

 private:
  // The fraction of `range` that spans an odd number of pixels, 3 or more, and the remaining
  // length.
  std::pair<float, float> split_range(const TimeRange& range) const {
    constexpr float kTolerancePx = 0.02F;
    const Matrix2 jacobian = kIdentity2 + path_.get_displacement(range.get_midpoint()).gradient;
    if (!is_drawable(jacobian)) return {1, 0};
    const float pixels =
        compute_max_norm(jacobian.inverse() * path_.get_chord(range.from, range.to));
    const int odd = 2 * floor_int((pixels + kTolerancePx - 1) / 2) + 1;
    if (odd < 3) return {0, std::max(pixels - kTolerancePx, kTolerancePx)};
    const float remainder_px = pixels - static_cast<float>(odd);
    if (remainder_px < kTolerancePx) return {1, 0};
    return {1 - remainder_px / pixels, remainder_px};
  }

  template <class Visit>
  void for_each_range(Visit visit) const {
    for (int index = 0; index < range_count_; ++index) {
      const int first = index * sampling_.get_step_count() / range_count_;
      const int end = (index + 1) * sampling_.get_step_count() / range_count_;
      const TimeRange range{first, end, sampling_.get_start_time(first),
                            sampling_.get_start_time(end)};
      if (prototype_.instance->is_active[range.get_midpoint() < 0 ? Side::Previous : Side::Next])
        range.for_each_part(count_line_segments(path_.get_chord(range.from, range.to)), visit);
    }
  }

  void add_sample(const TimeRange& range) {
    const AffineField displacement = prototype_.path_length_px == 0
                                         ? AffineField()
                                         : path_.get_displacement(range.get_midpoint());
    const Matrix2 jacobian = kIdentity2 + displacement.gradient;
    if (!is_drawable(jacobian)) return;
    const Vec2 exact_line = jacobian.inverse() * path_.get_chord(range.from, range.to);
    const float pixels = compute_max_norm(exact_line);
    Vec2 line = exact_line;
    float max_error_px = kMaxLineErrorPx + kMaxRelativeLineError * length(line);
    if (is_seamless_) {
      line = pixels < 2 ? Vec2{} : line * (static_cast<float>(round_int(pixels)) / pixels);
      max_error_px = std::min(max_error_px, 1.0F);
    }
    const bool extends_last = has_sprite_ && length(line - prototype_.filter_line) < max_error_px;
    if (!extends_last) prototype_.filter_line = line;
    has_sprite_ = extends_last;
    TimeSample sample{.plateau_px = is_seamless_ ? compute_seamless_plateau(exact_line)
                                                 : compute_plateau(prototype_.filter_line,
                                                                   prototype_.path_length_px),
                      .first_step = range.first_step,
                      .end_step = range.end_step,
                      .weight = range.weight};
    if (is_seamless_) {
      // The other samples of its step are not a second patch.
      sample.seams.for_second_patch = 0;
      if (prototype_.bounds.area() <= kMaxParticleAreaPx) sample.seams.for_first_patch = 0;
    }
    set_transform(displacement, path_.center(), prototype_.get_texture_window(), window_, sample);
    if (sample.bounds.empty()) return;
    if (!std::exchange(has_sprite_, true))
      sprites_.emplace_back(prototype_).samples.reserve(range_count_);
    Sprite& sprite = sprites_.back();
    sprite.samples.push_back(sample);
    sprite.swept_bounds = bounding(sprite.swept_bounds, sample.bounds);
    sprite.step_multiple =
        std::gcd(sprite.step_multiple, std::gcd(range.first_step, range.end_step));
  }

  const ShutterSampling& sampling_;
  const Window& window_;
  std::vector<Sprite>& sprites_;
  Sprite prototype_;  // with the current filter line, and no samples
  PatchPath path_;
  bool has_sprite_ = false;  // the last of `sprites_` has that filter line
  bool is_seamless_;
  int range_count_;  // of time ranges
};

}  // namespace

ShutterSampling::ShutterSampling(const BlurSettings& settings)
    : interval(settings.shutter, settings.max_radius_px) {
  const bool is_box = settings.shutter.shape == ShutterShape::Box;
  const int default_count = is_box ? kBoxStepCount : kShapedStepCount;
  weights =
      tabulate_shutter(settings.shutter, settings.samples > 0 ? settings.samples : default_count);
  is_default_box = is_box && settings.samples == 0;
}

bool allows_coarse_steps(const PatchInstance& instance, const ShutterSampling& sampling) {
  if (!sampling.is_default_box || !instance.is_interior || instance.has_isolated_highlight)
    return false;
  const auto& [origin, velocity, half_acceleration] = instance.patch->motion;
  const float step = sampling.interval.duration() / kCoarseSampleCount;
  const float velocity_range =
      (length(velocity.gradient.per_x) + length(velocity.gradient.per_y)) * kTilePx / 2;
  return velocity_range * step + length(half_acceleration.at_origin) * step * step <
         kMaxCoarseErrorPx;
}

void make_sprites(const PatchInstance& instance, const ShutterSampling& sampling,
                  const Window& window, TemporalResolution resolution,
                  std::vector<Sprite>& sprites) {
  SpriteBuilder(instance, sampling, window, resolution, sprites).build();
}

}  // namespace moblur
