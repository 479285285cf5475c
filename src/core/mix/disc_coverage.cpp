// Relative to a disc, a point of the image moves along a line, and is inside between the two roots
// of a quadratic. The lanes of a vector hold different points of one pixel.

#include "core/mix/disc_coverage.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/mix/disc_coverage.cpp"
#include <hwy/foreach_target.h>

#include "core/image/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {
namespace {

constexpr int kPoints = 256;
using PerPoint = std::array<float, kPoints>;

// One coordinate of a rank-1 lattice over the pixel, from its center. No two points share a row or
// a column, so axis-aligned edges get 256 levels.
constexpr PerPoint make_lattice(int generator) {
  PerPoint points{};
  for (int i = 0; i < kPoints; ++i) {
    const int step = (i * generator + generator / 2) % kPoints;
    points[i] = (static_cast<float>(step) + 0.5F) / kPoints - 0.5F;
  }
  return points;
}
constexpr PerPoint kPointsX = make_lattice(1);
constexpr PerPoint kPointsY = make_lattice(99);  // near the golden ratio

// A static disc gets this sweep length, which puts each root beyond one end of the exposure. So
// there is no division by zero, and no special case.
constexpr double kMinLengthPx = 1e-12;

Floats splat_double(double value) { return splat(static_cast<float>(value)); }

// The shutter's cumulative weight at `progress`, which runs from 0 at opening to 1 at closing.
Floats sample_cumulative(Floats progress, std::span<const float> cumulative) {
  progress = saturate(progress);
  if (cumulative.empty()) return progress;
  const Floats position = progress * splat(static_cast<float>(cumulative.size() - 2));
  const auto step = hn::ConvertTo(kI, position);
  const Floats before = hn::GatherIndex(kF, cumulative.data(), step);
  const Floats after = hn::GatherIndex(kF, cumulative.data() + 1, step);
  return hn::MulAdd(after - before, position - hn::ConvertTo(kF, step), before);
}

// Inserts `value` among the first `count` entries of each point's sorted list.
void insert_sorted(Floats value, PerPoint* lists, std::size_t count, int point) {
  for (std::size_t i = 0; i < count; ++i) {
    const Floats stored = load(&lists[i][point]);
    store(hn::Min(stored, value), &lists[i][point]);
    value = hn::Max(stored, value);
  }
  store(value, &lists[count][point]);
}

}  // namespace

// Intervals keep their union when their starts and their ends are sorted apart and paired again.
// Sorted so, each can overlap only the one before, and the union's length takes no branches.
void measure_coverage(std::span<const Crossing> crossings, std::span<const float> cumulative,
                      std::span<float> covered) {
  thread_local std::vector<PerPoint> lists;
  if (lists.size() < 2 * crossings.size()) lists.resize(2 * crossings.size());
  PerPoint* entries = lists.data();
  PerPoint* exits = entries + crossings.size();
  for (std::size_t disc = 0; disc < crossings.size(); ++disc) {
    const Sweep& sweep = *crossings[disc].sweep;
    const Vectors direction{splat_double(sweep.direction_x), splat_double(sweep.direction_y)};
    const Floats radius = splat_double(sweep.radius_px);
    const Floats inverse_length = splat_double(1 / std::max(sweep.length_px, kMinLengthPx));
    Floats total = zeros();
    for (int point = 0; point < kPoints; point += kLanes) {
      const Vectors offset{load(&kPointsX[point]), load(&kPointsY[point])};
      const Floats along = splat(crossings[disc].along_px) + dot(direction, offset);
      const Floats across = splat(crossings[disc].across_px) + cross(direction, offset);
      const Floats half_chord = hn::Sqrt(hn::Max((radius - across) * (radius + across), zeros()));
      insert_sorted(sample_cumulative((along - half_chord) * inverse_length, cumulative), entries,
                    disc, point);
      insert_sorted(sample_cumulative((along + half_chord) * inverse_length, cumulative), exits,
                    disc, point);
      Floats previous_exit = zeros();
      for (std::size_t i = 0; i <= disc; ++i) {
        const Floats exit = load(&exits[i][point]);
        total = total + (exit - hn::Max(load(&entries[i][point]), previous_exit));
        previous_exit = exit;
      }
    }
    covered[disc] = reduce_sum(total) / kPoints;
  }
}

}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace moblur {

HWY_EXPORT(measure_coverage);

DiscCoverage::DiscCoverage(const Shutter& shutter) {
  if (shutter.shape == ShutterShape::Box || shutter.angle_deg == 0) return;
  // Linear interpolation between this many steps is as precise as a float.
  constexpr int kSteps = 4096;
  for (int step = 0; step <= kSteps + 1; ++step) {
    const double time = shutter.open_time() + shutter.duration() * step / kSteps;
    cumulative_.push_back(static_cast<float>(shutter.cumulative(time)));
  }
}

void DiscCoverage::measure(std::span<const Crossing> crossings, std::span<float> covered) const {
  HWY_DYNAMIC_DISPATCH(measure_coverage)(crossings, cumulative_, covered);
}

}  // namespace moblur
#endif
