// --amount, and a shutter that is keyed or given in seconds.

#include <OpenEXR/ImfFloatAttribute.h>
#include <OpenEXR/ImfStandardAttributes.h>
#include <OpenEXR/ImfStringAttribute.h>

#include "support/render_fixture.h"

namespace moblur::test {
namespace {

constexpr float kSpeedPx = 24;

// Three white squares, one above the other, that go right. Their IDs are 1, 2 and 3.
int get_square_id(int frame, int x, int y) {
  const int left = 56 + static_cast<int>(kSpeedPx) * (frame - 2);
  return x >= left && x < left + 16 && y % 40 >= 16 && y % 40 < 32 ? 1 + y / 40 : 0;
}

Plane make_matte(int frame, int square) {
  return make_plane(kFrame,
                    [&](int x, int y) { return get_square_id(frame, x, y) == square ? 1 : 0; });
}

constexpr const char* kManifest =
    R"({"Wheel.L":"3f800000","Wheel.R":"40000000","car:body":"40400000","glow":"40800000"})";

exr::Part make_squares_part(int frame, const std::string& manifest_attribute = "manifest",
                            const std::string& manifest = kManifest) {
  Channels channels = make_cycles_channels([=](int x, int y) {
    return get_square_id(frame, x, y) != 0 ? make_surface_pixel(1, {kSpeedPx, 0}, 5) : Pixel();
  });
  const Plane zero = filled_plane(kFrame, SampleType::Float, 0);
  channels["ViewLayer.CryptoObject00.r"] =
      make_plane(kFrame, [&](int x, int y) { return get_square_id(frame, x, y); });
  channels["ViewLayer.CryptoObject00.g"] = channels[kAlpha];
  channels["ViewLayer.CryptoObject00.b"] = channels["ViewLayer.CryptoObject00.a"] = zero;
  channels["ViewLayer.TopMatte.X"] = make_matte(frame, 1);
  channels["ViewLayer.glow.X"] = zero;
  exr::Part part = make_marked_part(channels, "BlenderMultiChannel");
  part.header.insert("cryptomatte/1234567/name", Imf::StringAttribute("ViewLayer.CryptoObject"));
  part.header.insert("cryptomatte/1234567/" + manifest_attribute, Imf::StringAttribute(manifest));
  Imf::addFramesPerSecond(part.header, {24, 1});
  return part;
}

class SquaresFixture : public RenderFixture {
 public:
  SquaresFixture() {
    save_shot("in", [](int frame) { return make_squares_part(frame); });
  }

  // Returns the width that each square of frame 2 gains, in pixels.
  std::array<int, 3> measure_streaks(const std::string& options) const {
    run("in.0002.exr -o out.exr " + options);
    const Plane alpha = read_channel("out.exr", kAlpha);
    std::array<int, 3> widths{};
    for (int i = 0; i < 3; ++i)
      widths[i] =
          compute_extent(reframed(alpha, {0, 40 * i + 24, 128, 40 * i + 25}), 0.02F).width() - 16;
    return widths;
  }

