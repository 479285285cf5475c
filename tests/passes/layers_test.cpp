#include <OpenEXR/ImfFloatAttribute.h>

#include <cmath>

#include "io/raster/raster_image.h"
#include "support/approx.h"
#include "support/render_fixture.h"

namespace moblur::test {
namespace {

Plane scale_plane(const Plane& plane, const std::function<float(int x, int y)>& factor) {
  return make_plane(plane.window(), [&](int x, int y) { return plane.get(x, y) * factor(x, y); });
}

// The crossing box, with two light groups that sum to the beauty, a matte and a normal.
Channels make_light_group_channels(int frame) {
  Channels channels = make_cycles_channels(make_crossing_scene(frame));
  const auto fraction = [](int x, int y) {
    return texture(static_cast<float>(x), static_cast<float>(y), 9);
  };
  channels["ViewLayer.Combined_key.R"] = scale_plane(channels.at(kRed), fraction);
  channels["ViewLayer.Combined_position.R"] =
      scale_plane(channels.at(kRed), [&](int x, int y) { return 1 - fraction(x, y); });
  channels["ViewLayer.BoxMatte.X"] = extract_plane(
      make_crossing_scene(frame), [](const Pixel& p) { return p.depth < 10 ? 1 : 0; });
  channels["ViewLayer.Normal.X"] = make_random_plane(kFrame, 1);
  return channels;
}

TEST_CASE("light groups still sum to the beauty, and patterns override the guess") {
  const RenderFixture fixture;
  for (int frame = 1; frame <= 3; ++frame)
    fixture.save_cycles(format_frame_name("in", frame), make_light_group_channels(frame));
  const Channels sharp = fixture.read("in.0002.exr");
  const auto is_changed = [&](const char* name) {
    return !is_identical(sharp.at(name), fixture.read_channel("out.exr", name));
  };
  for (const char* method : {"layered", "classic"}) {
    fixture.run(std::string("in.0002.exr -o out.exr --method ") + method);
    const Channels out = fixture.read("out.exr");
    const Plane total = make_plane(kFrame, [&](int x, int y) {
      return out.at("ViewLayer.Combined_key.R").get(x, y) +
             out.at("ViewLayer.Combined_position.R").get(x, y);
    });
    CHECK(compute_max_difference(total, out.at(kRed)) < 1e-5);
    CHECK(is_changed("ViewLayer.Combined_key.R"));
    CHECK(is_changed("ViewLayer.BoxMatte.X"));
    CHECK_FALSE(is_changed("ViewLayer.Normal.X"));
  }
  CHECK(fixture
            .run("in.0002.exr -o out.exr --include normal --exclude *_key --exclude "
                 "Combined --exclude typo")
            .err.contains("'typo' matches no layer"));
  CHECK(is_changed("ViewLayer.Normal.X"));
  CHECK(is_changed("ViewLayer.Combined_position.R"));
  CHECK_FALSE(is_changed("ViewLayer.Combined_key.R"));
  CHECK_FALSE(is_changed(kRed.c_str()));

  fixture.run("in.0002.exr -o all.exr");
  fixture.run("in.0002.exr -o out.exr --keep blurred");
  CHECK(fixture.read("out.exr").size() == 7);
  for (const auto& [name, plane] : fixture.read("out.exr"))
    CHECK(is_identical(plane, fixture.read_channel("all.exr", name)));
}

TEST_CASE("a blurred Cryptomatte holds whole IDs, each with the coverage of its blurred matte") {
  const RenderFixture fixture;
  // More IDs than one pass of the filter takes: the box, and a wall in stripes.
  constexpr int kStripes = 16;
  const auto get_id = [](int frame, int x, int y) {
    return make_crossing_scene(frame)(x, y).depth < 10 ? 1e20F
                                                       : 1 + std::floor(static_cast<float>(y) / 8);
  };
  for (int frame = 1; frame <= 3; ++frame) {
    Channels channels = make_light_group_channels(frame);
    for (const char* leaf : {"00.b", "00.a", "01.r", "01.g", "01.b", "01.a"}) {
      channels[std::string("ViewLayer.CryptoObject") + leaf] =
          filled_plane(kFrame, SampleType::Float, 0);
    }
    channels["ViewLayer.CryptoObject00.r"] =
        make_plane(kFrame, [&](int x, int y) { return get_id(frame, x, y); });
    channels["ViewLayer.CryptoObject00.g"] = filled_plane(kFrame, SampleType::Float, 1);
    channels["ViewLayer.StripeMatte.X"] =
        make_plane(kFrame, [&](int x, int y) { return get_id(frame, x, y) == 14 ? 1 : 0; });
    fixture.save_cycles(format_frame_name("in", frame), channels);
  }
  fixture.run("in.0002.exr -o out.exr --cryptomatte blur");
  const Channels out = fixture.read("out.exr");
  const auto at = [&](int rank, int half, int x, int y) {
    return out
        .at(std::string("ViewLayer.CryptoObject0") + "01"[rank / 2] + "." +
            "rgba"[rank % 2 * 2 + half])
        .get(x, y);
  };
  const auto matte = [&](const std::function<bool(float)>& is_selected) {
    return make_plane(kFrame, [&](int x, int y) {
      float coverage = 0;
      for (int rank = 0; rank < 4; ++rank)
        coverage += is_selected(at(rank, 0, x, y)) ? at(rank, 1, x, y) : 0;
      return coverage;
    });
  };

  CHECK(compute_max_difference(matte([](float id) { return id == 1e20F; }),
                               out.at("ViewLayer.BoxMatte.X")) < 1e-5);
  CHECK(compute_max_difference(matte([](float id) { return id == 14; }),
                               out.at("ViewLayer.StripeMatte.X")) < 1e-5);
  CHECK(compute_sum(matte([](float id) {
          return id != 1e20F && (id != std::round(id) || id < 1 || id > kStripes);
        })) == 0);
  CHECK(compute_sum(make_plane(
            kFrame, [&](int x, int y) { return at(0, 1, x, y) < at(1, 1, x, y) ? 1 : 0; })) == 0);
  CHECK(compute_sum(out.at("ViewLayer.CryptoObject00.a")) > 50);
}

TEST_CASE("a mask holds its region sharp, as a file or as a layer") {
  const RenderFixture fixture;
  const Plane mask = make_plane(kFrame, [](int /*x*/, int y) {
    return y < 60 ? 1 : y < 70 ? 0.2F : 0;
  });
  fixture.save_cycles("in.exr", make_cycles_channels(make_crossing_scene(2)) +
                                    Channels{{"ViewLayer.Hold.X", mask}});
  fixture.write("mask.exr", {{"R", filled_plane(kFrame, SampleType::Float, 0)}, {"A", mask}});
  write_raster(fixture / "mask.png", {{mask, mask, mask}});
  fixture.run("in.exr -o plain.exr");
  const Plane sharp = fixture.read_channel("in.exr", kRed);
  const Plane blurred = fixture.read_channel("plain.exr", kRed);
  const Plane expected = make_plane(kFrame, [&](int x, int y) {
    return std::lerp(blurred.get(x, y), sharp.get(x, y), mask.get(x, y));
  });
  for (const char* name : {"mask.exr", "mask.png", "hold", "ViewLayer.Hold.X"}) {
    fixture.run(std::string("in.exr -o out.exr --mask ") + name);
    CHECK(compute_max_difference(expected, fixture.read_channel("out.exr", kRed)) < 1e-6);
  }
  fixture.expect_error("in.exr -o out.exr --mask nothing", "no layer or channel 'nothing'");

  // Neighbors need no mask of their own, and a new mask makes the output stale.
  for (int frame = 1; frame <= 3; ++frame)
    fixture.save_cycles(format_frame_name("in", frame),
                        make_cycles_channels(make_crossing_scene(frame)));
  for (const float mask_value : {1.0F, 0.0F}) {
    fixture.write(
        "hold.0002.exr",
        {{"Y", filled_plane(kFrame, mask_value == 1 ? SampleType::Half : SampleType::Float,
                            mask_value)}});
    fixture.run(
        "in.####.exr --frames 2 -o out.exr --mask hold.####.exr --neighbors require "
        "--skip-existing");
    CHECK(is_identical(fixture.read_channel("out.exr", kRed), sharp) == (mask_value == 1));
  }
}

TEST_CASE("parts keep their layout, and untouched ones are not compressed again") {
  const RenderFixture fixture;
  const Scene scene = make_square_scene(empty_scene, {24, 0});
  const Window inner{50, 50, 80, 80};
  std::vector<exr::Part> parts{
      make_named_part("rgba", make_rgba_channels(scene, inner)),
      make_named_part(
          "forward",
          {{"u", extract_plane(scene, [](const Pixel& p) { return p.next.x; }, {-8, -8, 100, 100})},
           {"v", filled_plane({-8, -8, 100, 100}, SampleType::Float, 0)}}),
      make_named_part("N",
                      {{"R", make_random_plane(kFrame, 1)}, {"G", make_random_plane(kFrame, 2)}})};
  parts[0].header.compression() = Imf::PIZ_COMPRESSION;
  parts[2].header.compression() = Imf::DWAB_COMPRESSION;
  fixture.save("in.exr", parts);
  CHECK(fixture.run("in.exr -o out.exr --shutter-angle 360").err.contains("has no depth"));
  CHECK(fixture.read_header("out.exr").compression() == Imf::PIZ_COMPRESSION);
  const Window window = fixture.read_channel("out.exr", "A").window();
  CHECK(bounding(window, {44, 50, 84, 80}) == window);
  CHECK(intersection(window, {42, 50, 86, 80}) == window);
  CHECK(compute_sum(fixture.read_channel("out.exr", "A")) == approx(256, 0.01));
  for (const int part : {1, 2}) {
    CHECK(fixture.read_header("out.exr", part).name() == parts[part].header.name());
    CHECK((exr::Reader(fixture / "out.exr").read_chunks(part) ==
           exr::Reader(fixture / "in.exr").read_chunks(part)));
  }
  fixture.run("in.exr -o out.exr --compression pxr24");
  CHECK(fixture.read_header("out.exr", 0).compression() == Imf::PXR24_COMPRESSION);
  CHECK(fixture.read_header("out.exr", 1).compression() == Imf::ZIP_COMPRESSION);
}

TEST_CASE("overscan and a negative origin move the image with them") {
  const RenderFixture fixture;
  const Scene scene = make_crossing_scene(2);
  fixture.save_cycles("in.exr", make_cycles_channels(scene));
  const Window shifted{-70, -50, 58, 78};
  fixture.save("shifted.exr",
               {make_marked_part(make_cycles_channels(
                                     [&](int x, int y) { return scene(x + 70, y + 50); }, shifted),
                                 "BlenderMultiChannel", {-20, -20, 40, 40})});
  fixture.run("in.exr -o out.exr");
  fixture.run("shifted.exr -o out_shifted.exr");
  const Plane red = fixture.read_channel("out_shifted.exr", kRed);
  REQUIRE(red.window() == shifted);
  CHECK(compute_max_difference(
            make_plane(kFrame, [&](int x, int y) { return red.get(x - 70, y - 50); }),
            fixture.read_channel("out.exr", kRed)) < 1e-4);
}

TEST_CASE("emission with zero alpha is preserved") {
  const RenderFixture fixture;
  Channels channels = make_cycles_channels(make_square_scene(empty_scene, {24, 0}));
  channels[kAlpha] = filled_plane(kFrame, SampleType::Float, 0);
  fixture.save_cycles("in.exr", channels);
  for (const char* depth : {"Depth", "none"}) {
    fixture.run(std::string("in.exr -o out.exr --depth ") + depth);
    CHECK(compute_sum(fixture.read_channel("out.exr", kRed)) == approx(256, 0.01));
    CHECK(compute_extent(fixture.read_channel("out.exr", kRed)).width() >= 27);
  }
}

TEST_CASE("the header records the blur, and a second one requires --blur-again") {
  const RenderFixture fixture;
  fixture.save_cycles("in.exr", make_cycles_channels(make_crossing_scene(2)));
  fixture.run(
      "in.exr -o out.exr --shutter-angle 90 --shutter-phase start --shutter-efficiency 0.8 "
      "--max-radius 2 --samples 8");
  CHECK(
      fixture.read_header("out.exr").typedAttribute<Imf::FloatAttribute>("shutterAngle").value() ==
      90);
  const std::string settings = fixture.read_attribute("out.exr", "moblur:settings");
  CHECK(settings ==
        "--method layered --shutter-angle 90 --shutter-phase start --shutter-shape trapezoid "
        "--shutter-efficiency 0.8 --light-motion auto --samples 8 --max-radius 2");
  fixture.run("in.exr -o again.exr " + settings);
  CHECK(fixture.has_same_pixels("out.exr", "again.exr"));
  fixture.expect_error("out.exr -o twice.exr", "already blurred");
  fixture.run("out.exr -o twice.exr --blur-again");
  fixture.run("in.exr -o zero.exr --shutter-angle 0");
  CHECK(fixture.has_same_pixels("in.exr", "zero.exr"));
  fixture.run("zero.exr -o out.exr");
}

TEST_CASE("errors about ambiguous passes list the candidates and the option") {
  const RenderFixture fixture;
  const Plane zero = filled_plane(kFrame, SampleType::Float, 0);
  const Plane fast = filled_plane(kFrame, SampleType::Float, 9);
  const Channels image = make_rgba_channels(checkerboard);
  fixture.write("none.exr", image);
  fixture.expect_error("none.exr -o out.exr", "no motion vectors");
  fixture.expect_error("none.exr -o out.exr --motion camera", "worldToCamera");
  fixture.write("two.exr", image + Channels{{"velocity.X", zero},
                                            {"velocity.Y", zero},
                                            {"motion.u", fast},
                                            {"motion.v", zero}});
  fixture.expect_error("two.exr -o out.exr", "'motion', 'velocity'. Choose one with --motion");
  fixture.expect_error("two.exr -o out.exr --motion flow", "no layer or channel 'flow'");
  CHECK(fixture.run("two.exr -o out.exr --motion VELOCITY").err.contains("vectors are all zero"));
  CHECK_FALSE(fixture.run("two.exr -o out.exr --motion velocity.X,motion.u")
                  .err.contains("vectors are all zero"));
  fixture.write("colors.exr",
                {{"day.R", zero}, {"night.R", zero}, {"motion.u", fast}, {"motion.v", zero}});
  fixture.expect_error("colors.exr -o out.exr", "'day', 'night'. Choose one with --beauty");
  fixture.write("small.exr", {{"R", filled_plane({0, 0, 64, 48}, SampleType::Float, 1)},
                              {"G", filled_plane({0, 0, 64, 48}, SampleType::Float, 1)}});
  fixture.expect_error("none.exr -o out.exr --motion-file small.exr", "Render both at one size");
}

TEST_CASE("passes are found apart from the beauty, and in parts with generic names") {
  const RenderFixture fixture;
  Channels passes = make_cycles_channels(make_square_scene(checkerboard, {24, 0}));
  fixture.save_cycles("plain.exr", passes);
  fixture.run("plain.exr -o expected.exr");
  std::erase_if(passes, [](const auto& entry) { return entry.first.contains("Combined"); });
  const Channels colors = make_rgba_channels(make_square_scene(checkerboard, {24, 0}));
  fixture.save_cycles("apart.exr", colors + passes);
  const Plane depth = passes.extract("ViewLayer.Depth.Z").mapped();
  fixture.save("parts.exr", {make_named_part("subimage00", colors),
                             make_named_part("subimage01", {{"Z", depth}}),
                             make_named_part("subimage02", passes)});
  for (const std::string name : {"apart.exr", "parts.exr"}) {
    CHECK_FALSE(fixture.run(name + " -o out.exr").err.contains("no depth"));
    CHECK(is_identical(fixture.read_channel("out.exr", "R"),
                       fixture.read_channel("expected.exr", kRed)));
  }
}

TEST_CASE("a view layer with no vectors stays sharp, with a warning") {
  const RenderFixture fixture;
  const Plane red = make_random_plane(kFrame, 1);
  fixture.save_cycles("in.exr",
                      make_cycles_channels(make_crossing_scene(2)) +
                          Channels{{"Fog.Combined.R", red}, {"Composite.Combined.R", red}});
  CHECK(fixture.run("in.exr -o out.exr").err.contains("'Fog.Combined' has no vectors"));
  CHECK(is_identical(fixture.read_channel("out.exr", "Fog.Combined.R"), red));
  CHECK_FALSE(is_identical(fixture.read_channel("out.exr", "Composite.Combined.R"), red));
}

}  // namespace
}  // namespace moblur::test
