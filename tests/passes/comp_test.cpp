// Renders as a compositor gets them: many passes, in one file or in one sequence each.

#include <OpenEXR/ImfStringAttribute.h>

#include <cmath>

#include "io/raster/raster_image.h"
#include "passes/pass_names.h"
#include "support/approx.h"
#include "support/render_fixture.h"

namespace moblur::test {
namespace {

namespace fs = std::filesystem;

using PixelFunction = std::function<float(int x, int y)>;

float sample_noise(int x, int y, int seed) {
  return texture(static_cast<float>(x), static_cast<float>(y), seed);
}

Channels make_rgb_channels(const std::string& layer, const PixelFunction& pixel_function) {
  const Plane plane = make_plane(kFrame, pixel_function);
  const std::string prefix = layer.empty() ? "" : layer + ".";
  return {{prefix + "R", plane}, {prefix + "G", plane}, {prefix + "B", plane}};
}

PixelFunction make_beauty_fraction(int frame, const PixelFunction& fraction) {
  return [fraction, scene = make_crossing_scene(frame)](int x, int y) {
    return scene(x, y).rgba[0] * fraction(x, y);
  };
}

PixelFunction make_id_function(int frame, float box, float wall) {
  return [=, scene = make_crossing_scene(frame)](int x, int y) {
    return scene(x, y).depth < 10 ? box : wall;
  };
}

exr::Part make_data_part(const std::string& name, const Channels& channels) {
  exr::Part part = make_named_part(name, channels);
  part.header.insert("colorInteropID", Imf::StringAttribute("data"));
  return part;
}

TEST_CASE("a render that is too large for the memory is written the same, byte for byte") {
  const RenderFixture fixture;
  for (const Imf::Compression codec : {Imf::ZIP_COMPRESSION, Imf::DWAA_COMPRESSION}) {
    for (const bool in_parts : {false, true}) {
      for (int frame = 1; frame <= 3; ++frame) {
        const Channels sharp = make_cycles_channels(make_crossing_scene(frame));
        const Channels radiance = make_rgb_channels(
            "ViewLayer.Emit",
            make_beauty_fraction(frame, [](int x, int y) { return sample_noise(x, y, 1); }));
        // No streak reaches this one, so its part is copied as it is.
        const Channels still = make_rgb_channels(
            "ViewLayer.Env", [](int x, int y) { return y < 8 ? sample_noise(x, y, 2) : 0; });
        const Channels data =
            make_rgb_channels("ViewLayer.Position", make_id_function(frame, 7, 2));
        std::vector parts{
            make_named_part("all", in_parts ? sharp : sharp + radiance + still + data)};
        if (in_parts) {
          parts.insert(parts.end(),
                       {make_named_part("light", radiance), make_named_part("still", still),
                        make_data_part("data", data)});
        }
        for (std::size_t part = 0; part < parts.size(); ++part)
          parts[part].header.compression() = part == 0 ? Imf::PIZ_COMPRESSION : codec;
        fixture.save(format_frame_name("in", frame), parts);
      }
      fixture.run("in.####.exr -o held.####.exr --renderer blender");
      fixture.run("in.####.exr -o reread.####.exr --renderer blender --memory 1K");
      CHECK_FALSE(is_identical(fixture.read_channel("held.0002.exr", "ViewLayer.Emit.R"),
                               fixture.read_channel("in.0002.exr", "ViewLayer.Emit.R")));
      for (int frame = 1; frame <= 3; ++frame) {
        CHECK((read_file(fixture / format_frame_name("held", frame)) ==
               read_file(fixture / format_frame_name("reread", frame))));
      }
    }
  }
}

TEST_CASE("color and data AOVs are classified by sums, headers and values before names") {
  const RenderFixture fixture;
  const auto make_quarter_noise = [](int seed) -> PixelFunction {
    return [=](int x, int y) { return sample_noise(x, y, seed) / 4; };
  };
  const PixelFunction rest = [&](int x, int y) {
    return 1 - make_quarter_noise(1)(x, y) - make_quarter_noise(2)(x, y);
  };
  const PixelFunction over_one = [](int x, int y) { return 3 * sample_noise(x, y, 3); };
  const PixelFunction is_signed = [](int x, int y) { return sample_noise(x, y, 4) - 0.5F; };
  const std::map<std::string, PixelFunction> radiance{
      {"position", make_beauty_fraction(2, make_quarter_noise(1))},
      {"diffuse_keyPos", make_beauty_fraction(2, make_quarter_noise(2))},
      {"VRayLightSelect_flow", make_beauty_fraction(2, rest)},
      {"C_position_lights", make_beauty_fraction(2, make_quarter_noise(5))},
      {"rim_pos", make_beauty_fraction(2, make_quarter_noise(6))},
      {"specular_raw", over_one}};
  const std::map<std::string, PixelFunction> data{
      {"mse", make_beauty_fraction(2, make_quarter_noise(7))},
      {"albedo_var", make_beauty_fraction(2, make_quarter_noise(8))},
      {"__WNref", make_quarter_noise(9)},
      {"Light pass ID", make_quarter_noise(10)},
      {"WorldP", over_one},
      {"UVs", make_quarter_noise(11)},
      {"obj_pos", over_one},
      {"tint", is_signed},
      {"things", make_id_function(2, 7, 2)},
      {"hashes", make_id_function(2, 3e25F, 0.37F)}};
  Channels channels = make_cycles_channels(make_crossing_scene(2));
  for (const auto* layers : {&radiance, &data}) {
    for (const auto& [name, pixel_function] : *layers)
      channels.merge(make_rgb_channels("ViewLayer." + name, pixel_function));
  }
  exr::Part first = make_marked_part(channels, "BlenderMultiChannel");
  first.header.setName("main");
  const Plane mist = make_plane(kFrame, make_id_function(2, 0.2F, 0.7F));
  fixture.save(
      "in.exr",
      {first, make_data_part("wet", make_rgb_channels("ViewLayer.wetness", make_quarter_noise(12))),
       make_data_part("mist", {{"ViewLayer.Mist.Z", mist}})});
  fixture.run("in.exr -o out.exr");
  const auto is_kept = [&](const std::string& name) {
    return is_identical(fixture.read_channel("in.exr", "ViewLayer." + name),
                        fixture.read_channel("out.exr", "ViewLayer." + name));
  };
  for (const auto& entry : radiance) CHECK_MESSAGE(!is_kept(entry.first + ".R"), entry.first);
  for (const auto& entry : data) CHECK_MESSAGE(is_kept(entry.first + ".R"), entry.first);
  CHECK(is_kept("wetness.R"));
  CHECK(fixture.read_channel("out.exr", "ViewLayer.Mist.Z").get(84, 60) == approx(0.49, 0.04));
}

TEST_CASE("a layer is classified once per shot, even if it is black in some frames") {
  const RenderFixture fixture;
  for (int frame = 1; frame <= 5; ++frame) {
    // Its values resemble data in frame 4, and are zero in frame 1.
    const float fraction = std::array{0.0F, 0.5F, 0.5F, 9.0F, 0.5F}[frame - 1];
    fixture.save_cycles(
        format_frame_name("in", frame),
        make_cycles_channels(make_crossing_scene(frame)) +
            make_rgb_channels("ViewLayer.rim_pos",
                              make_beauty_fraction(frame, [=](int, int) { return fraction; })));
  }
  for (const char* input : {"in.0004.exr", "in.####.exr --frames 4"})
    CHECK(fixture.run(input + std::string(" -o out.exr"))
              .err.contains("Combined, ViewLayer.rim_pos."));
}

TEST_CASE("raw lighting is paired with its filter, unless it is a summand of the beauty") {
  const RenderFixture fixture;
  const PixelFunction color = make_id_function(2, 0.9F, 0.1F);
  const PixelFunction raw = make_beauty_fraction(2, [&](int x, int y) { return 1 / color(x, y); });
  const Channels plain = make_rgba_channels(make_crossing_scene(2));
  Channels motion = make_cycles_channels(make_crossing_scene(2));
  std::erase_if(motion, [](const auto& entry) { return entry.first.contains("Combined"); });
  const auto compute_error = [&](const std::string& a, const std::string& b, const auto& combine) {
    const Channels out = fixture.read("out.exr");
    return compute_max_difference(out.at("R"), make_plane(kFrame, [&](int x, int y) {
                                    return combine(out.at(a + ".R").get(x, y),
                                                   out.at(b + ".R").get(x, y));
                                  }));
  };
  for (const auto& [radiance, filter] :
       std::map<std::string, std::string>{{"Diffuse Direct", "Diffuse Color"},
                                          {"GlossInd", "GlossCol"},
                                          {"VRayRawLighting", "VRayDiffuseFilter"},
                                          {"ReflectionsRaw", "ReflectionsFilter"}}) {
    CAPTURE(radiance);
    fixture.save_cycles("in.exr", plain + motion + make_rgb_channels(radiance, raw) +
                                      make_rgb_channels(filter, color));
    fixture.run("in.exr -o out.exr");
    CHECK(compute_error(radiance, filter, std::multiplies()) < 1e-4);
  }
  fixture.run("in.exr -o out.exr --divided-passes apart");
  CHECK(compute_error("VRayRawLighting", "VRayDiffuseFilter", std::multiplies()) > 0.1);

  fixture.write("in.exr",
                plain + motion + make_rgb_channels("diffuse_color", color) +
                    make_rgb_channels("diffuse_direct",
                                      make_beauty_fraction(
                                          2, [](int x, int y) { return sample_noise(x, y, 1); })) +
                    make_rgb_channels("diffuse_indirect", make_beauty_fraction(2, [](int x, int y) {
                                        return 1 - sample_noise(x, y, 1);
                                      })));
  fixture.run("in.exr -o out.exr --renderer blender");
  CHECK(compute_error("diffuse_direct", "diffuse_indirect", std::plus()) < 1e-4);
}

// One render, as whole.####.exr and as a directory of passes.
class PassFixture : public RenderFixture {
 public:
  PassFixture() {
    for (int frame = 1; frame <= 3; ++frame) {
      const Channels all_channels = make_cycles_channels(make_crossing_scene(frame));
      save_cycles(format_frame_name("whole", frame), all_channels);
      const auto save_pass = [&](const std::string& name, const Channels& channels) {
        save_cycles(format_frame_name("render/" + name, frame), channels);
      };
      save_pass("sh10_Image", make_rgba_channels(make_crossing_scene(frame)));
      save_pass("data/sh10_Depth", {{"V", all_channels.at("ViewLayer.Depth.Z")}});
      Channels vectors;
      for (const std::string leaf : {"X", "Y", "Z", "W"})
        vectors[leaf] = all_channels.at("ViewLayer.Vector." + leaf);
      save_pass("data/sh10_Vector", vectors);
      save_pass("data/sh10_things", make_rgb_channels("", make_id_function(frame, 7, 2)));
      save_pass("key/sh10", make_rgb_channels("", make_beauty_fraction(frame, [](int x, int y) {
                                                return sample_noise(x, y, 1);
                                              })));
      save_pass("fill/sh10", make_rgb_channels("", make_beauty_fraction(frame, [](int x, int y) {
                                                 return 1 - sample_noise(x, y, 1);
                                               })));
      const Plane zero = filled_plane(kFrame, SampleType::Float, 0);
      save_pass("sh10_CryptoObject00",
                {{"r", make_plane(kFrame, make_id_function(frame, 3e25F, 0.37F))},
                 {"g", filled_plane(kFrame, SampleType::Float, 1)},
                 {"b", zero},
                 {"a", zero}});
    }
    run("whole.0002.exr -o expected.exr");
  }

