// The classic reconstruction gather. Its three cases are those of McGuire, Hennessy, Bukowski and
// Osman 2012, its two directions and jittered tile borders those of Guertin, McGuire and
// Nowrouzezahrai 2014, and the foreground counts as coverage, as in Jimenez 2014.

#include "core/classic/classic.h"

#include <array>
#include <cstring>
#include <span>

#include "core/classic/time_shift.h"
#include "core/image/preload.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/classic/classic.cpp"
#include <hwy/foreach_target.h>

#include "core/motion/field-inl.h"

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {
namespace {

constexpr std::int32_t kHighHalfMask = -0x10000;
// The jitter with which a pixel selects its tile, which hides tile borders.
constexpr float kBorderJitterPx = 8;
// A line that is less aligned with a motion carries less of it, not all of it in the wrong
// direction.
constexpr float kFullAlignment = 0.4F;

void pack_velocities(const MotionField& motion, const ShutterInterval& interval, const Window& band,
                     Plane& packed) {
  const auto round_to_high_half = [](Floats value) {
    return hn::And(hn::BitCast(kI, value) + hn::Set(kI, 0x8000), hn::Set(kI, kHighHalfMask));
  };
  for (int y = band.y0; y < band.y1; ++y) {
    for (int x = band.x0; x < band.x1; x += kLanes) {
      Vectors velocity = load_velocity(motion, x, y);
      const Floats speed = hn::Max(length(velocity), splat(1e-9F));
      velocity = velocity * hn::Min(splat(1), splat(interval.max_speed_px) / speed);
      const Ints low = hn::AndNot(hn::Set(kI, kHighHalfMask),
                                  hn::ShiftRight<16>(round_to_high_half(velocity.y)));
      store(hn::BitCast(kF, hn::Or(round_to_high_half(velocity.x), low)), packed.at<float>(x, y));
    }
  }
}

// A velocity as a direction and a speed. Every pixel covers at least its own width, so the
// speed is at least one pixel an interval.
struct Streak {
  Vectors direction;
  Floats speed;
  Floats inverse_speed;  // 1 / speed
};

HWY_INLINE Streak to_streak(Vectors velocity, const ShutterInterval& interval) {
  const Floats speed = length(velocity) + splat(1e-9F);
  const Floats inverse_speed = splat(1) / speed;
  return {velocity * inverse_speed, hn::Max(speed, splat(1 / interval.duration())),
          hn::Min(inverse_speed, splat(interval.duration()))};
}

HWY_INLINE Vectors unpack(Floats packed) {
  const Ints bits = hn::BitCast(kI, packed);
  return {hn::BitCast(kF, hn::And(bits, hn::Set(kI, kHighHalfMask))),
          hn::BitCast(kF, hn::ShiftLeft<16>(bits))};
}

// Low-discrepancy noise in [0, 1) from a lattice with irrational steps, given in 1/65536.
HWY_INLINE Floats compute_jitter(int x, int y, int step_x, int step_y) {
  const Ints column = hn::And(hn::Iota(kI, x), hn::Set(kI, 0x3FFF));
  const Ints phase = column * hn::Set(kI, step_x) + hn::Set(kI, ((y & 0x3FFF) * step_y) & 0xFFFF);
  return hn::ConvertTo(kF, hn::And(phase, hn::Set(kI, 0xFFFF))) * splat(1.0F / 0x10000);
}

// The dominant and the crossing velocity at a jittered position. A much slower tile would cut
// streaks off, so the pixel's own is taken instead.
HWY_INLINE std::array<Vectors, 2> sample_tile_velocities(const ClassicFilter& filter, int tile,
                                                         int x, int y) {
  const TileGrid& grid = filter.dominant.grid;
  const auto find_tile = [](Floats position, Floats jitter, int size, int count) {
    const Floats moved = position + (jitter - splat(0.5F)) * splat(2 * kBorderJitterPx);
    return hn::ConvertTo(kI, clamp(moved * splat(1.0F / size), 0, count - 1));
  };
  const Ints column = find_tile(ramp(x - grid.window.x0), compute_jitter(x, y, 40503, 27146),
                                grid.tile_width, grid.columns());
  const Ints row = find_tile(splat(y - grid.window.y0), compute_jitter(x, y, 19843, 47976),
                             grid.tile_height, grid.rows());
  const Ints index = hn::ShiftLeft<1>(row * hn::Set(kI, grid.columns()) + column);
  const auto gather_velocities = [&](const TileVelocities& tiles) {
    const float* table = &tiles.velocity.front().x;
    return Vectors{hn::GatherIndex(kF, table, index), hn::GatherIndex(kF, table + 1, index)};
  };
  const Vec2 tile_velocity = filter.dominant.velocity[tile];
  const Vectors dominant = gather_velocities(filter.dominant);
  const Bools is_fast_enough =
      dot(dominant, dominant) > splat(0.25F * squared_length(tile_velocity));
  return {select(is_fast_enough, dominant, splat(tile_velocity)),
          select(is_fast_enough, gather_velocities(filter.crossing),
                 splat(filter.crossing.velocity[tile]))};
}

HWY_INLINE Bools is_open(const ShutterInterval& interval, Floats time) {
  return hn::And(time >= splat(interval.open), time <= splat(interval.close));
}

HWY_INLINE Floats get_shutter_weight(const ClassicFilter& filter, Floats time) {
  Floats weight = splat(1);
  if (const auto count = static_cast<float>(filter.shutter_weights.size()); count > 0) {
    const Floats step =
        (time - splat(filter.interval.open)) * splat(count / filter.interval.duration());
    weight = hn::GatherIndex(kF, filter.shutter_weights.data(),
                             hn::ConvertTo(kI, clamp(step, 0, count - 1)));
  }
  return hn::IfThenElseZero(is_open(filter.interval, time), weight);
}

// One of the two lines along which a pixel's taps lie.
struct Line {
  Streak streak;
  int taps;
  Floats jitter;  // within each tap's stratum

  HWY_INLINE Floats density() const { return streak.inverse_speed * splat(taps); }
};

// How a motion relates to a line and to the other line.
struct LineAlignment {
  HWY_INLINE LineAlignment(const Streak& motion, const Line& line, const Line& other) {
    const auto raise_to_fourth = [](Floats c) { return c * c * (c * c); };
    const Floats cosine = dot(line.streak.direction, motion.direction);
    const Floats alignment = raise_to_fourth(cosine);
    signed_inverse_speed = hn::CopySign(motion.inverse_speed, cosine);
    weight = motion.inverse_speed * alignment;
    density = hn::Max(alignment, splat(kFullAlignment)) * line.density();
    other_density =
        raise_to_fourth(dot(other.streak.direction, motion.direction)) * other.density();
  }

  // The fraction of the exposure in which the motion brings a tap to the pixel. Both lines may
  // sample one position, so they split it by their tap density and alignment (Veach's balance
  // heuristic).
  HWY_INLINE Floats compute_time_fraction(const ClassicFilter& filter, Floats distance,
                                          Bools other_reaches) const {
    return get_shutter_weight(filter, distance * signed_inverse_speed) * weight /
           (density + hn::IfThenElseZero(other_reaches, other_density));
  }

  Floats signed_inverse_speed;
  Floats weight;
  Floats density;
  Floats other_density;
};

struct Tap {
  Ints at;          // counts through the window, whose rows are as long as a float plane's
  Floats distance;  // along its line
  Floats depth;
  Floats packed_velocity;
  Floats covering;  // its coverage of the pixel, as foreground
  Floats weight;    // first in the pixel's own surface and its background, and then in all
};

// A separate loop lets the gathers overlap.
HWY_INLINE void sample_taps(const ClassicFilter& filter, const Line& line, int x, int y,
                            Tap* taps) {
  const Window window = filter.depth.window();
  const float* depths = filter.depth.at<float>(window.x0, window.y0);
  const float* velocities = filter.packed_velocity.at<float>(window.x0, window.y0);
  const Ints stride = hn::Set(kI, static_cast<int>(filter.depth.stride_bytes() / sizeof(float)));
  const Floats step =
      line.streak.speed * splat(filter.interval.duration() / std::max(line.taps, 1));
  const Floats first = line.jitter * step + line.streak.speed * splat(filter.interval.open);
  for (int index = 0; index < line.taps; ++index) {
    Tap& tap = taps[index];
    tap.distance = first + splat(index) * step;
    const Vectors offset = line.streak.direction * tap.distance;
    const Ints column =
        hn::ConvertTo(kI, clamp(ramp(x - window.x0) - hn::Round(offset.x), 0, window.width() - 1));
    const Ints row = hn::ConvertTo(
        kI, clamp(splat(y - window.y0) - hn::Round(offset.y), 0, window.height() - 1));
    tap.at = row * stride + column;
    tap.depth = hn::GatherIndex(kF, depths, tap.at);
    tap.packed_velocity = hn::GatherIndex(kF, velocities, tap.at);
  }
}

// The pixels being blurred.
struct Center {
  Floats inverse_depth;
  Streak streak;
  Bools is_moving;
};

HWY_INLINE void weigh_line(const ClassicFilter& filter, const Center& center, const Line& line,
                           const Line& other, Tap* taps) {
  const ShutterInterval interval = filter.interval;
  const LineAlignment center_alignment(center.streak, line, other);
  const Floats other_inverse_speed =
      hn::CopySign(other.streak.inverse_speed, dot(line.streak.direction, other.streak.direction));
  for (Tap* tap = taps; tap != taps + line.taps; ++tap) {
    const Floats inverse_depth = invert_depth(tap->depth);
    const Streak streak = to_streak(unpack(tap->packed_velocity), interval);
    const Floats depth_order =
        (inverse_depth - center.inverse_depth) /
        compute_depth_tolerance(filter.tolerance, inverse_depth, center.inverse_depth);
    const Floats in_front = saturate(depth_order);
    const Floats behind = saturate(hn::Neg(depth_order));
    const Floats coplanar = splat(1) - in_front - behind;
    // At one depth the faster surface is assumed to pass over the slower, as far as it is
    // faster.
    const Floats passes_over =
        coplanar * saturate(splat(1) - center.streak.speed * streak.inverse_speed);

    const Bools other_reaches = is_open(interval, tap->distance * other_inverse_speed);
    const Floats foreground_weight =
        LineAlignment(streak, line, other)
            .compute_time_fraction(filter, tap->distance, other_reaches);
    const Floats background_weight =
        center_alignment.compute_time_fraction(filter, tap->distance, other_reaches);
    tap->covering = hn::IfThenElseZero(streak.inverse_speed < splat(interval.duration()),
                                       (in_front + passes_over) * foreground_weight);
    tap->weight =
        hn::IfThenElseZero(center.is_moving, (behind + coplanar - passes_over) * background_weight);
  }
}

// Fills `taps` for the pixels from (x, y) on, and returns their total weight.
Floats weigh_taps(const ClassicFilter& filter, int tile, int x, int y, Tap* taps) {
  const ShutterInterval& interval = filter.interval;
  const Vectors velocity = unpack(load_pixels(filter.packed_velocity, x, y));
  const Center center{invert_depth(load_pixels(filter.depth, x, y)), to_streak(velocity, interval),
                      length(velocity) * splat(interval.get_max_offset()) > splat(0.5F)};
  const auto [dominant, crossing] = sample_tile_velocities(filter, tile, x, y);
  const Floats jitter = compute_jitter(x, y, 49471, 37345);
  // The second line's taps fall between the first's. A static pixel has no direction, and takes the
  // crossing one.
  const Line first{to_streak(dominant, interval), (filter.tap_count + 1) / 2, jitter};
  const Line second{to_streak(select(center.is_moving, velocity, crossing), interval),
                    filter.tap_count / 2, jitter + hn::CopySign(splat(0.5F), splat(0.5F) - jitter)};
  sample_taps(filter, first, x, y, taps);
  sample_taps(filter, second, x, y, taps + first.taps);
  weigh_line(filter, center, first, second, taps);
  weigh_line(filter, center, second, first, taps + first.taps);

  const std::span all(taps, filter.tap_count);
  Floats covered = zeros();
  Floats center_weight = zeros();
  for (const Tap& tap : all) {
    covered = covered + tap.covering;
    center_weight = center_weight + tap.weight;
  }
  const Floats covering_scale = splat(1) / hn::Max(covered, splat(1));
  const Floats center_scale = saturate(splat(1) - covered) / hn::Max(center_weight, splat(1e-3F));
  for (Tap& tap : all) tap.weight = tap.covering * covering_scale + tap.weight * center_scale;
  return covered * covering_scale + center_weight * center_scale;
}

// Adds the taps of one pixel to `sums`, by group. kCount groups share the loads of the taps.
template <int kCount>
void sum_taps(const Image<Color>* groups, const Tap* taps, int tap_count, int lane, Color* sums) {
  std::array<Color, kCount> totals{};
  std::array<const Color*, kCount> pixels;
  for (int g = 0; g < kCount; ++g) pixels[g] = groups[g].data();
  for (const Tap& tap : std::span(taps, tap_count)) {
    std::int32_t index;
    float weight;
    std::memcpy(&index, reinterpret_cast<const std::int32_t*>(&tap.at) + lane, sizeof index);
    std::memcpy(&weight, reinterpret_cast<const float*>(&tap.weight) + lane, sizeof weight);
    for (int g = 0; g < kCount; ++g) totals[g] += pixels[g][index] * weight;
  }
  std::ranges::copy(totals, sums);
}

// The rows of `groups` are as many pixels apart as those of the depth.
void gather_tile(const ClassicFilter& filter, int index, std::span<const Image<Color>> groups,
                 std::span<Plane> output) {
  constexpr std::array kSumTaps{&sum_taps<1>, &sum_taps<2>, &sum_taps<3>,
                                &sum_taps<4>, &sum_taps<5>, &sum_taps<6>};
  static_assert(kSumTaps.size() == ClassicFilter::kMaxGroups);
  const TileGrid& grid = filter.dominant.grid;
  const Window tile = grid.tile(index);
  const bool is_moving =
      length(filter.dominant.velocity[index]) * filter.interval.get_max_offset() > 0.5F;
  const auto memory = allocate_pixels(filter.tap_count * sizeof(Tap));
  Tap* taps = reinterpret_cast<Tap*>(memory.get());
  for (const Plane& plane : output) preload(plane, tile);
  std::array<std::array<Color, kTilePx>, ClassicFilter::kMaxGroups> rows;
  for (int y = tile.y0; y < tile.y1; ++y) {
    for (std::size_t g = 0; g < groups.size(); ++g)
      std::copy_n(&groups[g](tile.x0 - grid.window.x0, y - grid.window.y0),
                  round_up(tile.width(), kColorRunPx), rows[g].begin());
    for (int x = 0; is_moving && x < tile.width(); x += kLanes) {
      std::array<float, kLanes> totals;
      store(weigh_taps(filter, index, tile.x0 + x, y, taps), totals.data());
      for (int lane = 0; lane < kLanes; ++lane) {
        if (!(totals[lane] > 0)) continue;
        std::array<Color, ClassicFilter::kMaxGroups> sums;
        kSumTaps[groups.size() - 1](groups.data(), taps, filter.tap_count, lane, sums.data());
        for (std::size_t g = 0; g < groups.size(); ++g)
          rows[g][x + lane] = rows[g][x + lane] * std::max(1 - totals[lane], 0.0F) + sums[g];
      }
    }
    for (std::size_t g = 0; g < groups.size(); ++g)
      write_colors(get_group_items(output, g), {tile.x0, y, tile.x1, y + 1}, rows[g].data(), 0);
  }
}

}  // namespace
}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace moblur {

HWY_EXPORT(pack_velocities);
HWY_EXPORT(gather_tile);

ClassicFilter::ClassicFilter(MotionField motion, const BlurSettings& settings)
    : interval(settings.shutter, settings.max_radius_px), tolerance(settings.depth_scale) {
  constexpr int kDefaultTapCount = 16;
  constexpr int kShutterSteps = 256;
  tap_count = settings.samples > 0 ? settings.samples : kDefaultTapCount;
  if (settings.shutter.shape != ShutterShape::Box)
    shutter_weights = tabulate_shutter(settings.shutter, kShutterSteps);
  for (float& weight : shutter_weights) weight *= kShutterSteps;
  // Taps that are placed for the fastest motion would miss the slower ones, which have moved less.
  if (const float shift = interval.get_nearest_time(); shift != 0) {
    time_shift = compute_time_shift(motion, interval);
    for (Plane* plane : get_all_planes(motion)) *plane = gather_pixels(*plane, time_shift);
    interval.open -= shift;
    interval.close -= shift;
  }
  depth = motion.depth;
  packed_velocity = Plane(motion.window(), SampleType::Float);
  for_each_band(motion.window(), [&](const Window& band) {
    HWY_DYNAMIC_DISPATCH(pack_velocities)(motion, interval, band, packed_velocity);
  });
  const TileVelocities tiles = reduce_tiles(motion, interval);
  dominant = dilate_tiles(tiles, interval);
  crossing = find_crossing_velocities(tiles, dominant, interval);
}

void ClassicFilter::apply(std::span<const ChannelGroup> groups, std::span<Plane> output,
                          const Progress& progress) const {
  const Window& window = depth.window();
  std::vector<Image<Color>> interleaved;
  for (ChannelGroup group : groups) {
    for (SourceChannel& channel : group) {
      for (Plane* plane : {&channel.plane, &channel.modulator}) {
        if (time_shift && *plane) *plane = gather_pixels(*plane, time_shift);
      }
    }
    Image<Color>& colors = interleaved.emplace_back(
        Window{0, 0, static_cast<int>(depth.stride_bytes() / sizeof(float)), window.height()});
    for_each_band(window, [&](const Window& band) {
      read_colors(group, band, &colors(0, band.y0 - window.y0), colors.width());
    });
  }
  parallel_for(
      dominant.grid.count(),
      [&](int tile) { HWY_DYNAMIC_DISPATCH(gather_tile)(*this, tile, interleaved, output); },
      progress);
}

}  // namespace moblur
#endif
