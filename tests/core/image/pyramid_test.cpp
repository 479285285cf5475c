#include "core/image/pyramid.h"

#include <doctest/doctest.h>

#include "support/approx.h"

namespace moblur::test {
namespace {

constexpr Window kWindow{0, 0, 45, 27};

TEST_CASE("downsampling keeps a ramp where to_level puts it") {
  const auto get_ramp = [](int x, int y) { return static_cast<float>(3 * x + 2 * y); };
  const Image<float> half = downsample_2x(make_image(kWindow, get_ramp));
  CHECK(half.window() == Window{0, 0, 23, 14});
  CHECK(half.sample_linear(to_level(Vec2{17, 9}, 2)) == approx(get_ramp(17, 9)));
}

TEST_CASE("pull-push fills every pixel with a blend that favors the nearer sample") {
  Image<Color> samples(kWindow, Color{});
  samples(4, 13) = Color{2, 1};  // a value and its weight
  samples(40, 13) = Color{6, 1};
  const Image<Color> sums = pull_push(samples, 0.4F);
  const auto interpolate = [&](int x, int y) { return sums(x, y)[0] / sums(x, y)[1]; };
  int outlier_count = 0;
  for_each_pixel(kWindow, [&](int x, int y) {
    outlier_count += interpolate(x, y) > 1.999F && interpolate(x, y) < 6.001F ? 0 : 1;
  });
  CHECK(outlier_count == 0);
  CHECK(interpolate(7, 15) < 2.5F);
  CHECK(interpolate(37, 10) > 5.5F);
}

}  // namespace
}  // namespace moblur::test
