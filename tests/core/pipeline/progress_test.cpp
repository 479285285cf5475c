#include <doctest/doctest.h>

#include <algorithm>

#include "moblur/error.h"
#include "support/planes.h"
#include "support/shadow_scene.h"

namespace moblur::test {
namespace {

TEST_CASE("progress covers the illumination correction, and each report can cancel") {
  const MovingShadowScene scene{.velocity = {0, 12}, .shape_velocity = {-30, 0}};
  const PreparedFrame frame = scene.render_sharp();
  const Neighbors neighbors{scene.render_sharp(-1), scene.render_sharp(1)};
  std::vector<double> fractions;
  const auto record = [&](double fraction) { return fractions.emplace_back(fraction) <= 1; };
  const Plane expected = blur(frame, neighbors, {}, record).beauty[0];
  CHECK(std::ranges::is_sorted(fractions));
  CHECK(std::ranges::count(fractions, 1.0) == 1);
  for (std::size_t i = 1; i < fractions.size(); ++i) CHECK(fractions[i] - fractions[i - 1] < 0.15);
  for (int tenths = 0; tenths < 10; ++tenths) {
    const auto is_before_limit = [&](double fraction) { return fraction < tenths / 10.0; };
    CHECK_THROWS_AS(blur(frame, neighbors, {}, is_before_limit), Cancelled);
  }
  CHECK(is_identical(blur(frame, neighbors, {}).beauty[0], expected));
}

}  // namespace
}  // namespace moblur::test
