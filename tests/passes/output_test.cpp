// The pixels and header attributes of outputs.

#include <OpenEXR/ImfPreviewImage.h>
#include <OpenEXR/ImfStandardAttributes.h>

#include "core/image/nonfinite.h"
#include "io/raster/raster_image.h"
#include "support/approx.h"
#include "support/render_fixture.h"

namespace moblur::test {
namespace {

struct ShotFixture : RenderFixture {
  ShotFixture() {
    save_shot("in", [](int frame) { return make_render_part(frame); });
  }

  static exr::Part make_render_part(int frame = 2, const Channels& extra_channels = {}) {
    return make_marked_part(make_cycles_channels(make_crossing_scene(frame)) + extra_channels,
                            "BlenderMultiChannel");
  }
};

void set_text(exr::Part& part, const std::string& name, const std::string& text) {
  part.header.insert(name, Imf::StringAttribute(text));
}

TEST_CASE_FIXTURE(ShotFixture,
                  "a blur writes the format of the output's extension, and rejects unknown ones") {
  run("in.0002.exr -o out.exr");
  for (const std::string name : {"out.png", "out.TIF", "out.dpx"}) {
    run("in.0002.exr -o " + name);
    CHECK(compute_max_difference(raster::to_linear(raster::read(*this / name))[0],
                                 read_channel("out.exr", kRed)) < 1e-3);
  }
  const ProgramResult result = run_unchecked("in.0002.exr -o out.mov");
  CHECK(result.exit_code == 2);
  CHECK_FALSE(exists(*this / "out.mov"));
}

TEST_CASE_FIXTURE(ShotFixture,
                  "color at an alpha of 0.5 is preserved in every raster format that has alpha") {
  const auto make_flat_plane = [](float value) {
    return filled_plane(kFrame, SampleType::Float, value);
  };
  write("soft.exr", {{"R", make_flat_plane(0.1F)},
                     {"G", make_flat_plane(0.1F)},
                     {"B", make_flat_plane(0.1F)},
                     {"A", make_flat_plane(0.5F)}});
  for (const std::string name : {"soft.png", "soft.tif", "soft.dpx"}) {
    run("trail soft.exr -o " + name);
    run("trail " + name + " -o back.exr");
    CHECK(compute_max_difference(read_channel("back.exr", "R"), make_flat_plane(0.1F)) < 1e-3);
    CHECK(compute_max_difference(read_channel("back.exr", "A"), make_flat_plane(0.5F)) < 1e-3);
  }
}

TEST_CASE_FIXTURE(ShotFixture, "attributes that the blur invalidates are dropped or corrected") {
  exr::Part part = make_render_part();
  part.header.setPreviewImage(Imf::PreviewImage(4, 4));
  set_text(part, "oiio:SHA-1", "0123");
  Imf::addExpTime(part.header, 0);
  Imf::addFramesPerSecond(part.header, Imf::Rational(25, 1));
  save("still.exr", {part});
  run("still.exr -o out.exr");
  CHECK_FALSE(read_header("out.exr").hasPreviewImage());
  CHECK_FALSE(read_file(*this / "out.exr").contains("SHA-1"));
  CHECK(Imf::expTime(read_header("out.exr")) == approx(0.02));
}

TEST_CASE_FIXTURE(ShotFixture,
                  "the beauty does not inherit the color space of a data part before it") {
  Channels data = make_cycles_channels(make_crossing_scene(2));
  Channels beauty;
  for (const char* leaf : {"R", "G", "B", "A"})
    beauty.insert(data.extract(std::string("ViewLayer.Combined.") + leaf));
  exr::Part first = make_named_part("data", data);
  set_text(first, "BlenderMultiChannel", "yes");
  set_text(first, "colorInteropID", "data");
  save("parts.exr", {first, make_named_part("beauty", beauty)});
  run("parts.exr -o out.exr --keep blurred");
  CHECK_FALSE(read_file(*this / "out.exr").contains("colorInteropID"));
  CHECK(read_attribute("out.exr", "BlenderMultiChannel") == "yes");
}

TEST_CASE_FIXTURE(ShotFixture, "a closed shutter leaves the record of an earlier blur") {
  run("in.0002.exr -o once.exr");
  run("once.exr -o closed.exr --blur-again --shutter-angle 0");
  expect_error("closed.exr -o twice.exr", "already blurred");
}

Channels make_rgba_layer(const std::string& layer, const std::array<float, 4>& values) {
  Channels channels;
  for (int i = 0; i < 4; ++i)
    channels[layer + "." + "RGBA"[i]] = filled_plane(kFrame, SampleType::Float, values[i]);
  return channels;
}

TEST_CASE_FIXTURE(ShotFixture,
                  "a Cryptomatte's manifest is embedded in an output in another directory") {
  exr::Part part = make_render_part(2, make_rgba_layer("Crypto00", {7, 1, 0, 0}));
  set_text(part, "cryptomatte/abc/name", "Crypto");
  set_text(part, "cryptomatte/abc/manif_file", "names/crypto.json");
  save("still.exr", {part});
  CHECK(run("still.exr -o far/out.exr --quiet").err.contains("[manifest-missing]"));
  write_file(*this / "names/crypto.json", R"({"box":"40e00000"})");
  run("still.exr -o far/out.exr");
  CHECK(read_attribute("far/out.exr", "cryptomatte/abc/manifest") == R"({"box":"40e00000"})");
  CHECK_FALSE(read_file(*this / "far/out.exr").contains("manif_file"));

  write_file(*this / "names/crypto.json", R"({"crate":"40e00000"})");
  CHECK(run("still.exr -o far/out.exr --skip-existing").err.contains("Wrote"));
  expect_error("still.exr -o far/out.exr --overwrite --report names/crypto.json",
               "overwrite the input");
  expect_error("still.exr -o far/out.exr --overwrite --report names/crypto.json --beauty none",
               "none");
  CHECK(read_file(*this / "names/crypto.json") == R"({"crate":"40e00000"})");

  for (const char* other :
       {R"({"budget":"PRIVATE!"})", "PRIVATE {draft}", R"({"pin":"1234"})", "[]"}) {
    write_file(*this / "names/crypto.json", other);
    expect_error("still.exr -o far/other.exr", "not a Cryptomatte manifest");
  }
  CHECK_FALSE(exists(*this / "far/other.exr"));
}

TEST_CASE_FIXTURE(ShotFixture, "a closed shutter changes no stored pixel of an image") {
  const Plane color = make_random_plane(kFrame, 1);
  const Plane alpha = make_plane(kFrame, [](int, int y) { return y < 32 ? 0.0F : 1.0F; });
  write_raster(*this / "sharp.png", {{color, color, color, alpha}, {.alpha = 3}});
  write_raster(*this / "sharp.jpg", {{color, color, color}});
  const auto read_red = [&](const std::string& name) {
    return raster::read(*this / name).channels[0];
  };
  const std::string passes = " --motion-file in.0002.exr --depth-file in.0002.exr";
  for (const std::string extension : {".png", ".jpg"}) {
    const std::string command =
        "sharp" + extension + passes + " --shutter-angle 0 -o out" + extension;
    run(command);
    CHECK(is_identical(read_red("out" + extension), read_red("sharp" + extension)));
    CHECK(run(command + " --skip-existing").err.contains("Skipped"));
  }
  // A blur, too, keeps the color under an alpha of 0.
  run("sharp.png -o out.png" + passes);
  CHECK(compute_max_difference(reframed(read_red("sharp.png"), {0, 0, 128, 16}),
                               read_red("out.png")) == 0);
}

TEST_CASE_FIXTURE(ShotFixture,
                  "a blurred file is rejected in every format, also after a conversion") {
  const std::string passes = " --motion-file in.0002.exr --depth-file in.0002.exr";
  for (const std::string extension : {".png", ".jpg", ".tif", ".dpx", ".tga"}) {
    CAPTURE(extension);
    run("in.0002.exr --neighbors off -o once" + extension);
    expect_error("once" + extension + passes + " -o twice.exr", "--blur-again");
  }
  run("trail once.png -o converted.exr");
  expect_error("converted.exr -o twice.exr" + passes, "--blur-again");
  run("trail in.0002.exr -o sharp.png");
  run("sharp.png -o twice.exr" + passes);
}

TEST_CASE_FIXTURE(ShotFixture, "a blurred file is rejected as a further pass, and as a neighbor") {
  run("in.0003.exr -o key.0002.exr --keep blurred");
  expect_error("in.0002.exr key.0002.exr --beauty ViewLayer.Combined -o out/",
               "key.0002.exr: it is already blurred");
  run("in.0003.exr -o blurred.exr");
  rename(*this / "blurred.exr", *this / "in.0003.exr");
  expect_error("in.0002.exr -o out.exr", "in.0003.exr: it is already blurred");
}

TEST_CASE_FIXTURE(ShotFixture, "finite colors near the largest sample give finite colors") {
  for (const auto& [frame, type] :
       {std::pair(1, SampleType::Float), {2, SampleType::Float}, {2, SampleType::Half}}) {
    Channels channels = make_cycles_channels(make_crossing_scene(frame));
    channels[kRed] = make_plane(
        kFrame,
        [&](int x, int y) { return get_max_sample(type) * ((x + y) % 7 < 5 ? 1.0F : -1.0F); },
        type);
    save_cycles(format_frame_name("in", frame), channels);
    for (const std::string method : {"layered", "classic"}) {
      run("in.0002.exr -o out.exr --method " + method);
      for (const auto& [name, plane] : read("out.exr"))
        CHECK(compute_range(plane, kFrame).is_finite());
    }
  }
}

TEST_CASE_FIXTURE(ShotFixture, "only the layers that the header names are a Cryptomatte's ranks") {
  exr::Part part = make_render_part(2, make_rgba_layer("Crypto00", {7, 1, 0, 0}) +
                                           make_rgba_layer("CryptoN00", {0.6F, -0.8F, 0, 1}));
  set_text(part, "cryptomatte/abc/name", "Crypto");
  save("still.exr", {part});
  run("still.exr -o out.exr --cryptomatte blur");
  for (const char* name : {"CryptoN00.R", "CryptoN00.G"})
    CHECK(is_identical(read_channel("out.exr", name), read_channel("still.exr", name)));
}

TEST_CASE_FIXTURE(ShotFixture, "a Cryptomatte with another ID in every pixel is rejected") {
  Channels ranks = make_rgba_layer("Crypto00", {0, 1, 0, 0});
  ranks["Crypto00.R"] =
      make_plane(kFrame, [](int x, int y) { return static_cast<float>(1 + x + 128 * y); });
  save("still.exr", {make_render_part(2, ranks)});
  expect_error("still.exr -o out.exr --cryptomatte blur --shutter-angle 360", "limit of 4096 IDs");
}

TEST_CASE_FIXTURE(ShotFixture, "DWA is kept where it is lossless for a data layer") {
  exr::Part part =
      make_named_part("more", {{"N.y", make_random_plane(kFrame, 1, SampleType::Half)}});
  exr::Part first = make_render_part();
  first.header.setName("main");
  save("still.exr", {first, part});
  run("still.exr -o out.exr --compression dwaa");
  CHECK(read_header("out.exr", 1).compression() == Imf::DWAA_COMPRESSION);
  CHECK(is_identical(read_channel("out.exr", "N.y"), read_channel("still.exr", "N.y")));
}

TEST_CASE_FIXTURE(ShotFixture, "a mask's shape is in the same channel in every frame") {
  // The shape fills the second frame, where its alpha alone looks like an opaque image's.
  for (int frame = 1; frame <= 3; ++frame) {
    const Plane black = filled_plane(kFrame, SampleType::Float, 0);
    const Plane shape =
        make_plane(kFrame, [&](int x, int /*y*/) { return frame == 2 || x < 64 ? 1.0F : 0.0F; });
    write(format_frame_name("masks/m", frame),
          {{"R", black}, {"G", black}, {"B", black}, {"A", shape}});
  }
  run("in.####.exr --frames 2 -o out.####.exr --mask masks/m.####.exr");
  CHECK(is_identical(read_channel("out.0002.exr", kRed), read_channel("in.0002.exr", kRed)));
  CHECK(
      run("in.####.exr --frames 2 -o out.####.exr --skip-existing --mask masks/../masks/m.####.exr")
          .err.contains("Skipped"));
  expect_error("in.####.exr -o out.####.exr --mask none.####.exr --dry-run", "none.0001.exr");
}

TEST_CASE_FIXTURE(ShotFixture, "an unusable neighbor fails the frame that requires it") {
  save_cycles("in.0003.exr", make_cycles_channels(make_crossing_scene(3), kFrame, "Other"));
  expect_error("in.0002.exr -o out.exr --neighbors require", "other layers");
  CHECK_FALSE(exists(*this / "out.exr"));
  run("in.0002.exr -o out.exr");
  expect_error("in.0002.exr -o out.exr --neighbors require --skip-existing", "other layers");
}

}  // namespace
}  // namespace moblur::test
