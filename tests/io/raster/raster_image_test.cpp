#include "io/raster/raster_image.h"

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <string>

#include "io/raster/codec.h"
#include "io/raster/container.h"
#include "moblur/error.h"
#include "support/approx.h"
#include "support/image_files.h"
#include "support/planes.h"
#include "support/program.h"
#include "support/temporary_directory.h"

namespace moblur::raster {
namespace {

// Every sample is a code that the bits can hold.
RasterImage make_noise_image(int channels, const Description& description) {
  const auto top =
      description.is_float ? 1024 : static_cast<float>(std::exp2(description.bits) - 1);
  RasterImage image{.description = description};
  for (int channel = 0; channel < channels; ++channel) {
    const Plane random = test::make_random_plane({0, 0, 37, 21}, channel);
    image.channels.push_back(test::make_plane(
        random.window(), [&](int x, int y) { return std::round(random.get(x, y) * top) / top; }));
  }
  return image;
}

void check_round_trip(const std::string& name, int channels, Description description) {
  CAPTURE(name);
  const test::TemporaryDirectory directory;
  description.software = "made for a test";
  const RasterImage written = make_noise_image(channels, description);
  test::write_raster(directory / "new" / name, written);
  // Twice, as a plate's header is carried over.
  test::write_raster(directory / name, read(directory / "new" / name));
  const RasterImage actual = read(directory / name);
  REQUIRE(actual.channels.size() == channels);
  for (int i = 0; i < channels; ++i) {
    CHECK(test::compute_max_difference(actual.channels[i], written.channels[i]) < 2e-5);
  }
  CHECK(actual.description.orientation == description.orientation);
  CHECK(actual.description.bits == description.bits);
  CHECK(actual.description.alpha == description.alpha);
  CHECK(actual.description.transfer == description.transfer);
  CHECK(actual.description.frames_per_second == description.frames_per_second);
  // A Targa adds the library's version.
  CHECK(read_spec(directory / name).description.software.starts_with(description.software));
  if (description.alpha >= 0) CHECK(actual.description.premultiplied == description.premultiplied);
}

TEST_CASE("raster images round-trip") {
  check_round_trip("gray.png", 1, {});
  check_round_trip("straight.PNG", 4, {.alpha = 3});
  check_round_trip("deep.png", 3, {.bits = 16, .transfer = {Curve::Gamma, 2.2F}});
  check_round_trip("straight.tif", 4, {.alpha = 3, .bits = 16});
  check_round_trip("premultiplied.tif", 4, {.alpha = 3, .premultiplied = true});
  check_round_trip("float.tiff", 3, {.bits = 32, .is_float = true, .transfer = {Curve::Linear}});
  check_round_trip("log.dpx", 3,
                   {.bits = 10, .transfer = {Curve::Cineon}, .frames_per_second = 25});
  check_round_trip("video.dpx", 3, {.bits = 16, .transfer = {Curve::Rec709}});
  check_round_trip("half.tif", 3, {.bits = 16, .is_float = true, .transfer = {Curve::Linear}});
  check_round_trip("rotated.tif", 3, {.orientation = 6});
  check_round_trip("pq.png", 3, {.bits = 16, .transfer = {Curve::Pq}});
  check_round_trip("hlg.png", 3, {.bits = 16, .transfer = {Curve::Hlg}});
  check_round_trip("straight.tga", 4, {.alpha = 3});
  check_round_trip("premultiplied.tga", 4, {.alpha = 3, .premultiplied = true});
  // Rows of 37 pixels end in a word with one sample.
  check_round_trip("alpha.dpx", 4, {.alpha = 3, .premultiplied = true, .bits = 10});
  check_round_trip("plain.dpx", 3, {.bits = 10});
  check_round_trip("odd.png", 3, {.transfer = {Curve::Gamma, 1.96F}});
}

TEST_CASE("changing a plate's transfer function replaces the old one in its header") {
  const test::TemporaryDirectory directory;
  test::write_raster(directory / "plate.dpx",
                     make_noise_image(3, {.bits = 10, .transfer = {Curve::Rec709}}));
  RasterImage plate = read(directory / "plate.dpx");
  plate.description.transfer = {Curve::Srgb};
  test::write_raster(directory / "plate.dpx", plate);
  CHECK(read_spec(directory / "plate.dpx").description.transfer.curve == Curve::Srgb);
}

TEST_CASE("an image that is missing or truncated is an error that names it") {
  const test::TemporaryDirectory directory;
  for (const std::string name : {"cut.png", "cut.jpg", "cut.tif", "cut.dpx", "cut.tga"}) {
    CAPTURE(name);
    CHECK_THROWS_WITH_AS(read(directory / name), doctest::Contains(name.c_str()), Error);
    test::write_raster(directory / name, make_noise_image(3, {}));
    resize_file(directory / name, file_size(directory / name) * 3 / 4);
    CHECK_THROWS_WITH_AS(read(directory / name), doctest::Contains(name.c_str()), Error);
  }
}

TEST_CASE("a color space's old and new names give its transfer function") {
  CHECK(raster::parse_transfer("g22_rec709_scene")->gamma == test::approx(2.2));
  CHECK(raster::parse_transfer("g18_rec709_scene")->gamma == test::approx(1.8));
  CHECK(raster::parse_transfer("lin_ap1_scene")->curve == Curve::Linear);
  CHECK(raster::parse_transfer("rec709")->curve == Curve::Rec709);
  CHECK_FALSE(raster::parse_transfer("srgb_rec709_scene").has_value());
}

TEST_CASE("an unknown format is rejected and leaves no file") {
  const test::TemporaryDirectory directory;
  CHECK_FALSE(is_raster_path("sheet.exr"));
  CHECK(is_raster_path("sheet.JPG"));
  CHECK_THROWS_AS(test::write_raster(directory / "sheet.xyz", make_noise_image(3, {})), Error);
  CHECK(is_empty(directory.path()));
}

TEST_CASE("a DPX is read upright in each orientation, and written as it was stored") {
  constexpr std::size_t kOrientationOffset = 768;
  const test::TemporaryDirectory directory;
  const RasterImage stored = make_noise_image(3, {.bits = 16});
  std::string bytes = encode("in.dpx", stored);
  const std::size_t low_byte = kOrientationOffset + (bytes.starts_with("SDPX") ? 1 : 0);
  for (int code = 0; code < 8; ++code) {
    CAPTURE(code);
    bytes[low_byte] = static_cast<char>(code);
    test::write_file(directory / "in.dpx", bytes);
    if (code >= 4) {
      CHECK_THROWS_WITH_AS(read(directory / "in.dpx"), doctest::Contains("columns"), Error);
      continue;
    }
    const RasterImage upright = read(directory / "in.dpx");
    // SMPTE 268M: bit 0 is right to left, and bit 1 is bottom to top.
    const Plane expected = test::make_plane({0, 0, 37, 21}, [&](int x, int y) {
      return stored.channels[0].get((code & 1) != 0 ? 36 - x : x, (code & 2) != 0 ? 20 - y : y);
    });
    CHECK(test::compute_max_difference(expected, upright.channels[0]) < 2e-5);
    const std::string again = encode("out.dpx", upright);
    CHECK(again[low_byte] == code);
    CHECK(again.ends_with(bytes.substr(bytes.size() - 37 * 20 * 6)));
  }
}

TEST_CASE("a Targa that counts no alpha bits has straight alpha, or none if that is all 0") {
  const test::TemporaryDirectory directory;
  for (const int alpha : {128, 0}) {
    // Uncompressed, 1 x 1, 32 bits, and then blue, green, red and alpha.
    const std::array<char, 22> bytes{0, 0, 2, 0, 0, 0,  0,  0,  0,  0,  0,
                                     0, 1, 0, 1, 0, 32, 32, 51, 51, 51, static_cast<char>(alpha)};
    test::write_file(directory / "in.tga", {bytes.begin(), bytes.end()});
    const RasterImage original = read(directory / "in.tga", Transfer{Curve::Linear});
    test::write_raster(directory / "out.tga", from_linear(to_linear(original), original));
    const RasterImage again = read(directory / "out.tga", Transfer{Curve::Linear});
    CHECK(std::abs(to_linear(again)[0].get(0, 0) - (alpha == 0 ? 0.2 : 0.2 * alpha / 255)) < 1e-5);
  }
}

TEST_CASE("a PNG with a cICP chunk that is not supported needs an explicit transfer") {
  const test::TemporaryDirectory directory;
  test::write_raster(directory / "narrow.png",
                     make_noise_image(3, {.code_points = CodePoints{1, 13, false}}));
  CHECK_THROWS_WITH_AS(read(directory / "narrow.png"), doctest::Contains("narrow range"), Error);
  CHECK_NOTHROW(read(directory / "narrow.png", Transfer{Curve::Srgb}));
}

TEST_CASE("the limits on windows hold for images") {
  const test::TemporaryDirectory directory;
  test::write_raster(directory / "wide.png",
                     {{filled_plane({0, 0, 70000, 1}, SampleType::Float, 0)}});
  CHECK_THROWS_WITH_AS(read_spec(directory / "wide.png"), doctest::Contains("past the limit"),
                       Error);
}

TEST_CASE("a record round-trips in every format, and leaves the pixels readable") {
  const test::TemporaryDirectory directory;
  for (const std::string name : {"a.png", "a.jpg", "a.tif", "a.dpx", "a.tga"}) {
    CAPTURE(name);
    const std::string image = encode(name, make_noise_image(3, {}));
    test::write_file(directory / name, image);
    const Plane expected = read(directory / name).channels[0];
    const std::string bytes = add_record(image, "some text");
    test::write_file(directory / name, bytes);
    CHECK(test::is_identical(read(directory / name).channels[0], expected));
    const RecordedFile recorded = split_record(bytes);
    CHECK(recorded.text == "some text");
    CHECK_FALSE(recorded.is_damaged);
    CHECK((add_record(recorded.image, "some text") == bytes));
    for (int lost_bytes = 1; lost_bytes < 30; ++lost_bytes)
      CHECK(split_record(bytes.substr(0, bytes.size() - lost_bytes)).is_damaged);
  }
}

}  // namespace
}  // namespace moblur::raster