  float read_angle(const std::string& file) const {
    return read_header(file).typedAttribute<Imf::FloatAttribute>("shutterAngle").value();
  }
};

using Streaks = std::array<int, 3>;

TEST_CASE("an amount scales the streaks of the names that it selects") {
  const SquaresFixture shot;
  CHECK(shot.measure_streaks("") == Streaks{12, 12, 12});
  CHECK(shot.measure_streaks("--amount wheel*=0.5") == Streaks{6, 6, 12});
  CHECK(shot.measure_streaks("--amount Wheel.R,car:body=0") == Streaks{12, 0, 0});
  CHECK(shot.measure_streaks("--amount CryptoObject:car:*=2") == Streaks{12, 12, 24});
  CHECK(shot.measure_streaks("--amount *=0.5 --amount Wheel.L=2") == Streaks{24, 6, 6});
  shot.expect_error("in.0002.exr -o out.exr --amount Weel*=2", "Wheel.L, Wheel.R");
  shot.expect_error("in.0002.exr -o out.exr --amount glow=2", "both a layer and a name");
  shot.expect_error("in.0002.exr -o out.exr --amount Wheel.L", "WHAT=FACTOR");
  shot.expect_error("in.0002.exr -o out.exr --amount Wheel.L=-1", "from 0 to 8");
}

TEST_CASE("a name, a layer, a sequence and a config file give the same selection") {
  const SquaresFixture shot;
  for (int frame = 1; frame <= 3; ++frame)
    shot.write(format_frame_name("matte", frame), {{"Y", make_matte(frame, 1)}});
  write_file(shot / "show.toml", "amount = [\"Wheel.L=0.5\", \"car:body=1\"]\n");
  shot.run("in.0002.exr -o name.exr --amount Wheel.L=0.5");
  for (const std::string options :
       {"--amount TopMatte=0.5", "--amount matte.####.exr=0.5", "--config show.toml"}) {
    shot.run("in.####.exr -o other.####.exr " + options);
    CHECK(shot.has_same_pixels("name.exr", "other.0002.exr"));
  }
}

TEST_CASE(
    "names are found in a manifest beside the render, and in one that only some frames have") {
  const SquaresFixture shot;
  write_file(shot / "names.json", kManifest);
  shot.save_shot("in", [](int frame) {
    return frame == 1 ? make_squares_part(frame, "manifest", "{}")
                      : make_squares_part(frame, "manif_file", "names.json");
  });
  shot.run("in.####.exr -o all.####.exr --amount Wheel.R=0");
  CHECK(shot.measure_streaks("--amount Wheel.R=0") == Streaks{12, 0, 12});
  CHECK(shot.has_same_pixels("out.exr", "all.0002.exr"));
}

TEST_CASE("a keyed angle is linear between its keys and held beyond them, in any chunk") {
  const SquaresFixture shot;
  shot.run("in.####.exr -o keyed.####.exr --shutter-angle 1.5=90,2.5=270");
  shot.run("in.####.exr -o chunk.####.exr --shutter-angle 2.5=270,1.5=90 --frames 3");
  CHECK(shot.has_same_pixels("keyed.0003.exr", "chunk.0003.exr"));
  for (int frame = 1; frame <= 3; ++frame) {
    shot.run(format_frame_name("in", frame) + " -o plain.exr --shutter-angle " +
             std::to_string(90 * frame));
    CHECK(shot.has_same_pixels(format_frame_name("keyed", frame), "plain.exr"));
    CHECK(shot.read_angle(format_frame_name("keyed", frame)) == 90 * frame);
  }
  shot.expect_error("in.0002.exr -o out.exr --shutter-angle 1=90,180", "FRAME=VALUE");
  shot.expect_error("in.0002.exr -o out.exr --shutter-angle 1=90,1=45", "two keys");
}

TEST_CASE("a keyed angle in a config file applies to every command that has a shutter") {
  const SquaresFixture shot;
  write_file(shot / "show.toml", "shutter-angle = 1=360,3=0\n");
  shot.run("in.####.exr -o out.####.exr --config show.toml");
  shot.run("discs --frames 1-3 -o discs.####.exr --size 64x64 --config show.toml");
  shot.run("average in.####.exr --subframes 1 -o mean.####.exr --config show.toml");
  for (const std::string name : {"out", "discs", "mean"})
    CHECK(shot.read_angle(name + ".0002.exr") == 180);
  CHECK(shot.run("inspect in.####.exr --frames 2 --json --config show.toml").out ==
        shot.run("inspect in.####.exr --frames 2 --json").out);
}

TEST_CASE("a time in seconds becomes an angle at the header's frame rate, or the one given") {
  const SquaresFixture shot;
  write_file(shot / "show.toml", "shutter-angle = 10\n");
  shot.run("in.0002.exr -o out.exr --shutter-time 1/48 --config show.toml");
  CHECK(shot.read_angle("out.exr") == 180);
  shot.run("in.0002.exr -o out.exr --shutter-time 1=0.01,3=0.03 --fps 12.5");
  CHECK(shot.read_angle("out.exr") == 90);
  shot.expect_error("in.0002.exr -o out.exr --shutter-time 48", "expected at most 720");
  shot.expect_error("in.0002.exr -o out.exr --shutter-time 1/0", "not a time");
  shot.expect_error("in.0002.exr -o out.exr --shutter-time 1/48 --shutter-angle 90", "Give one");
  shot.expect_error("$renders/sharp.0002.exr -o out.exr --shutter-time 1/48", "Give --fps");
}

TEST_CASE("a shutter in frames is explained in degrees") {
  const SquaresFixture shot;
  write_file(shot / "show.toml", "shutter = 0.25\n");
  shot.expect_error("in.0002.exr -o out.exr --shutter 0.5", "is 180 degrees");
  shot.expect_error("in.0002.exr -o out.exr --shutter=1", "is 360 degrees");
  shot.expect_error("in.0002.exr -o out.exr --config show.toml", "is 90 degrees");
  CHECK(shot.run("in.0002.exr -o out.exr --shutter-angle 0.5").err.contains("is 180 degrees"));
}

TEST_CASE("a restart makes a frame again when its amount, its matte or its shutter has changed") {
  const SquaresFixture shot;
  shot.write("matte.exr", {{"Y", make_matte(2, 1)}});
  const auto rewrites = [&](const std::string& options) {
    const auto before = std::filesystem::last_write_time(shot / "out.exr");
    shot.run("in.0002.exr -o out.exr --skip-existing " + options);
    return std::filesystem::last_write_time(shot / "out.exr") != before;
  };
  shot.run("in.0002.exr -o out.exr");
  for (const char* options :
       {"--amount Wheel.L=2", "--amount Wheel.R=2", "--amount Wheel.R=3",
        "--shutter-angle 1=0,3=90", "--shutter-angle 1=90,3=0", "--shutter-time 1/50",
        "--shutter-time 1/50 --fps 30", "--amount matte.exr=0"}) {
    INFO(options);
    CHECK(rewrites(options));
    CHECK_FALSE(rewrites(options));
  }
  shot.write("matte.exr", {{"Y", make_matte(2, 2)}});
  CHECK(rewrites("--amount matte.exr=0"));
}

}  // namespace
}  // namespace moblur::test
