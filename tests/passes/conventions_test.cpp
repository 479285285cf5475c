// One real shot, stored in every convention and file layout, gives one image.

#include <OpenEXR/ImfStandardAttributes.h>
#include <OpenEXR/ImfTileDescriptionAttribute.h>
#include <fmt/format.h>

#include <cmath>

#include "io/exr/compression.h"
#include "support/approx.h"
#include "support/render_fixture.h"

namespace moblur::test {
namespace {

// The Cycles render of testdata, in the filter's own convention.
struct RealFrame {
  Channels stored;
  Window window;

  explicit RealFrame(int frame) {
    const exr::Reader reader(MOBLUR_SOURCE_DIR "/testdata/cross/" +
                             format_frame_name("sharp", frame));
    for (auto& [name, plane] : reader.read_all(0)) stored[name.substr(name.find('.') + 1)] = plane;
    window = stored.at("Depth.Z").window();
  }

  Plane transform_channel(const char* name, float scale, float offset = 0,
                          SampleType type = SampleType::Float) const {
    const Plane& plane = stored.at(name);
    return make_plane(window, [&](int x, int y) { return plane.get(x, y) * scale + offset; }, type);
  }
  Plane next_x(float scale, float offset = 0) const {
    return transform_channel("Vector.Z", -scale, offset);
  }
  Plane next_y(float scale, float offset = 0) const {
    return transform_channel("Vector.W", scale, offset);
  }
  Plane previous_x(float scale, float offset = 0) const {
    return transform_channel("Vector.X", scale, offset);
  }
  Plane previous_y(float scale, float offset = 0) const {
    return transform_channel("Vector.Y", -scale, offset);
  }
  Plane depth(float scale = 1, float offset = 0) const {
    return transform_channel("Depth.Z", scale, offset);
  }
  Plane inverse_depth() const {
    const Plane& z = stored.at("Depth.Z");
    return make_plane(window, [&](int x, int y) { return 1 / z.get(x, y); });
  }
  Channels get_colors(const std::string& prefix = "") const {
    Channels channels;
    for (const char* leaf : {"R", "G", "B", "A"})
      channels[prefix + leaf] = stored.at(std::string("Combined.") + leaf);
    return channels;
  }
  Channels get_cycles_vectors(const std::string& prefix, const std::string& leaves = "XYZW") const {
    Channels channels;
    for (int i = 0; i < 4; ++i)
      channels[prefix + leaves[i]] = stored.at(std::string("Vector.") + "XYZW"[i]);
    return channels;
  }
  float width() const { return static_cast<float>(window.width()); }
  float height() const { return static_cast<float>(window.height()); }
  exr::Part part(const Channels& channels, const std::string& marker = "") const {
    exr::Part result = make_marked_part(channels, marker, window);
    result.header.compression() = Imf::NO_COMPRESSION;
    return result;
  }
};

const RealFrame& get_real_frame(int frame) {
  static const std::array frames{RealFrame(1), RealFrame(2), RealFrame(3)};
  return frames.at(frame - 1);
}

const Plane& get_expected_red() {
  static const Plane red = [] {
    const RenderFixture fixture;
    fixture.run("$renders/sharp.0002.exr -o out.exr");
    return fixture.read_channel("out.exr", kRed);
  }();
  return red;
}

// The blur itself changes the image by some hundred times this.
void check_image(const Plane& red) {
  CHECK(compute_rms_difference(get_expected_red(), red) < 3e-4);
}

struct Convention {
  const char* renderer;
  const char* marker;
  Channels (*passes)(const RealFrame&);
  const char* flags;  // the expected measured encoding
  const char* beauty = "";
};

const Convention kConventions[] = {
    {"blender", "",
     [](const RealFrame& f) {
       return f.get_cycles_vectors("Vector.", "RGBA") + Channels{{"Depth.V", f.depth()}};
     },
     "pixels --motion-scale 1 --motion-flip y --motion-offset 0 --motion-direction backward",
     "Image."},
    {"arnold", "arnold/version",
     [](const RealFrame& f) {
       return Channels{
           {"motionvector.X", f.next_x(0.5)}, {"motionvector.Y", f.next_y(-0.5)}, {"Z", f.depth()}};
     },
     "pixels --motion-scale 2 --motion-flip y"},
    {"vray", "vrayInfo/camera",
     [](const RealFrame& f) {
       return Channels{{"VRayVelocity.X", f.next_x(0.01F, 0.5)},
                       {"VRayVelocity.Y", f.next_y(0.01F, 0.5)},
                       {"VRayVelocity.Z", f.next_x(0, 0.5)},
                       {"VRayZDepth.R", f.depth(-0.02F, 1)}};
     },
     "pixels --motion-scale 100 --motion-flip none --motion-offset 0.5"},
    {"redshift", "rs/version",
     [](const RealFrame& f) {
       return Channels{{"MotionVectors.R", f.next_x(-1)},
                       {"MotionVectors.G", f.next_y(-1)},
                       {"Z", f.inverse_depth()}};
     },
     "--motion-scale 1 --motion-flip xy"},
    {"nuke", "",
     [](const RealFrame& f) {
       return Channels{{"forward.X", f.next_x(1)},
                       {"forward.Y", f.next_y(1)},
                       {"backward.X", f.previous_x(-1)},
                       {"backward.Y", f.previous_y(-1)},
                       {"z", f.depth()}};
     },
     "--motion-flip none --motion-offset 0 --motion-direction forward --motion-second-pair aligned",
     "Ci."},
    {"karma", "husk:render_stats",
     [](const RealFrame& f) {
       return Channels{{"MOTIONVECTORS.x", f.next_x(2 / f.width())},
                       {"MOTIONVECTORS.y", f.next_y(-2 / f.height())},
                       {"Pz.Z", f.depth(-1)}};
     },
     "ndc --motion-scale 1 --motion-flip y", "C."},
    {"octane", "",
     [](const RealFrame& f) {
       return Channels{
           {"MV.R", f.next_x(0.25)}, {"MV.G", f.next_y(-0.25)}, {"Z-depth.Y", f.depth()}};
     },
     "pixels --motion-scale 4 --motion-flip y"},
    {"generic", "",  // MoonRay, whose users name the pass
     [](const RealFrame& f) {
       return Channels{{"swoosh.X", f.next_x(2 / f.width())},
                       {"swoosh.Y", f.next_y(2 / f.height())},
                       {"Z", f.depth()}};
     },
     "ndc --motion-scale 1 --motion-flip none"},
    {"unreal", "unreal/frame",
     [](const RealFrame& f) {
       const std::string pass = "FinalImageMovieRenderQueue_";
       return Channels{{pass + "MotionVectors.R", f.previous_x(-0.5F / f.width(), 0.5)},
                       {pass + "MotionVectors.G", f.previous_y(0.5F / f.height(), 0.5)},
                       {pass + "MotionVectors.B", f.next_x(0)},
                       {pass + "MotionVectors.A", f.next_x(0, 1)},
                       {pass + "WorldDepth.R", f.depth(100)}};
     },
     "normalized --motion-scale 2 --motion-flip x --motion-offset 0.5"},
    {"unity", "",
     [](const RealFrame& f) {
       return Channels{{"MotionVectors.R", f.previous_x(-1 / f.width())},
                       {"MotionVectors.G", f.previous_y(1 / f.height())},
                       {"Depth.R", f.inverse_depth()}};
     },
     "normalized --motion-scale 1 --motion-flip x"},
    {"nuke", "nuke/version",
     [](const RealFrame& f) {
       return Channels{{"forward.u", f.next_x(1)},
                       {"forward.v", f.next_y(-1)},
                       {"backward.u", f.previous_x(1)},
                       {"backward.v", f.previous_y(-1)},
                       {"depth.Z", f.inverse_depth()}};
     },
     "--motion-flip y --motion-offset 0 --motion-direction forward --motion-second-pair opposed"},
    {"generic", "",  // RSMB's
     [](const RealFrame& f) {
       return Channels{{"vectors.R", f.next_x(1.0F / 64, 0.5)},
                       {"vectors.G", f.next_y(-1.0F / 64, 0.5)},
                       {"vectors.B", f.next_x(0)},
                       {"vectors.A", f.next_x(0, 1)},
                       {"Z", f.depth()}};
     },
     "--motion-scale 64 --motion-flip y --motion-offset 0.5 --motion-direction forward "
     "--motion-second-pair validity"},
    {"generic", "",
     [](const RealFrame& f) {
       return Channels{
           {"velocity.X", f.next_x(-0.25, 3)}, {"velocity.Y", f.next_y(2, 3)}, {"Z", f.depth()}};
     },
     "--motion-scale 4,0.5 --motion-flip x --motion-offset 3"},
};

TEST_CASE("every convention is measured without flags, and the reported flags reproduce it") {
  CHECK(compute_rms_difference(get_expected_red(), get_real_frame(2).stored.at("Combined.R")) >
        0.02);
  for (const Convention& convention : kConventions) {
    INFO(convention.renderer, ": ", convention.flags);
    const RenderFixture fixture;
    fixture.save_shot("in", [&](int frame) {
      return get_real_frame(frame).part(get_real_frame(frame).get_colors(convention.beauty) +
                                            convention.passes(get_real_frame(frame)),
                                        convention.marker);
    });
    const std::string messages = fixture.run("in.0002.exr -o out.exr").err;
    INFO(messages);
    CHECK(messages.contains("measured the vectors"));
    CHECK(messages.contains(convention.flags));
    check_image(fixture.read_channel("out.exr", convention.beauty + std::string("R")));
    const std::string flags = fixture.read_attribute("out.exr", "moblur:encoding");
    CHECK_FALSE(fixture.run("in.0002.exr -o pinned.exr " + flags).err.contains("measured"));
    CHECK(fixture.has_same_pixels("out.exr", "pinned.exr"));
    CHECK(fixture.run("inspect in.0002.exr " + flags)
              .out.contains(std::string("preset   ") + convention.renderer));
  }
}

TEST_CASE("every chunk of a measured sequence gets the same pixels") {
  const RenderFixture fixture;
  fixture.save_shot("in", [](int frame) {
    return get_real_frame(frame).part(get_real_frame(frame).get_colors() +
                                      kConventions[1].passes(get_real_frame(frame)));
  });
  fixture.run("in.####.exr -o all.####.exr");
  for (const int frame : {1, 3}) {
    fixture.run("in.####.exr -o one.exr --threads 1 --frames " + std::to_string(frame));
    CHECK(fixture.has_same_pixels("one.exr", format_frame_name("all", frame)));
  }
}

TEST_CASE("if constant vectors point left, an axis without motion is reversed too") {
  const RenderFixture fixture;
  fixture.save_shot("in", [](int frame) {
    const Scene scene = make_crossing_scene(frame);
    const Channels passes{
        {"Z", extract_plane(scene, &Pixel::depth)},
        {"motion.u", extract_plane(scene, [](const Pixel& one) { return one.previous.x; })},
        {"motion.v", filled_plane(kFrame, SampleType::Float, 0)}};
    return RenderFixture::make_part(make_rgba_channels(scene) + passes, kFrame);
  });
  fixture.run("in.0002.exr -o out.exr");
  const std::string encoding_flags = fixture.read_attribute("out.exr", "moblur:encoding");
  INFO(encoding_flags);
  // Both are the preset's axes, in which y points up, leading to the frame before.
  CHECK((encoding_flags.contains("flip x --motion-offset 0 --motion-direction forward") ||
         encoding_flags.contains("flip y --motion-offset 0 --motion-direction backward")));
}

TEST_CASE("velocities at an instant are measured on the axis with steady motion") {
  const RenderFixture fixture;
  fixture.save_shot("in", [](int frame) {
    const auto t = static_cast<float>(frame - 2);
    const Scene scene = [&](int x, int y) {
      const Vec2 local = to_vec2(x, y) - Vec2{64 + 15 * t, 60 + 14 * t + 5 * t * t};
      return length(local) < 28
                 ? make_surface_pixel(texture(local.x, local.y), Vec2{15, 14 + 10 * t} * 0.4F, 5)
                 : Pixel();
    };
    return make_marked_part(
        make_rgba_channels(scene) +
            Channels{{"forward.u", extract_plane(scene, [](const Pixel& p) { return p.next.x; })},
                     {"forward.v", extract_plane(scene, [](const Pixel& p) { return -p.next.y; })}},
        "");
  });
  const std::string messages = fixture.run("in.0002.exr -o out.exr").err;
  INFO(messages);
  CHECK(messages.contains(
      "pixels --motion-scale 2.5 --motion-flip y --motion-offset 0 --motion-direction instant"));
}

TEST_CASE("rounding errors on static surfaces do not outweigh one small moving object") {
  const RenderFixture fixture;
  fixture.save_shot("in", [](int frame) {
    const Scene scene = [&](int x, int y) {
      const Vec2 local = to_vec2(x - 60 - 9 * frame, y - 40 - 6 * frame);
      if (length(local) < 8)
        return make_surface_pixel(texture(local.x, local.y, 1), Vec2{9, 6} * 0.25F, 5);
      Pixel wall = make_crossing_scene(20)(x, y);
      wall.previous = wall.next = {2e-5F, 1e-5F};
      return wall;
    };
    Channels channels = make_rgba_channels(scene);
    channels["forward.u"] = extract_plane(scene, [](const Pixel& p) { return p.next.x; });
    channels["forward.v"] = extract_plane(scene, [](const Pixel& p) { return p.next.y; });
    channels["backward.u"] = extract_plane(scene, [](const Pixel& p) { return p.previous.x; });
    channels["backward.v"] = extract_plane(scene, [](const Pixel& p) { return p.previous.y; });
    return make_marked_part(channels, "");
  });
  const std::string messages = fixture.run("in.0002.exr -o out.exr").err;
  INFO(messages);
  CHECK(messages.contains(
      "--motion-scale 4 --motion-flip none --motion-offset 0 --motion-direction forward "
      "--motion-second-pair opposed"));
}

TEST_CASE("a still reports its assumed encoding, and fails if the values contradict it") {
  const RenderFixture fixture;
  const RealFrame& f = get_real_frame(2);
  fixture.save("arnold.exr",
               {f.part(f.get_colors() + kConventions[1].passes(f), "arnold/version")});
  CHECK(fixture.run("arnold.exr -o out.exr")
            .err.contains("the values: --motion-units pixels --motion-scale 1 --motion-flip y"));
  fixture.expect_error("arnold.exr -o out.exr --renderer unity",
                       "expected at most the image diagonal");
  fixture.save("vray.exr", {f.part(f.get_colors() + kConventions[2].passes(f), "vrayInfo/camera")});
  fixture.expect_error("vray.exr -o out.exr", "mapped to 0..1");
  fixture.run("vray.exr -o out.exr --motion-scale 100");
}

TEST_CASE("passes are known by their renderers' names") {
  const RenderFixture fixture;
  const RealFrame& f = get_real_frame(2);
  const auto make_vector_pair = [&](const std::string& layer, const Plane& x, const Plane& y) {
    return f.get_colors() + Channels{{layer + ".X", x}, {layer + ".Y", y}, {"Z", f.depth()}};
  };
  const Channels in_3d{
      {"velocity.X", f.depth()}, {"velocity.Y", f.depth()}, {"velocity.Z", f.depth()}};
  const std::pair<Channels, const char*> files[] = {
      {make_vector_pair("flow", f.next_x(1), f.next_y(1)), "--motion-flip none"},
      {make_vector_pair("motionFore", f.next_x(1), f.next_y(-1)) +
           make_vector_pair("motionBack", f.previous_x(1), f.previous_y(-1)),
       "--motion-second-pair opposed"},
      {make_vector_pair("motionvectors", f.next_x(2 / f.width()), f.next_y(-2 / f.height())) +
           in_3d,
       "--motion-units ndc"}};
  for (const auto& [channels, flags] : files) {
    fixture.save("in.exr",
                 {f.part(channels, channels.contains("velocity.X") ? "husk:render_stats" : "")});
    CHECK(fixture.run("in.exr -o out.exr").err.contains(flags));
    CHECK(compute_rms_difference(get_expected_red(), fixture.read_channel("out.exr", "R")) <
          0.3 * compute_rms_difference(get_expected_red(), f.stored.at("Combined.R")));
  }
}

TEST_CASE("vectors that fit no neighbor stop the run until their length is given") {
  const RenderFixture fixture;
  fixture.save_shot("in", [](int frame) {
    const Plane noise = make_plane(kFrame, [&](int x, int y) {
      return texture(static_cast<float>(x), static_cast<float>(y), frame);
    });
    const Plane speed = filled_plane(kFrame, SampleType::Float, 7);
    return make_marked_part(
        {{"R", noise}, {"G", noise}, {"B", noise}, {"motion.u", speed}, {"motion.v", speed}}, "");
  });
  fixture.expect_error("in.0002.exr -o out.exr", "their encoding is unknown");
  CHECK(fixture.run("in.0002.exr -o out.exr --motion-scale 1").err.contains("may be wrong"));
}

TEST_CASE("an offset is measured even if no pixel is static") {
  const RenderFixture fixture;
  for (const float offset : {0.25F, 3.0F, 128.0F}) {
    fixture.save_shot("in", [&](int frame) {
      const Scene scene = make_approaching_scene(frame);
      const auto stored = [&](float Vec2::* axis) {
        return extract_plane(scene, [&](const Pixel& p) { return offset + p.next.*axis / 8; });
      };
      return make_marked_part(make_rgba_channels(scene) + Channels{{"motion.u", stored(&Vec2::x)},
                                                                   {"motion.v", stored(&Vec2::y)}},
                              "");
    });
    const std::string messages = fixture.run("in.0002.exr -o out.exr").err;
    INFO(messages);
    CHECK(
        messages.contains(fmt::format("--motion-scale 8 --motion-flip none --motion-offset {} "
                                      "--motion-direction forward",
                                      offset)));
  }
}

TEST_CASE("parts, separate files and tiles give the same image") {
  const RenderFixture fixture;
  for (int frame = 1; frame <= 3; ++frame) {
    const RealFrame& f = get_real_frame(frame);
    const Channels depth{{"Z", f.depth()}};
    std::vector<exr::Part> by_pass{
        make_named_part("View Layer.Depth", {{"View Layer.Depth.Z", f.depth()}}, f.window),
        make_named_part("View Layer.Combined", f.get_colors("View Layer.Combined."), f.window),
        make_named_part("View Layer.Vector", f.get_cycles_vectors("View Layer.Vector."), f.window)};
    by_pass[0].header.insert("BlenderMultiChannel", Imf::StringAttribute("5"));
    fixture.save(format_frame_name("passes", frame), by_pass);
    fixture.save(format_frame_name("parts", frame),
                 {make_named_part("rgba", f.get_colors(), f.window),
                  make_named_part("depth", depth, f.window),
                  make_named_part("Vector", f.get_cycles_vectors(""), f.window)});
    fixture.save(format_frame_name("color", frame), {f.part(f.get_colors())});
    fixture.save(format_frame_name("z", frame), {f.part({{"Y", f.depth()}})});
    fixture.save(format_frame_name("mv", frame), {f.part(f.get_cycles_vectors("", "RGBA"))});
    exr::Part tiled =
        f.part(f.get_colors() + depth + f.get_cycles_vectors("Vector."), "cycles.samples");
    tiled.header.setTileDescription({32, 24});
    fixture.save(format_frame_name("tiled", frame), {tiled});
  }
  for (const char* input :
       {"parts.0002.exr", "tiled.0002.exr",
        "color.####.exr --frames 2 --depth-file z.####.exr --motion-file mv.####.exr",
        "color.0002.exr --depth-file z.0002.exr --motion-file mv.0002.exr"}) {
    INFO(input);
    fixture.run(input + std::string(" -o out.exr"));
    check_image(fixture.read_channel("out.exr", "R"));
  }
  CHECK_FALSE(fixture.run("passes.0002.exr -o out.exr --keep blurred").err.contains("measured"));
  CHECK(is_identical(fixture.read_channel("out.exr", "View Layer.Combined.R"), get_expected_red()));
  CHECK(fixture.read_attribute("out.exr", "BlenderMultiChannel") == "5");
}

TEST_CASE("each view and each view layer is blurred by its own vectors") {
  const RenderFixture fixture;
  const Scene sideways = make_square_scene(empty_scene, {24, 0});
  const Scene upward = make_square_scene(empty_scene, {0, 24});
  const auto check = [&](const std::string& first_file, const std::string& first,
                         const std::string& second_file, const std::string& second) {
    CHECK(compute_extent(fixture.read_channel(first_file, first)).width() >= 27);
    CHECK(compute_extent(fixture.read_channel(first_file, first)).height() == 16);
    CHECK(compute_extent(fixture.read_channel(second_file, second)).width() == 16);
    CHECK(compute_extent(fixture.read_channel(second_file, second)).height() >= 27);
  };

  fixture.save_cycles("layers.exr", make_cycles_channels(sideways, kFrame, "Front") +
                                        make_cycles_channels(upward, kFrame, "Back"));
  fixture.run("layers.exr -o out.exr");
  check("out.exr", "Front.Combined.A", "out.exr", "Back.Combined.A");
  fixture.run("layers.exr -o out.exr --beauty Back.Combined");
  CHECK(compute_extent(fixture.read_channel("out.exr", "Front.Combined.A")).width() == 16);

  exr::Part both = make_marked_part(
      make_cycles_channels(sideways) + make_cycles_channels(upward, kFrame, "right.ViewLayer"),
      "BlenderMultiChannel");
  Imf::addMultiView(both.header, {"left", "right"});
  fixture.save("views.exr", {both});
  fixture.run("views.exr -o out.exr");
  check("out.exr", kAlpha, "out.exr", "right." + kAlpha);

  std::vector<exr::Part> parts{make_named_part("right", make_cycles_channels(upward)),
                               make_named_part("left", make_cycles_channels(sideways))};
  for (exr::Part& part : parts) part.header.setView(part.header.name());
  fixture.save("parts.exr", parts);
  fixture.run("parts.exr -o out.exr");
  CHECK(compute_extent(exr::Reader(fixture / "out.exr").read(0, {kAlpha})[0].plane).width() == 16);
  CHECK(compute_extent(exr::Reader(fixture / "out.exr").read(1, {kAlpha})[0].plane).height() == 16);

  fixture.save_cycles("left/eye.l.0001.exr", make_cycles_channels(sideways));
  fixture.save_cycles("right/eye.r.0001.exr", make_cycles_channels(upward));
  fixture.run("%V/eye.%v.####.exr -o out.%V.####.exr");
  check("out.left.0001.exr", kAlpha, "out.right.0001.exr", kAlpha);
  fixture.expect_error("%V/eye.%v.####.exr -o out.####.exr", "Put %V in it");
}

TEST_CASE("every codec is read and kept") {
  const RenderFixture fixture;
  const Channels channels = make_cycles_channels(make_square_scene(empty_scene, {24, 0}));
  for (const std::string& name : exr::list_compression_names()) {
    INFO(name);
    exr::Part part = make_marked_part(channels, "BlenderMultiChannel");
    part.header.compression() = exr::parse_compression(name);
    fixture.save("in.exr", {part});
    fixture.run("in.exr -o out.exr --keep blurred");
    CHECK(fixture.read_header("out.exr").compression() == part.header.compression());
    CHECK(fixture.read_channel("out.exr", kAlpha).get(54, 64) == approx(0.375, 0.03));
    fixture.run("in.exr -o out.exr");
    CHECK(is_identical(fixture.read_channel("in.exr", "ViewLayer.Depth.Z"),
                       fixture.read_channel("out.exr", "ViewLayer.Depth.Z")));
  }
}

}  // namespace
}  // namespace moblur::test
