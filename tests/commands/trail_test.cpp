#include <OpenEXR/ImfStandardAttributes.h>
#include <fmt/format.h>

#include <cmath>

#include "io/raster/raster_image.h"
#include "support/approx.h"
#include "support/cli_fixture.h"

namespace moblur {
namespace {

constexpr Window kWindow{0, 0, 12, 8};

Plane make_flat_plane(float value) { return filled_plane(kWindow, SampleType::Float, value); }

struct FlashFixture : test::CliFixture {
  // Frame 1 is white, and the others are black. Depth is the frame number.
  FlashFixture() {
    for (int frame = 1; frame <= 7; ++frame) {
      const Plane radiance = make_flat_plane(frame == 1 ? 1 : 0);
      exr::Part part = make_part({{"R", radiance},
                                  {"diffuse.R", radiance},
                                  {"Z", make_flat_plane(static_cast<float>(frame))}},
                                 kWindow);
      Imf::addFramesPerSecond(part.header, {12, 1});
      test::write_exr(*this / fmt::format("in.{}.exr", frame), {part});
    }
  }
  float read_sample(int frame, const char* channel = "R") const {
    return read(fmt::format("out.{}.exr", frame)).at(channel).get(3, 3);
  }
};

TEST_CASE_FIXTURE(FlashFixture, "a trail fades every color AOV and leaves data unchanged") {
  run("trail in.%d.exr --strength 0.5 -o out.%d.exr");
  CHECK(read_sample(1) == 1);
  CHECK(read_sample(4) == 0.125F);
  CHECK(read_sample(4, "diffuse.R") == 0.125F);
  CHECK(read_sample(4, "Z") == 4);
  run("trail in.%d.exr --strength 0.5 --start black --frames 1,4 --keep blurred -o out.%d.exr");
  CHECK(read_sample(1) == 0.5F);
  CHECK(read_sample(4) == 0.0625F);
  CHECK_FALSE(read("out.4.exr").contains("Z"));
}

TEST_CASE_FIXTURE(FlashFixture, "a duration uses the header's frame rate or --fps") {
  run("trail in.%d.exr --duration 0.5 -o out.%d.exr");
  CHECK(read_sample(7) == test::approx(0.01));
  run("trail in.%d.exr --duration 0.5 --fps 6 -o out.%d.exr");
  CHECK(read_sample(4) == test::approx(0.01));
  expect_error("trail $renders/sharp.####.exr --duration 1 -o out.%d.exr", "--fps");
  expect_error("trail in.%d.exr --duration 1 --strength 0.5 -o out.%d.exr", "one of them");
  expect_error("trail in.%d.exr --strength 1 -o out.%d.exr", "below 1");
}

TEST_CASE_FIXTURE(FlashFixture, "a trail decays across a gap, unless the shot must be complete") {
  remove(*this / "in.3.exr");
  run("trail in.%d.exr --strength 0.5 -o out.%d.exr");
  CHECK(read_sample(4) == 0.125F);
  expect_error("trail in.%d.exr --shot-range 1-7 --frames 6 -o out.%d.exr", "in.3.exr");
  write("in.3.exr", {{"R", make_flat_plane(0)}});
  expect_error("trail in.%d.exr -o out.%d.exr", "other channels");
}

TEST_CASE_FIXTURE(test::CliFixture, "a chunk matches the full run, though windows move") {
  for (int frame = 1; frame <= 20; ++frame) {
    const Plane crop = test::make_random_plane({frame - 3, frame / 4, frame + 9, 10}, frame);
    test::write_exr(*this / fmt::format("in.{}.exr", frame),
                    {make_part({{"R", crop}}, {0, 0, 30, 10})});
  }
  run("trail in.%d.exr --strength 0.3 --start black -o full.%d.exr");
  // Beyond the pre-roll of 14 frames, so it must go unread.
  test::write_file(*this / "in.3.exr", "damaged");
  run("trail in.%d.exr --strength 0.3 --start black --frames 18-20 -o chunk.%d.exr");
  const Plane full = read("full.18.exr").at("R");
  CHECK(full.get(14, 9) > 0);
  CHECK(test::compute_max_difference(full, reframed(read("chunk.18.exr").at("R"), full.window())) <
        2e-7);
}

TEST_CASE_FIXTURE(test::CliFixture, "plates are mixed in linear light") {
  const auto mix_evenly = [&](const std::string& extension, const raster::Description& description,
                              float black, float white, const std::string& flags) {
    CAPTURE(extension);
    test::write_raster(*this / ("in.1." + extension),
                       {std::vector(3, make_flat_plane(white)), description});
    test::write_raster(*this / ("in.2." + extension),
                       {std::vector(3, make_flat_plane(black)), description});
    run(fmt::format("trail in.%d.{0} --strength 0.5 {1} -o out.%d.{0}", extension, flags));
    const raster::RasterImage out = raster::read(*this / ("out.2." + extension));
    CHECK(out.description.bits == description.bits);
    return out.channels[1].get(3, 3) * ((1 << description.bits) - 1);
  };
  CHECK(mix_evenly("png", {}, 0, 1, "") == test::approx(188));
  CHECK(mix_evenly("tif", {.bits = 16}, 0, 1, "") == test::approx(48192));
  CHECK(mix_evenly("tif", {.bits = 16}, 0, 1, "--transfer gamma2.4") == test::approx(49096));
  CHECK(mix_evenly("dpx", {.bits = 10, .transfer = {Curve::Cineon}}, 95.0F / 1023, 685.0F / 1023,
                   "") == test::approx(596));

  // OpenImageIO widens 10-bit codes to 16 bits, whose rounding lowers Cineon white by 2.4e-5.
  run("trail in.%d.dpx --strength 0.5 -o linear.%d.exr");
  CHECK(read("linear.2.exr").at("G").get(3, 3) == test::approx(0.5, 3e-5));
  run("trail linear.%d.exr --strength 0 -o shown.%d.png");
  CHECK(raster::read(*this / "shown.2.png").channels[0].get(3, 3) == test::approx(0.73536, 2e-5));
}

TEST_CASE_FIXTURE(test::CliFixture, "transparent pixels contribute no color to a trail") {
  test::write_raster(*this / "in.1.png", {{make_flat_plane(1), make_flat_plane(0),
                                           make_flat_plane(0), make_flat_plane(1)},
                                          {.alpha = 3}});
  test::write_raster(*this / "in.2.png", {{make_flat_plane(0), make_flat_plane(1),
                                           make_flat_plane(0), make_flat_plane(0)},
                                          {.alpha = 3}});
  run("trail in.%d.png --strength 0.2 -o out.%d.png");
  const auto out = raster::read(*this / "out.2.png").channels;
  CHECK(out[0].get(3, 3) == 1);
  CHECK(out[1].get(3, 3) == 0);
  CHECK(out[3].get(3, 3) == test::approx(0.2));
}

}  // namespace
}  // namespace moblur
