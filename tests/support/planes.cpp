#include "support/planes.h"

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <cmath>
#include <cstring>
#include <random>
#include <string>

namespace moblur::test {

Plane make_plane(const Window& window, const std::function<float(int, int)>& value,
                 SampleType type) {
  Plane plane(window, type);
  for (int y = window.y0; y < window.y1; ++y) {
    for (int x = window.x0; x < window.x1; ++x) plane.set(x, y, value(x, y));
  }
  return plane;
}

Plane make_random_plane(const Window& window, unsigned seed, SampleType type) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> value(0, type == SampleType::Uint ? 1e6F : 1);
  return make_plane(window, [&](int, int) { return value(random); }, type);
}

bool is_identical(const Plane& a, const Plane& b) {
  const Window& window = a.window();
  if (window != b.window() || a.type() != b.type()) return false;
  const auto row_bytes = static_cast<std::size_t>(window.width()) * sample_bytes(a.type());
  for (int y = window.y0; y < window.y1; ++y) {
    if (std::memcmp(a.at<std::byte>(window.x0, y), b.at<std::byte>(window.x0, y), row_bytes) != 0) {
      return false;
    }
  }
  return true;
}

double compute_max_difference(const Plane& a, const Plane& b) {
  double maximum = 0;
  for (int y = a.window().y0; y < a.window().y1; ++y) {
    for (int x = a.window().x0; x < a.window().x1; ++x) {
      const double difference = std::abs(a.get(x, y) - b.get(x, y));
      if (std::isnan(difference)) return difference;
      maximum = std::max(maximum, difference);
    }
  }
  return maximum;
}

double compute_sum(const Plane& plane) {
  double total = 0;
  for (int y = plane.window().y0; y < plane.window().y1; ++y) {
    for (int x = plane.window().x0; x < plane.window().x1; ++x) total += plane.get(x, y);
  }
  return total;
}

double compute_rms_difference(const Plane& a, const Plane& b) {
  double total = 0;
  for (int y = a.window().y0; y < a.window().y1; ++y) {
    for (int x = a.window().x0; x < a.window().x1; ++x)
      total += std::pow(a.get(x, y) - b.get(x, y), 2);
  }
  return std::sqrt(total / static_cast<double>(a.window().area()));
}

void for_each_target(const std::function<void()>& checks) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    const std::string name = hwy::TargetName(target);
    CAPTURE(name);
    hwy::SetSupportedTargetsForTest(target);
    checks();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace moblur::test
