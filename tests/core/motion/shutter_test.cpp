#include "moblur/shutter.h"

#include <doctest/doctest.h>

#include <initializer_list>

#include "support/approx.h"

namespace moblur {
namespace {

using test::approx;

TEST_CASE("phase and offset position the exposure") {
  CHECK(Shutter{180}.open_time() == -0.25);
  CHECK(Shutter{180, ShutterPhase::Start}.open_time() == 0);
  CHECK(Shutter{720, ShutterPhase::End}.open_time() == -2);
  CHECK(Shutter{180, ShutterPhase::Center, 0.5}.close_time() == 0.75);
}

TEST_CASE("shapes gather light by their closed forms") {
  const auto get_first_quarter_weight = [](ShutterShape shape, double efficiency) {
    return Shutter{.angle_deg = 360, .shape = shape, .efficiency = efficiency}.cumulative(-0.25);
  };
  CHECK(get_first_quarter_weight(ShutterShape::Box, 0.75) == approx(0.25));
  CHECK(get_first_quarter_weight(ShutterShape::Triangle, 0.75) == approx(0.125));
  CHECK(get_first_quarter_weight(ShutterShape::Trapezoid, 0.75) == approx(0.125 / 0.75));
  CHECK(get_first_quarter_weight(ShutterShape::Trapezoid, 1) == approx(0.25));
  // The normal distribution's mass between 3 and 1.5 deviations, of that within 3.
  CHECK(get_first_quarter_weight(ShutterShape::Gaussian, 0.75) ==
        approx((0.066807 - 0.001350) / 0.997300, 1e-5));
}

TEST_CASE("the quantile inverts the cumulative weight") {
  for (const auto shape : {ShutterShape::Box, ShutterShape::Triangle, ShutterShape::Gaussian,
                           ShutterShape::Trapezoid}) {
    const Shutter shutter{250, ShutterPhase::End, 0.1, shape};
    for (const double fraction : {0.01, 0.3, 0.5, 0.93}) {
      CHECK(shutter.cumulative(shutter.quantile(fraction)) == approx(fraction));
    }
  }
}

}  // namespace
}  // namespace moblur
