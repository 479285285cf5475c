#include <fmt/format.h>

#include "support/approx.h"
#include "support/cli_fixture.h"

namespace moblur {
namespace {

// Subframes 1 to 17. Red is the square of the number, and depth is the number.
struct SubframeFixture : test::CliFixture {
  SubframeFixture() {
    for (int number = 1; number <= 17; ++number) {
      const auto make_flat_plane = [](int value) {
        return filled_plane({0, 0, 5, 4}, SampleType::Float, static_cast<float>(value));
      };
      write(fmt::format("sub.{}.exr", number),
            {{"R", make_flat_plane(number * number)}, {"Z", make_flat_plane(number)}});
    }
  }
  std::string run_average(const std::string& flags) const {
    return run("average sub.%d.exr --subframes 8 -o out.%d.exr " + flags).err;
  }
  double read_sample(int frame, const char* channel = "R") const {
    return read(fmt::format("out.{}.exr", frame)).at(channel).get(1, 1);
  }
};

TEST_CASE_FIXTURE(SubframeFixture,
                  "subframes are weighted by the shutter's angle, phase and shape") {
  CHECK(run_average("").contains("left over"));
  CHECK(read_sample(1) == test::approx((9 + 16 + 25 + 36) / 4.0));
  CHECK(read_sample(2) == test::approx((121 + 144 + 169 + 196) / 4.0));
  CHECK(read_sample(2, "Z") == 13);
  CHECK_FALSE(exists(*this / "out.3.exr"));
  run_average("--shutter-angle 135");
  CHECK(read_sample(1) == test::approx((9 + 2 * 16 + 2 * 25 + 36) / 6.0));
  run_average("--shutter-shape triangle");
  CHECK(read_sample(1) == test::approx((9 + 3 * 16 + 3 * 25 + 36) / 8.0));
  run_average("--shutter-angle 90 --shutter-phase end");
  CHECK(read_sample(1) == test::approx((9 + 16) / 2.0));
}

TEST_CASE_FIXTURE(SubframeFixture, "a shutter extends into the next frame, but not past the shot") {
  CHECK(run_average("--shutter-angle 360 --shutter-phase start")
            .contains("warning: frame 2: the shutter is open beyond"));
  CHECK(read_sample(1) == test::approx((25 + 36 + 49 + 64 + 81 + 100 + 121 + 144) / 8.0));
  CHECK(read_sample(2) == test::approx((169 + 196 + 225 + 256 + 289) / 5.0));
  run_average("--shutter-angle 720");
  CHECK(read_sample(1) == test::approx(650 / 12.0));
  CHECK(read_sample(2) == test::approx((1785 - 30) / 13.0));
}

TEST_CASE_FIXTURE(SubframeFixture, "only the subframes within the exposure are required") {
  for (const int number : {1, 2, 7, 8, 9, 10}) remove(*this / fmt::format("sub.{}.exr", number));
  run_average("--shot-range 1-16 --first-frame 1001 --frames 1002");
  CHECK(read_sample(1002) == test::approx((121 + 144 + 169 + 196) / 4.0));
  CHECK_FALSE(exists(*this / "out.1001.exr"));
  const std::string command = "average sub.%d.exr -o out.%d.exr --shot-range 1-16 --subframes ";
  expect_error(command + "8 --shutter-angle 360", "sub.1.exr");
  expect_error(command + "8 --frames 3", "only the frames 1-2");
  expect_error(command + "32", "no whole frame");
}

}  // namespace
}  // namespace moblur
