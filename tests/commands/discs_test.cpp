#include "moblur/discs.h"

#include "io/raster/raster_image.h"
#include "support/cli_fixture.h"

namespace moblur {
namespace {

TEST_CASE_FIXTURE(test::CliFixture, "discs draws the scene and the shutter that it is given") {
  run("discs --size 64x40 --disc 20,20,8,12,-4 --disc 30,18,5,-9,0,2,0.5,0 --background 0,0,0.25 "
      "--shutter-angle 270 --shutter-shape triangle --frames 7 --first-frame 6 -o out.####.exr");
  const DiscScene scene{
      {0, 0, 64, 40}, {{20, 20, 8, 12, -4}, {30, 18, 5, -9, 0, {2, 0.5F, 0}}}, Rgb{0, 0, 0.25F}};
  const auto exact = blurred_discs(scene, {.angle_deg = 270, .shape = ShutterShape::Triangle}, 1);
  const test::Channels actual = read("out.0007.exr");
  for (int c = 0; c < 4; ++c) CHECK(test::is_identical(actual.at({"RGBA"[c]}), exact[c]));
}

TEST_CASE_FIXTURE(test::CliFixture, "sharp discs blur to the exact ones with no flags") {
  const std::string scene = "discs --size 120x80 --disc 60,40,12,50,24 ";
  run(scene + "--shutter-phase start -o exact.exr");
  run(scene + "--sharp -o still.exr");
  run(scene + "--sharp --frames 0-2 -o sharp.####.exr");
  CHECK(has_same_pixels("still.exr", "sharp.0001.exr"));
  CHECK(read("still.exr").at("forward.v").get(60, 40) == -24);
  for (const std::string input : {"still.exr", "sharp.0001.exr"}) {
    const auto result = run(input + " --shutter-phase start -o blurred.exr");
    CHECK_FALSE(result.err.contains("--motion"));
    CHECK(test::compute_max_difference(read("exact.exr").at("A"), read("blurred.exr").at("A")) <
          0.05);
  }
  expect_error("exact.exr --motion-file still.exr -o twice.exr", "already blurred");
}

TEST_CASE_FIXTURE(test::CliFixture, "a restart recognizes the chart in every raster format") {
  for (const std::string name : {"chart.png", "chart.jpg", "chart.tif", "chart.dpx", "chart.tga"}) {
    const std::string command = "discs --size 120x60 --skip-existing -o " + name;
    run(command);
    CHECK(raster::read(*this / name).channels[2].get(10, 54) > 0.9);
    CHECK(run(command).err.contains("Skipped"));
  }
  resize_file(*this / "chart.png", file_size(*this / "chart.png") / 2);
  CHECK(run("discs --size 120x60 --skip-existing -o chart.png").err.contains("Wrote"));
}

TEST_CASE_FIXTURE(test::CliFixture, "frames with no visible disc get a note") {
  const std::string command = "discs --size 16x16 --disc 8,8,3,1,0 --frames 1001 -o out.#.exr";
  CHECK(run(command).err.contains("--first-frame"));
  CHECK_FALSE(run(command + " --first-frame 1001").err.contains("--first-frame"));
}

TEST_CASE_FIXTURE(test::CliFixture, "discs reports invalid options") {
  expect_error("discs --disc 1,2,3 -o out.exr", "x,y,radius,vx,vy");
  expect_error("discs --disc 1,2,,3,4,5 -o out.exr", "x,y,radius,vx,vy");
  expect_error("discs --disc 1,2,0,4,5 -o out.exr", "radius");
  expect_error("discs --disc 1,2,3,nan,5 -o out.exr", "nan");
  expect_error("discs --size 100000x100000 -o out.exr", "16384");
  expect_error("discs --sharp -o out.png", ".exr");
  expect_error("discs -o out.mov", "cannot be written");
  expect_error("discs --frames 1-2 -o out.exr", "####");
  CHECK(is_empty(path()));
}

}  // namespace
}  // namespace moblur
