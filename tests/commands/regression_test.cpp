// Commonly reported vector blur artifacts, each as a small render with its expected result.

#include <OpenEXR/ImfStringAttribute.h>

#include <cmath>
#include <numbers>

#include "support/approx.h"
#include "support/render_fixture.h"

namespace moblur::test {
namespace {

const std::string kFullShutter = " -o out.exr --shutter-angle 360";
const std::array<std::string, 2> kMethods{" --method layered", " --method classic"};

bool is_identical_within(const Plane& a, const Plane& b, const Window& window) {
  return is_identical(reframed(a, window), reframed(b, window));
}

Channels make_velocity_channels(const Scene& scene, const std::function<float(float)>& encode) {
  return make_rgba_channels(scene) +
         Channels{
             {"Z", extract_plane(scene, [](const Pixel& p) { return p.depth; })},
             {"velocity.X", extract_plane(scene, [&](const Pixel& p) { return encode(p.next.x); })},
             {"velocity.Y",
              extract_plane(scene, [&](const Pixel& p) { return encode(-p.next.y); })}};
}

TEST_CASE("vectors around 0.5 blur as signed ones do, and clamping is reported") {
  const RenderFixture fixture;
  const Scene scene = make_square_scene(checkerboard, {16, 4});
  fixture.write("signed.exr", make_velocity_channels(scene, [](float v) { return v; }));
  fixture.write("offset.exr", make_velocity_channels(scene, [](float v) { return 0.5F + v; }));
  fixture.write("clamped.exr", make_velocity_channels(scene, [](float v) {
                  return std::clamp(0.5F + v, 0.0F, 1.0F);
                }));
  const Plane sharp = fixture.read_channel("signed.exr", "R");
  fixture.run("signed.exr" + kFullShutter);
  const Plane blurred = fixture.read_channel("out.exr", "R");
  CHECK(compute_max_difference(blurred, sharp) > 0.2);
  CHECK_FALSE(fixture.run("offset.exr" + kFullShutter).err.contains("clamped to"));
  CHECK(is_identical(fixture.read_channel("out.exr", "R"), blurred));
  CHECK(is_identical_within(blurred, sharp, {0, 0, 128, 48}));
  CHECK(fixture.run("clamped.exr" + kFullShutter).err.contains("There are 256. [vectors-clamped]"));
  CHECK(is_identical_within(fixture.read_channel("out.exr", "R"), sharp, {0, 0, 128, 52}));
}

TEST_CASE("Blender's four channels give the path through both neighboring frames") {
  const RenderFixture fixture;
  Channels channels = make_cycles_channels(make_square_scene(empty_scene, {}));
  for (const auto& [leaf, value] :
       {std::pair("X", -10.0F), {"Y", -4.0F}, {"Z", -20.0F}, {"W", 6.0F}}) {
    const float stored = value;
    channels[std::string("ViewLayer.Vector.") + leaf] =
        make_plane(kFrame, [&](int x, int y) { return stored * channels.at(kAlpha).get(x, y); });
  }
  fixture.save_cycles("in.exr", channels);
  for (const auto& [phase, expected_offset] : {std::pair("-1", Vec2{-10, 4}), {"1", Vec2{20, 6}}}) {
    fixture.run(std::string("in.exr -o out.exr --shutter-angle 4 --shutter-phase ") + phase);
    const Plane alpha = fixture.read_channel("out.exr", kAlpha);
    const auto center = [&](int axis) {
      return compute_sum(make_plane(kFrame,
                                    [&](int x, int y) {
                                      return alpha.get(x, y) *
                                             static_cast<float>(axis == 0 ? x : y);
                                    })) /
             compute_sum(alpha);
    };
    CHECK(std::abs(center(0) - 63.5 - expected_offset.x) < 0.3);
    CHECK(std::abs(center(1) - 63.5 - expected_offset.y) < 0.3);
  }
}

TEST_CASE("a square on transparent black streaks evenly to both sides and keeps its sum") {
  const RenderFixture fixture;
  for (const int speed : {16, 32}) {
    fixture.save_cycles("in.exr",
                        make_cycles_channels(make_square_scene(empty_scene, to_vec2(speed, 0))));
    for (const std::string& method : kMethods) {
      INFO(speed, method);
      fixture.run("in.exr --samples 64" + kFullShutter + method);
      const Plane alpha = fixture.read_channel("out.exr", kAlpha);
      const Window bounds = compute_extent(alpha, 0.005F);
      CHECK(std::abs(bounds.x0 - (56 - speed / 2)) <= 1);
      CHECK(std::abs(bounds.x1 - (72 + speed / 2)) <= 1);
      CHECK(compute_sum(alpha) == approx(256, 0.02));
      CHECK(compute_sum(reframed(alpha, {0, 0, 64, 128})) == approx(128, 0.03));
      if (speed == 32)
        CHECK(compute_max_difference(alpha, filled_plane(kFrame, SampleType::Float, 0)) ==
              approx(0.5, 0.02));
    }
  }
}

// A bar that runs down the whole frame, and a still board over its upper half, before a dark wall.
Scene make_bar_and_board_scene(float bar_depth) {
  return [=](int x, int y) {
    const bool bar = x >= 56 && x < 72;
    if (y < 64 && (!bar || bar_depth > 10)) return checkerboard(x, y);
    return bar ? make_surface_pixel(1, {32, 0}, bar_depth) : Pixel();
  };
}

TEST_CASE("a bar streaks over a static board, and leaves a board in front of it unchanged") {
  const RenderFixture fixture;
  const Plane board = extract_plane(checkerboard, [](const Pixel& p) { return p.rgba[0]; });
  fixture.save_cycles("front.exr", make_cycles_channels(make_bar_and_board_scene(5)));
  fixture.save_cycles("behind.exr", make_cycles_channels(make_bar_and_board_scene(20)));
  for (const std::string& method : kMethods) {
    INFO(method);
    fixture.run("front.exr --samples 128" + kFullShutter + method);
    const Window streak_window{42, 8, 55, 56};
    const Plane expected = make_plane(streak_window, [&](int x, int y) {
      const float covered = (static_cast<float>(x) + 0.5F - 40) / 32;
      return covered + (1 - covered) * board.get(x, y);
    });
    CHECK(compute_max_difference(expected, fixture.read_channel("out.exr", kRed)) < 0.03);
    fixture.run("behind.exr" + kFullShutter + method);
    CHECK(compute_max_difference(reframed(board, {0, 0, 128, 64}),
                                 fixture.read_channel("out.exr", kRed)) < 1e-5);
    CHECK(fixture.read_channel("out.exr", kAlpha).get(48, 100) > 0.15);
  }
}

TEST_CASE("depth as z or as 1/z, with any empty value, gives one image") {
  const RenderFixture fixture;
  for (const float bar_depth : {5.0F, 20.0F}) {
    const Scene scene = make_bar_and_board_scene(bar_depth);
    fixture.save_cycles("in.exr", make_cycles_channels(scene));
    fixture.run("in.exr" + kFullShutter);
    const Plane expected = fixture.read_channel("out.exr", kRed);
    const Channels image =
        make_rgba_channels(scene) +
        Channels{{"forward.u", extract_plane(scene, [](const Pixel& p) { return p.next.x; })},
                 {"forward.v", extract_plane(scene, [](const Pixel& p) { return -p.next.y; })}};
    for (const float empty : {0.0F, kEmpty, kInfinity}) {
      for (const bool inverse : {false, true}) {
        INFO(bar_depth, " ", empty, " ", inverse);
        fixture.write(
            "in.exr",
            image + Channels{{"depth.Z", extract_plane(scene, [&](const Pixel& p) {
                                return p.depth == kEmpty ? empty : inverse ? 1 / p.depth : p.depth;
                              })}});
        fixture.run("in.exr" + kFullShutter);
        CHECK(compute_max_difference(expected, fixture.read_channel("out.exr", "R")) < 1e-4);
      }
    }
  }
}

TEST_CASE("vectors and depth multiplied by alpha blur as plain ones do") {
  const RenderFixture fixture;
  const auto disc = [](bool premultiplied) -> Scene {
    return [=](int x, int y) {
      const float alpha = std::clamp((24 - length(to_vec2(x - 64, y - 64))) / 10, 0.0F, 1.0F);
      const float factor = premultiplied ? alpha : 1;
      const Vec2 velocity = Vec2{24, 8} * factor;
      return alpha == 0 ? Pixel()
                        : Pixel{{alpha, alpha, alpha, alpha}, velocity * -1, velocity, 5 * factor};
    };
  };
  fixture.save_cycles("plain.exr", make_cycles_channels(disc(false)));
  fixture.save_cycles("faded.exr", make_cycles_channels(disc(true)));
  CHECK_FALSE(fixture.run("plain.exr" + kFullShutter).err.contains("by alpha"));
  const Plane expected = fixture.read_channel("out.exr", kRed);
  const std::string messages = fixture.run("faded.exr" + kFullShutter).err;
  CHECK(messages.contains("vectors are multiplied by alpha"));
  CHECK(messages.contains("depth is multiplied by alpha"));
  CHECK(compute_max_difference(expected, fixture.read_channel("out.exr", kRed)) < 1e-3);
  fixture.run("faded.exr --premultiplied no" + kFullShutter);
  CHECK(compute_max_difference(expected, fixture.read_channel("out.exr", kRed)) > 0.02);
}

TEST_CASE("a turning wheel stays within its radius") {
  const RenderFixture fixture;
  constexpr float kTurn = std::numbers::pi_v<float> / 4;
  fixture.save_cycles("in.exr", make_cycles_channels([](int x, int y) {
                        const Vec2 p = to_vec2(x - 64, y - 64);
                        if (length(p) > 40) return Pixel();
                        const auto rotate = [&](float angle) {
                          return Vec2{p.x * std::cos(angle) - p.y * std::sin(angle),
                                      p.x * std::sin(angle) + p.y * std::cos(angle)} -
                                 p;
                        };
                        const float gray = std::sin(6 * std::atan2(p.y, p.x)) > 0 ? 1 : 0.1F;
                        return Pixel{{gray, gray, gray, 1}, rotate(-kTurn), rotate(kTurn), 5};
                      }));
  fixture.run("in.exr" + kFullShutter);
  const Plane alpha = fixture.read_channel("out.exr", kAlpha);
  CHECK(compute_sum(make_plane(kFrame, [&](int x, int y) {
          return length(to_vec2(x - 64, y - 64)) > 41.5F ? alpha.get(x, y) : 0;
        })) < 0.01);
  CHECK(compute_max_difference(fixture.read_channel("in.exr", kRed),
                               fixture.read_channel("out.exr", kRed)) > 0.3);
}

TEST_CASE("with all vectors zero the output is the input, and a note says so") {
  const RenderFixture fixture;
  fixture.save_cycles("in.exr", make_cycles_channels(make_square_scene(checkerboard, {})));
  CHECK(fixture.run("in.exr" + kFullShutter).err.contains("vectors are all zero"));
  CHECK(fixture.has_same_pixels("in.exr", "out.exr"));
}

TEST_CASE("IDs, Cryptomatte, attributes and mixed types are all preserved") {
  const RenderFixture fixture;
  Channels channels = make_cycles_channels(make_square_scene(checkerboard, {16, 0}));
  const Plane red = channels.at(kRed);
  channels[kRed] =
      make_plane(kFrame, [&](int x, int y) { return 100 * red.get(x, y); }, SampleType::Half);
  channels["ViewLayer.Tag.R"] = make_plane(
      kFrame, [](int x, int y) { return 3e9F + static_cast<float>(256 * x * y); },
      SampleType::Uint);
  unsigned seed = 0;
  for (const char* name :
       {"CryptoObject00.r", "CryptoObject00.g", "CryptoObject00.b", "CryptoObject00.a", "Normal.X",
        "Position.R", "UV.U", "UV.A", "IndexOB.X", "Denoising Normal.R", "objectId.R"}) {
    channels[std::string("ViewLayer.") + name] = make_random_plane(kFrame, ++seed);
  }
  exr::Part part = make_marked_part(channels, "BlenderMultiChannel");
  part.header.insert("cryptomatte/1a2b3c4/manifest",
                     Imf::StringAttribute(R"({"cube":"3f800000"})"));
  part.header.pixelAspectRatio() = 2;
  fixture.save("in.exr", {part});
  fixture.run("in.exr" + kFullShutter);
  const Channels result = fixture.read("out.exr");
  CHECK(result.size() == channels.size());
  for (const auto& [name, plane] : channels) {
    INFO(name);
    CHECK(result.at(name).type() == plane.type());
    if (!name.contains("Combined")) CHECK(is_identical(result.at(name), plane));
  }
  CHECK(result.at(kRed).get(64, 64) > 90);
  CHECK_FALSE(is_identical(result.at(kRed), channels.at(kRed)));
  CHECK(fixture.read_attribute("out.exr", "cryptomatte/1a2b3c4/manifest") ==
        R"({"cube":"3f800000"})");
  CHECK(fixture.read_header("out.exr").pixelAspectRatio() == 2);
}

TEST_CASE(
    "DWA ringing in a vector leaves the static side sharp, and the vectors are stored losslessly") {
  const RenderFixture fixture;
  // The step lies inside one of DWA's blocks, and runs along the motion.
  exr::Part part =
      make_marked_part(make_cycles_channels([](int x, int y) {
                         return make_surface_pixel(checkerboard(x, y).rgba[0],
                                                   {0, x < 61 ? 0.0F : 24.0F}, x < 61 ? 5 : 10);
                       }),
                       "BlenderMultiChannel");
  part.header.compression() = Imf::DWAA_COMPRESSION;
  fixture.save("in.exr", {part});
  CHECK(fixture.run("in.exr" + kFullShutter).err.contains("written as ZIP"));
  CHECK(fixture.read_header("out.exr").compression() == Imf::ZIP_COMPRESSION);
  CHECK(is_identical(fixture.read_channel("in.exr", "ViewLayer.Vector.Y"),
                     fixture.read_channel("out.exr", "ViewLayer.Vector.Y")));
  CHECK(compute_max_difference(reframed(fixture.read_channel("in.exr", kRed), {0, 0, 61, 128}),
                               fixture.read_channel("out.exr", kRed)) < 1e-3);
  CHECK(compute_max_difference(fixture.read_channel("in.exr", kRed),
                               fixture.read_channel("out.exr", kRed)) > 0.1);
}

TEST_CASE("a cropped render gives the full frame's result in a grown window") {
  const RenderFixture fixture;
  const Scene scene = [](int x, int y) {
    return Window{40, 30, 56, 46}.contains(x, y) ? make_surface_pixel(1, {32, 12}, 5) : Pixel();
  };
  const Window crop{40, 30, 90, 70};
  fixture.save_cycles("full.exr", make_cycles_channels(scene));
  fixture.save_cycles("crop.exr", make_cycles_channels(scene, crop));
  for (const std::string& method : kMethods) {
    fixture.run("full.exr" + kFullShutter + method);
    const Plane expected = fixture.read_channel("out.exr", kAlpha);
    fixture.run("crop.exr" + kFullShutter + method);
    const Plane alpha = fixture.read_channel("out.exr", kAlpha);
    CHECK(alpha.window() == bounding(crop, compute_extent(expected, 0)));
    CHECK(alpha.window().x0 <= 25);
    CHECK(is_identical(reframed(alpha, kFrame), expected));
    CHECK(fixture.read_channel("out.exr", "ViewLayer.Depth.Z").get(30, 30) == kEmpty);
    CHECK(fixture.read_channel("out.exr", "ViewLayer.Vector.X").get(30, 30) == 0);
  }
}

TEST_CASE("a bad pixel stays one pixel, and is counted") {
  const RenderFixture fixture;
  Channels channels = make_cycles_channels([](int x, int y) {
    return make_surface_pixel(texture(static_cast<float>(x), static_cast<float>(y)), {9, 3}, 5);
  });
  fixture.save_cycles("good.exr", channels);
  const float nan = std::nanf("");
  channels[kRed].set(20, 20, nan);
  channels[kRed].set(40, 20, kInfinity);
  channels["ViewLayer.Depth.Z"].set(60, 20, nan);
  channels["ViewLayer.Vector.X"].set(20, 60, nan);
  channels["ViewLayer.Vector.Y"].set(40, 60, -kInfinity);
  channels["ViewLayer.Vector.Z"].set(60, 60, 1e6F);
  fixture.save_cycles("bad.exr", channels);
  for (const std::string& method : kMethods) {
    INFO(method);
    fixture.run("good.exr" + kFullShutter + method);
    const Plane expected = fixture.read_channel("out.exr", kRed);
    const std::string messages = fixture.run("bad.exr" + kFullShutter + method).err;
    CHECK(messages.contains("There are 4. [bad-motion]"));
    CHECK(messages.contains("There are 2. [bad-color]"));
    Plane red = fixture.read_channel("out.exr", kRed);
    for (const int x : {20, 40}) red.set(x, 20, expected.get(x, 20));
    CHECK(compute_max_difference(expected, red) < 0.2);
    CHECK(compute_max_difference(reframed(expected, {0, 32, 128, 128}), red) < 1e-5);
  }
}

TEST_CASE("a truncated frame is named in the error, and has no output") {
  const RenderFixture fixture;
  fixture.save_shot("in", [](int frame) {
    return make_marked_part(make_cycles_channels(make_crossing_scene(frame)),
                            "BlenderMultiChannel");
  });
  std::filesystem::resize_file(fixture / "in.0002.exr",
                               std::filesystem::file_size(fixture / "in.0002.exr") / 2);
  fixture.expect_error("in.####.exr -o out/blur.####.exr --keep-going --neighbors available",
                       "in.0002.exr");
  CHECK(std::distance(std::filesystem::directory_iterator(fixture / "out"), {}) == 2);
  CHECK_FALSE(std::filesystem::exists(fixture / "out/blur.0002.exr"));
}

}  // namespace
}  // namespace moblur::test
