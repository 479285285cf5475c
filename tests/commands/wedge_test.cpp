#include <OpenEXR/ImfStandardAttributes.h>
#include <fmt/format.h>

#include "io/raster/raster_image.h"
#include "support/approx.h"
#include "support/render_fixture.h"
#include "support/show_config.h"

namespace moblur {
namespace {

// A spark of luminance 8 that crosses 100 pixels per frame, and a still lamp of luminance 2.
struct SparkFixture : test::CliFixture {
  SparkFixture() {
    run("discs --sharp --size 160x48 --disc 80,10,2,100,6,8,8,8 --disc 80,34,8,0,0,2,2,2 "
        "--frames 0-2 -o in.####.exr");
  }

  bool has_same_image(const std::string& a, const std::string& b) const {
    return std::ranges::equal(raster::read(*this / a).channels, raster::read(*this / b).channels,
                              test::is_identical);
  }

  void check_equal_to_plain_runs(const std::string& input_and_flags) const {
    CAPTURE(input_and_flags);
    run("wedge --angles 0,45.5,360 -o wedge_{angle}.exr " + input_and_flags);
    for (const std::string angle : {"0", "45.5", "360"}) {
      run(fmt::format("{} --shutter-angle {} -o plain.exr", input_and_flags, angle));
      CHECK(has_same_pixels("plain.exr", fmt::format("wedge_{}.exr", angle)));
    }
  }
};

// The numbers that follow a key, in order.
std::vector<double> find_json_numbers(const std::string& json, const std::string& key) {
  std::vector<double> values;
  const std::string label = '"' + key + "\": ";
  for (std::size_t at = 0; (at = json.find(label, at)) != std::string::npos;) {
    at += label.size();
    values.push_back(std::stod(json.substr(at)));
  }
  return values;
}

TEST_CASE_FIXTURE(SparkFixture, "each file of a wedge equals a plain run") {
  check_equal_to_plain_runs("$renders/sharp.0002.exr");
  check_equal_to_plain_runs("in.0001.exr --method classic --dilate 1 --shutter-phase start");

  run("discs --sharp --size 640x200 --disc 320,100,9,150,40 -o whole.exr");
  exr::Part cropped{exr::Reader(*this / "whole.exr").headers()[0]};
  for (const auto& [name, plane] : read("whole.exr")) {
    cropped.channels.push_back({name, reframed(plane, {309, 89, 331, 111})});
  }
  test::write_exr(*this / "cropped.exr", {cropped});
  check_equal_to_plain_runs("cropped.exr");
  check_equal_to_plain_runs("cropped.exr --method classic");
}

TEST_CASE_FIXTURE(SparkFixture, "each image sequence of a wedge equals a plain run") {
  test::write_file(*this / "show.ocio", test::kShowConfig);
  const std::string input = "in.####.exr --ocio-config show.ocio";
  run("wedge --angles 0,45.5 -o w_{angle}.####.png " + input);
  for (const std::string angle : {"0", "45.5"}) {
    run(fmt::format("{} --shutter-angle {} -o plain.####.png", input, angle));
    for (int frame = 0; frame <= 2; ++frame) {
      CHECK(has_same_image(fmt::format("plain.{:04}.png", frame),
                           fmt::format("w_{}.{:04}.png", angle, frame)));
    }
  }

  run("wedge --angles 90 --crop 76,30,9,7 --exposure -1 -o lamp_{angle}.tif " + input);
  const std::vector<Plane> lamp = raster::read(*this / "lamp_90.tif").channels;
  REQUIRE(lamp[0].window() == Window{0, 0, 9, 7});
  CHECK(lamp[0].get(4, 4) == test::approx(test::apply_film_view(2), 1e-3));
  CHECK(lamp[3].get(4, 4) == 1);
}

TEST_CASE_FIXTURE(SparkFixture,
                  "the sheets of a shot are the same in chunks, and have one even size") {
  for (const int width : {257, 258, 263}) {
    const std::string wedge =
        fmt::format("wedge in.####.exr --angles 0,90,180 --panel-width {} ", width);
    run(wedge + "-o whole.####.png");
    const Window size = raster::read_spec(*this / "whole.0000.png").window;
    CHECK(size.width() % 2 + size.height() % 2 == 0);
    for (int frame = 0; frame <= 2; ++frame) {
      run(fmt::format("{}--frames {} -o chunk.png", wedge, frame));
      CHECK(has_same_image("chunk.png", fmt::format("whole.{:04}.png", frame)));
      CHECK(raster::read_spec(*this / "chunk.png").window == size);
    }
  }
}

TEST_CASE_FIXTURE(SparkFixture, "a sheet has statistics only with a bloom option") {
  const auto has_statistics = [&](const std::string& flags) {
    run("wedge in.0001.exr --angles 0 --skip-existing -o sheet.png " + flags);
    const Plane sheet = raster::read(*this / "sheet.png").channels[1];
    const Plane label = reframed(sheet, {100, 0, sheet.window().x1, 24});  // right of the angle
    return test::compute_max_difference(label, filled_plane(label.window(), SampleType::Float, 0)) >
           0.3;
  };
  test::write_file(*this / "bloom.toml", "bloom-threshold = 1\n");
  for (const char* flags : {"--bloom-threshold 1", "--mark-lost", "--config bloom.toml"}) {
    CHECK_FALSE(has_statistics(""));
    CHECK(has_statistics(flags));
  }
}

TEST_CASE("a wedge of a directory of passes equals that of one file, also inside the directory") {
  const test::RenderFixture fixture;
  for (int frame = 1; frame <= 3; ++frame) {
    const test::Channels channels = test::make_cycles_channels(test::make_crossing_scene(frame));
    fixture.save_cycles(test::format_frame_name("whole", frame), channels);
    std::map<std::string, test::Channels> passes;
    for (const auto& [name, plane] : channels)
      passes[name.substr(0, name.rfind('.'))][name] = plane;
    for (const auto& [pass, pass_channels] : passes)
      fixture.save_cycles(test::format_frame_name("render/" + pass, frame), pass_channels);
  }
  fixture.run("wedge whole.0002.exr --angles 180 -o whole_{angle}.png");
  const std::string wedge =
      "wedge render --angles 0,180 --skip-existing -o render/w_{angle}.####.png";
  fixture.run(wedge);
  CHECK(test::is_identical(raster::read(fixture / "whole_180.png").channels[0],
                           raster::read(fixture / "render/w_180.0002.png").channels[0]));
  CHECK(fixture.run(wedge).err.contains("Skipped 3 frames"));
  fixture.expect_error("wedge render -o w_{angle}.exr", "cannot be written as EXR");
}

TEST_CASE_FIXTURE(SparkFixture,
                  "a wedge reports the highlight that a long shutter dims below the threshold") {
  const auto result = run("wedge in.####.exr --angles 0,45,360 --json -o sheet.png");
  CHECK(result.out.starts_with("{"));
  CHECK(find_json_numbers(result.out, "frame") == std::vector{1.0});
  CHECK(find_json_numbers(result.out, "spots_lost") == std::vector{0.0, 0.0, 1.0});
  const auto peaks = find_json_numbers(result.out, "peak_luminance");
  CHECK(peaks[0] == test::approx(8));
  CHECK(peaks[1] == test::approx(8 * 4 / 12.5, 0.1));
  CHECK(peaks[2] == test::approx(2));
  CHECK(raster::read(*this / "sheet.png").channels[0].window().width() > 3 * 320);

  const std::string table = run("wedge in.0001.exr --crop 0,0,160,20 -o sheet.jpg").out;
  CHECK(table.contains("1 of 1"));
  const std::string high = run("wedge in.0001.exr --bloom-threshold 9 --json -o sheet.jpg").out;
  CHECK(find_json_numbers(high, "pixels_above") == std::vector(4, 0.0));
}

TEST_CASE_FIXTURE(SparkFixture, "luminance follows the header's primaries") {
  run("discs --sharp --size 16x16 --disc 8,8,5,0,0,1,0,0 -o red.exr");
  const exr::Reader reader(*this / "red.exr");
  exr::Part part{reader.headers()[0], reader.read_all(0)};
  Imf::addChromaticities(part.header,
                         {{0.708F, 0.292F}, {0.17F, 0.797F}, {0.131F, 0.046F}, {0.3127F, 0.329F}});
  test::write_exr(*this / "rec2020.exr", {part});
  const std::string json = run("wedge rec2020.exr --angles 0 --json -o sheet.png").out;
  // Rec. 709 luminance weights with four decimals give 0.26263.
  CHECK(find_json_numbers(json, "peak_luminance")[0] == test::approx(0.2627, 3e-4));
}

TEST_CASE_FIXTURE(SparkFixture, "wedge reports invalid options") {
  expect_error("wedge in.0001.exr -o one.exr", "{angle}");
  expect_error("wedge in.0001.exr --angles 90,800 -o sheet.png", "720");
  expect_error("wedge in.0001.exr --crop 500,0,10,10 -o sheet.png", "outside");
  expect_error("wedge in.####.exr --frames 0-2 -o sheet.png", "####");
  CHECK_FALSE(exists(*this / "sheet.png"));
}

}  // namespace
}  // namespace moblur
