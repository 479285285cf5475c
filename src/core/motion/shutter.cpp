#include "moblur/shutter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/motion/shutter_interval.h"
#include "moblur/error.h"
#include "moblur/settings.h"

namespace moblur {
namespace {

// The Gaussian is truncated at this many standard deviations, where it is down to 1%.
constexpr double kGaussianRadius = 3;

// The integral up to `u` (0 to 1) of a trapezoid with unit area, each of whose ramps is `ramp`
// wide.
double integrate_trapezoid(double u, double ramp) {
  if (u > 0.5) return 1 - integrate_trapezoid(1 - u, ramp);
  return (u < ramp ? u * u / (2 * ramp) : u - ramp / 2) / (1 - ramp);
}

double integrate_gaussian(double u) {
  constexpr double kEdge = kGaussianRadius / std::numbers::sqrt2;
  return 0.5 + 0.5 * std::erf((2 * u - 1) * kEdge) / std::erf(kEdge);
}

void require_range(const char* name, double value, double min, double max) {
  if (!(value >= min && value <= max))
    throw Error(fmt::format("{} is {}; expected {:g} to {:g}", name, value, min, max));
}

}  // namespace

double Shutter::open_time() const {
  if (phase == ShutterPhase::Start) return offset_frames;
  return offset_frames - (phase == ShutterPhase::End ? duration() : duration() / 2);
}

double Shutter::cumulative(double time) const {
  if (time >= close_time()) return 1;
  if (time <= open_time()) return 0;
  const double u = (time - open_time()) / duration();
  if (shape == ShutterShape::Box) return u;
  if (shape == ShutterShape::Gaussian) return integrate_gaussian(u);
  return integrate_trapezoid(u, shape == ShutterShape::Triangle ? 0.5 : 1 - efficiency);
}

double Shutter::quantile(double share) const {
  double early = open_time();
  double late = close_time();
  for (int step = 0; step < 48; ++step) {
    const double middle = (early + late) / 2;
    (cumulative(middle) < share ? early : late) = middle;
  }
  return (early + late) / 2;
}

std::vector<float> tabulate_shutter(const Shutter& shutter, int count) {
  const auto integrate_until = [&](int step) {
    return shutter.cumulative(shutter.open_time() + shutter.duration() * step / count);
  };
  std::vector<float> weights(count);
  for (int step = 0; step < count; ++step)
    weights[step] = static_cast<float>(integrate_until(step + 1) - integrate_until(step));
  return weights;
}

void validate(const Shutter& shutter) {
  constexpr double kMaxOffset = Shutter::kMaxOffsetFrames;
  require_range("the shutter's angle", shutter.angle_deg, 0, Shutter::kMaxAngleDeg);
  require_range("the shutter's offset", shutter.offset_frames, -kMaxOffset, kMaxOffset);
  require_range("the shutter's efficiency", shutter.efficiency, 0.5, 1);
}

void validate(const BlurSettings& settings) {
  validate(settings.shutter);
  require_range("the number of samples", settings.samples, 0, BlurSettings::kMaxSamples);
  require_range("the maximum radius", settings.max_radius_px, 0, INFINITY);
  require_range("the depth scale", settings.depth_scale, 0, std::numeric_limits<float>::max());
}

}  // namespace moblur
