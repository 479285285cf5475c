#include <doctest/doctest.h>

#include <cmath>

#include "moblur/motion.h"
#include "support/planes.h"

namespace moblur::test {
namespace {

const Window kWindow{-4, 2, 33, 40};

MotionField make_uniform_field() {
  const auto plane = [](float value) { return filled_plane(kWindow, SampleType::Float, value); };
  return {plane(-3), plane(-4), plane(6), plane(8), plane(5)};
}

TEST_CASE("invalid pixels take their surroundings' values, and shared planes are unchanged") {
  for_each_target([] {
    MotionField field = make_uniform_field();
    CHECK(sanitize(field, kWindow) == 0);
    field.next_x.set(32, 39, NAN);
    field.previous_y.set(-4, 2, -INFINITY);
    field.next_y.set(10, 10, 1e6F);
    field.depth.set(11, 20, NAN);
    field.depth.set(12, 20, -1);
    const Plane shared = field.next_y;
    CHECK(sanitize(field, kWindow) == 5);
    CHECK(shared.get(10, 10) == 1e6F);
    const MotionField expected = make_uniform_field();
    CHECK(is_identical(field.next_x, expected.next_x));
    CHECK(is_identical(field.next_y, expected.next_y));
    CHECK(is_identical(field.previous_y, expected.previous_y));
    CHECK(is_identical(field.depth, expected.depth));
    CHECK(max_speed_px(field) == 10);
  });
}

TEST_CASE("a vector is valid up to four diagonals, and empty depth is valid") {
  MotionField field = make_uniform_field();
  const Window display{0, 0, 30, 40};
  field.depth.set(0, 5, INFINITY);
  field.next_x.set(1, 5, 199);
  CHECK(sanitize(field, display) == 0);
  field.next_x.set(1, 5, 201);
  CHECK(sanitize(field, display) == 1);
}

}  // namespace
}  // namespace moblur::test