  double compute_beauty_error(const std::string& file) const {
    return compute_max_difference(read_channel(file, "R"), read_channel("expected.exr", kRed));
  }
};

const std::string kPasses =
    " --motion-file render/data/sh10_Vector.####.exr --depth-file render/data/sh10_Depth.####.exr";

TEST_CASE("a directory of passes is blurred as the one file would be, and keeps its names") {
  const PassFixture fixture;
  fixture.write("render/old.0002.exr", make_rgba_channels(checkerboard));
  const ProgramResult result = fixture.run("render -o render/out");
  CHECK(result.err.contains("render/old.0002.exr: excluded (a single image"));
  CHECK(result.err.contains("--cryptomatte blur"));
  CHECK(fixture.compute_beauty_error("render/out/sh10_Image.0002.exr") < 1e-6);
  const Plane key = fixture.read_channel("render/out/key/sh10.0002.exr", "R");
  const Plane fill = fixture.read_channel("render/out/fill/sh10.0002.exr", "R");
  CHECK(compute_max_difference(
            make_plane(kFrame, [&](int x, int y) { return key.get(x, y) + fill.get(x, y); }),
            fixture.read_channel("expected.exr", kRed)) < 1e-5);
  for (const std::string name :
       {"data/sh10_Depth", "data/sh10_Vector", "data/sh10_things", "sh10_CryptoObject00"})
    CHECK(fixture.has_same_pixels(format_frame_name("render/" + name, 2),
                                  format_frame_name("render/out/" + name, 2)));

  fs::remove(fixture / "render/out/fill/sh10.0003.exr");
  const std::string again = fixture.run("render -o render/out --skip-existing").err;
  CHECK(again.contains("Wrote 1 frame"));
  CHECK(again.contains("Skipped 2 frames"));
  const std::string inspected = fixture.run("inspect render").out;
  CHECK(inspected.contains("blurred by an earlier run"));
  CHECK(inspected.contains("longest streak"));

  fixture.run("render -o few/ --keep blurred --cryptomatte blur --frames 2");
  CHECK(fs::exists(fixture / "few/key/sh10.0002.exr"));
  CHECK_FALSE(fs::exists(fixture / "few/data"));
  CHECK(compute_sum(fixture.read_channel("few/sh10_CryptoObject00.0002.exr", "a")) > 10);

  fixture.expect_error("render -o one.####.exr", "-o must be a directory");
  fixture.expect_error("render -o render/", "overwrite the input");
  fs::remove(fixture / "render/key/sh10.0003.exr");
  fixture.expect_error("render -o lacking/ --frames 3", "key/sh10.0003.exr: it is missing");
}

TEST_CASE("several inputs are one render, and IDs are not mistaken for a beauty") {
  const PassFixture fixture;
  fixture.run("render/key/sh10.####.exr render/data render/sh10_Image.####.exr -o out/");
  CHECK(fixture.compute_beauty_error("out/sh10_Image.0002.exr") < 1e-6);
  CHECK(fs::exists(fixture / "out/sh10.0003.exr"));
  CHECK(fs::exists(fixture / "out/data/sh10_Depth.0003.exr"));
  fixture.run(
      "render/key/sh10.0002.exr render/fill/sh10.0002.exr render/sh10_Image.0002.exr -o two/" +
      kPasses);
  CHECK(fs::exists(fixture / "two/fill/sh10.0002.exr"));
  CHECK_FALSE(fs::exists(fixture / "two/fill/sh10.0003.exr"));

  fixture.expect_error("render/sh10_CryptoObject00.0002.exr -o o.exr" + kPasses, "Cryptomatte");
  fs::copy(fixture / "render/data/sh10_things.0002.exr", fixture / "id.exr");
  fixture.expect_error("id.exr -o o.exr" + kPasses, "contains IDs");
  fixture.write("renamed.exr", make_rgb_channels("", make_id_function(2, 3e25F, 0.37F)));
  fixture.expect_error("renamed.exr -o o.exr" + kPasses, "contains IDs");
}

TEST_CASE("a beauty in another format is blurred in linear light, and keeps its format") {
  const PassFixture fixture;
  for (const std::string extension : {".png", ".tif", ".dpx"}) {
    CAPTURE(extension);
    for (int frame = 1; frame <= 3; ++frame) {
      const Plane gray = fixture.read_channel(format_frame_name("whole", frame), kRed);
      write_raster(fixture / ("beauty.000" + std::to_string(frame) + extension),
                   raster::from_linear(std::vector(3, gray), {.description = {.bits = 16}}));
    }
    const std::string flags = kPasses + " --transfer srgb";
    fixture.run("beauty.0002" + extension + " -o out" + extension + flags);
    raster::RasterImage out = raster::read(fixture / ("out" + extension));
    CHECK(out.description.bits == 16);
    out.description.transfer = {Curve::Srgb};
    CHECK(compute_rms_difference(raster::to_linear(out)[0],
                                 fixture.read_channel("expected.exr", kRed)) < 1e-3);
  }
  fixture.run("beauty.####.png render/data -o directory/");
  CHECK(compute_rms_difference(
            raster::to_linear(raster::read(fixture / "directory/beauty.0002.png"))[0],
            fixture.read_channel("expected.exr", kRed)) < 1e-3);
}

TEST_CASE("depth and vectors may be rendered at half the size") {
  const PassFixture fixture;
  const Window half{0, 0, 64, 64};
  for (int frame = 1; frame <= 3; ++frame) {
    Channels channels = make_cycles_channels(
        [scene = make_crossing_scene(frame)](int x, int y) {
          Pixel pixel = scene(2 * x + 1, 2 * y + 1);
          return Pixel{{}, pixel.previous * 0.5F, pixel.next * 0.5F, pixel.depth};
        },
        half);
    std::erase_if(channels, [](const auto& entry) { return entry.first.contains("Combined"); });
    fixture.save(format_frame_name("half", frame),
                 {make_marked_part(channels, "BlenderMultiChannel", half)});
  }
  const ProgramResult result = fixture.run(
      "render/sh10_Image.0002.exr -o out.exr --motion-file half.####.exr --depth-file "
      "half.####.exr");
  CHECK_FALSE(result.err.contains("warning"));
  const Plane expected = fixture.read_channel("expected.exr", kRed);
  CHECK(compute_rms_difference(fixture.read_channel("out.exr", "R"), expected) <
        0.1 * compute_rms_difference(fixture.read_channel("whole.0002.exr", kRed), expected));
}

TEST_CASE("the neighbors of a subframe are one whole frame away") {
  const PassFixture fixture;
  fs::create_directory(fixture / "sub");
  for (int frame = 1; frame <= 3; ++frame)
    fs::copy(fixture / format_frame_name("whole", frame),
             fixture / ("sub/s.100" + std::to_string(frame) + ".25.exr"));
  for (int frame = 1; frame <= 4; ++frame)
    fixture.save_cycles("sub/s.100" + std::to_string(frame) + ".00.exr",
                        make_cycles_channels(checkerboard));
  fixture.run("sub/s.1002.25.exr -o one.exr");
  CHECK(fixture.read_attribute("one.exr", "moblur:neighbors") == "1001,1003");
  fixture.run("sub/s.####.##.exr -o all/b.####.##.exr --frames 1002-1004 --chunk-of 1001-1004");
  fixture.run("sub -o directory");
  for (const char* name : {"one.exr", "all/b.1002.25.exr", "directory/s.1002.25.exr"})
    CHECK(fixture.has_same_pixels(name, "expected.exr"));
  CHECK(fs::exists(fixture / "all/b.1004.00.exr"));
  fixture.expect_error("sub/s.####.##.exr -o b.####.exr", "lacks a subframe token");
}

TEST_CASE("a sequence's pass and view layer come from the distinct fields of its path") {
  const auto describe_names = [](const std::vector<std::string>& files) {
    std::vector<passes::PassPath> paths;
    for (const fs::path file : files) paths.push_back({file.parent_path(), file.filename()});
    std::string text;
    for (const auto& [view_layer, pass] : passes::derive_pass_names(paths))
      text += view_layer + ":" + pass + " ";
    return text;
  };
  CHECK(describe_names({"a_v2.", "a_N_v2.", "a_motion_v2."}) == ": :N :motion ");
  CHECK(describe_names({"beauty/a.", "depth/a_depth.", "mv/a."}) == ":beauty :depth :mv ");
  CHECK(describe_names({"FG/Image", "FG/Vector", "BG/Image", "BG/Mist"}) ==
        "FG:Image FG:Vector BG:Image BG:Mist ");
  CHECK(describe_names({"beauty_L1", "vector_L1", "beauty_L2", "vector_L2"}) ==
        "L1:beauty L1:vector L2:beauty L2:vector ");
  CHECK(describe_names({"Image", "Noisy Image", "key_beauty", "Combined_rim", "Vector"}) ==
        ":Image :Noisy_Image :key_beauty :Combined_rim :Vector ");
}

TEST_CASE("the suggested options for a composite leave the view layers unchanged") {
  const RenderFixture fixture;
  const Channels back = make_cycles_channels(checkerboard, kFrame, "BG");
  const Channels alpha{{"Composite.Combined.A", back.at("BG.Combined.A")}};
  fixture.save_cycles("in.exr",
                      make_cycles_channels(make_crossing_scene(2), kFrame, "FG") + back + alpha +
                          make_rgb_channels("Composite.Combined",
                                            make_beauty_fraction(2, make_id_function(2, 1, 1))));
  CHECK(fixture.run("in.exr -o out.exr")
            .err.contains("--beauty 'Composite.Combined' and --motion 'BG.Vector' or 'FG.Vector'"));
  const Plane blurred = fixture.read_channel("out.exr", "FG.Combined.R");
  fixture.run("in.exr -o out.exr --beauty Composite.Combined --motion FG.Vector");
  CHECK(compute_max_difference(fixture.read_channel("out.exr", "Composite.Combined.R"), blurred) <
        1e-5);
  CHECK(is_identical(fixture.read_channel("out.exr", "BG.Combined.R"), back.at("BG.Combined.R")));
}

}  // namespace
}  // namespace moblur::test
