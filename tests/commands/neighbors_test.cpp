// Uses of the neighbors: disoccluded pixels, the opposite vector, and background and camera motion.

#include <OpenEXR/ImfStandardAttributes.h>

#include <cmath>

#include "moblur/blur.h"
#include "moblur/calibrate.h"
#include "support/render_fixture.h"

namespace moblur::test {
namespace {

Plane make_red_plane(const Scene& scene) {
  return extract_plane(scene, [](const Pixel& p) { return p.rgba[0]; });
}

TEST_CASE("a frame's pixels and its record of neighbors do not depend on how it is run") {
  const RenderFixture fixture;
  for (int frame = 1; frame <= 4; ++frame)
    fixture.save_cycles(format_frame_name("in", frame),
                        make_cycles_channels(make_crossing_scene(frame)));
  fixture.run("in.####.exr -o all.####.exr");
  CHECK(fixture.read_attribute("all.0001.exr", "moblur:neighbors") == "2");
  CHECK(fixture.read_attribute("all.0002.exr", "moblur:neighbors") == "1,3");
  CHECK_FALSE(fixture.run("in.0002.exr -o one.exr --threads 1").err.contains("neighbor"));
  CHECK(fixture.read_attribute("one.exr", "moblur:neighbors") == "1,3");
  CHECK(fixture.has_same_pixels("one.exr", "all.0002.exr"));
  fixture.run("in.0002.exr -o off.exr --neighbors off");
  CHECK(fixture.read_attribute("off.exr", "moblur:neighbors") == "none");
  CHECK_FALSE(fixture.has_same_pixels("off.exr", "one.exr"));
  fixture.run("in.0002.exr -o end.exr --shot-range 2-4 --neighbors require");
  CHECK(fixture.read_attribute("end.exr", "moblur:neighbors") == "3");

  std::filesystem::remove(fixture / "in.0003.exr");
  CHECK(fixture.run("in.0002.exr -o gap.exr --neighbors available").err.contains("missing"));
  fixture.expect_error("in.0002.exr -o gap.exr", "in.0003.exr");
  fixture.expect_error("in.0002.exr -o gap.exr --neighbors require", "in.0003.exr");
  fixture.save_cycles("in.0003.exr", make_cycles_channels(make_crossing_scene(3), kFrame, "Other"));
  CHECK(fixture.run("in.0002.exr -o gap.exr").err.contains("not usable as a neighbor"));
  CHECK(fixture.read_attribute("gap.exr", "moblur:neighbors") == "1");
}

TEST_CASE("--dilate applies before classic, and layered notes that it is ignored") {
  const RenderFixture fixture;
  fixture.save_cycles("in.exr", make_cycles_channels(make_crossing_scene(2)));
  fixture.run("in.exr -o plain.exr --method classic");
  fixture.run("in.exr -o wide.exr --method classic --dilate 3");
  CHECK_FALSE(fixture.has_same_pixels("plain.exr", "wide.exr"));
  fixture.run("in.exr -o again.exr " + fixture.read_attribute("wide.exr", "moblur:settings"));
  CHECK(fixture.has_same_pixels("again.exr", "wide.exr"));
  fixture.run("in.exr -o plain.exr");
  CHECK(fixture.run("in.exr -o wide.exr --dilate 3").err.contains("--dilate is ignored"));
  CHECK(fixture.has_same_pixels("plain.exr", "wide.exr"));
}

TEST_CASE("a neighbor supplies the vector that a file lacks") {
  const RenderFixture fixture;
  const auto make_rotating_scene = [](int frame) -> Scene {
    return [=](int x, int y) {
      const Vec2 p = to_vec2(x - 64, y - 64);
      const auto rotate = [&](int frames) {
        const float angle = 0.5F * static_cast<float>(frames);
        return Vec2{p.x * std::cos(angle) - p.y * std::sin(angle),
                    p.x * std::sin(angle) + p.y * std::cos(angle)};
      };
      const float gray = texture(rotate(-frame).x, rotate(-frame).y);
      return length(p) > 50 ? Pixel()
                            : Pixel{{gray, gray, gray, 1}, rotate(-1) - p, rotate(1) - p, 5};
    };
  };
  fixture.save_shot("both", [&](int frame) {
    // Half floats around 0.5 round these to a quarter of a pixel.
    const auto quantize = [&](float Vec2::* axis) {
      return make_plane(
          kFrame,
          [&](int x, int y) { return 0.5F + make_rotating_scene(frame)(x, y).next.*axis / 512; },
          SampleType::Half);
    };
    return make_marked_part(
        make_cycles_channels(make_rotating_scene(frame)) +
            Channels{{"Coarse.X", quantize(&Vec2::x)}, {"Coarse.Y", quantize(&Vec2::y)}},
        "BlenderMultiChannel");
  });
  fixture.run("both.0002.exr -o both.exr");
  for (const char* options :
       {"--motion Vector.X,Vector.Y --motion-scale 1,-1 --motion-direction backward",
        "--motion Vector.Z,Vector.W --motion-scale -1,1 --motion-direction forward",
        "--motion Coarse --motion-flip none --motion-offset 0.5 --motion-direction forward "
        "--motion-scale 512"}) {
    const std::string command = std::string("both.0002.exr ") + options;
    fixture.run(command + " -o one.exr");
    fixture.run(command + " -o alone.exr --neighbors off");
    const Plane expected = fixture.read_channel("both.exr", kRed);
    CHECK(compute_rms_difference(expected, fixture.read_channel("one.exr", kRed)) <
          0.1 * compute_rms_difference(expected, fixture.read_channel("alone.exr", kRed)));
  }
}

TEST_CASE("the missing vector is found for sparks on curved paths") {
  const RenderFixture fixture;
  fixture.save_shot("in", [](int frame) {
    return make_marked_part(make_cycles_channels([=](int x, int y) {
                              for (int spark = 0; spark < 6; ++spark) {
                                const auto get_position = [&](int time) {
                                  return to_vec2(10 + 15 * spark + 8 * time,
                                                 20 + 6 * spark + 5 * time * time);
                                };
                                if (length(to_vec2(x, y) - get_position(frame)) < 1.2F)
                                  return Pixel{{9, 9, 9, 1},
                                               get_position(frame - 1) - get_position(frame),
                                               get_position(frame + 1) - get_position(frame),
                                               5};
                              }
                              return checkerboard(x, y);
                            }),
                            "BlenderMultiChannel");
  });
  fixture.run("in.0002.exr -o both.exr");
  fixture.run(
      "in.0002.exr -o one.exr --motion Vector.Z,Vector.W --motion-scale -1,1 --motion-direction "
      "forward");
  CHECK(compute_max_difference(fixture.read_channel("both.exr", kRed),
                               fixture.read_channel("one.exr", kRed)) < 0.05);
}

TEST_CASE("the missing vector is found for paths that leave the frame") {
  const RenderFixture fixture;
  fixture.save_shot("in", [](int frame) {
    return make_marked_part(make_cycles_channels(make_approaching_scene(frame)),
                            "BlenderMultiChannel");
  });
  fixture.run("in.0002.exr -o both.exr");
  fixture.run(
      "in.0002.exr -o one.exr --motion Vector.X,Vector.Y --motion-scale 1,-1 --motion-direction "
      "backward");
  CHECK(compute_rms_difference(fixture.read_channel("both.exr", kRed),
                               fixture.read_channel("one.exr", kRed)) < 5e-4);
}

TEST_CASE("an axis that first moves late in a tall shot is measured alike for every chunk") {
  const RenderFixture fixture;
  // A wall slides along x. From frame 5 on, a box in front of it also falls.
  constexpr Window kTall{0, 0, 96, 320};
  fixture.save_shot(
      "in",
      [&](int frame) {
        const Scene scene = [=](int x, int y) {
          const int fallen = 9 * std::max(frame - 5, 0);
          const Vec2 on_box = to_vec2(x - 6 * frame, y - 200 - fallen);
          return std::min(on_box.x, on_box.y) >= 0 && std::max(on_box.x, on_box.y) < 40
                     ? make_surface_pixel(texture(on_box.x, on_box.y, 1),
                                          {6, frame >= 5 ? 9.0F : 0}, 5)
                     : make_surface_pixel(
                           texture(static_cast<float>(x + 7 * frame), static_cast<float>(y)),
                           {-7, 0}, 10);
        };
        const Channels passes{
            {"Z", extract_plane(
                      scene, [](const Pixel& p) { return p.depth; }, kTall)},
            {"motion.u", extract_plane(
                             scene, [](const Pixel& p) { return p.next.x; }, kTall)},
            {"motion.v", extract_plane(scene, [](const Pixel& p) { return p.next.y; }, kTall)}};
        return make_named_part("rgba", make_rgba_channels(scene, kTall) + passes, kTall);
      },
      6);
  fixture.run("in.####.exr -o all.####.exr");
  CHECK(fixture.read_attribute("all.0001.exr", "moblur:encoding").contains("--motion-flip none"));
  for (const int frame : {2, 4, 6}) {
    fixture.run("in.####.exr -o one.####.exr --frames " + std::to_string(frame));
    CHECK(
        fixture.has_same_pixels(format_frame_name("one", frame), format_frame_name("all", frame)));
  }
}

TEST_CASE("a neighbor that does not match the vectors gets a warning") {
  const RenderFixture fixture;
  fixture.save_shot("in", [](int frame) {
    return make_marked_part(make_cycles_channels(frame < 3 ? make_crossing_scene(frame)
                                                           : make_approaching_scene(frame)),
                            "BlenderMultiChannel");
  });
  CHECK(fixture.run("in.0002.exr -o out.exr")
            .err.contains("frame 2: the next frame does not match the vectors"));
}

// A camera that pans and translates to the right, facing a wall. The upper half of the frame is
// background at infinity.
struct CameraRig {
  double pan = 0;    // radians per frame
  double slide = 0;  // units per frame
  static constexpr double kFocalPx = 150;
  static constexpr double kWallZ = 8;
  static constexpr double kNear = 1;
  static constexpr double kFar = 100;

  Imath::M44d camera_to_world(double time) const {
    return Imath::M44d().setEulerAngles(Imath::V3d(0, pan * time, 0)) *
           Imath::M44d().setTranslation(Imath::V3d(slide * time, 0, 0));
  }

  Scene scene(double time) const {
    return [to_world = camera_to_world(time), before = camera_to_world(time - 1).inverse(),
            after = camera_to_world(time + 1).inverse()](int x, int y) {
      Imath::V3d ray;
      to_world.multDirMatrix(Imath::V3d((x + 0.5 - 64) / kFocalPx, (64 - y - 0.5) / kFocalPx, 1),
                             ray);
      if (y < 64) {
        const float gray = texture(static_cast<float>(kFocalPx * ray.x / ray.z),
                                   static_cast<float>(kFocalPx * ray.y / ray.z));
        return make_surface_pixel(gray, {}, kEmpty);
      }
      const Imath::V3d hit = to_world.translation() + ray * (kWallZ / ray.z);
      const auto offset = [&](const Imath::M44d& to_camera) {
        const Imath::V3d camera_point = hit * to_camera;
        return Vec2{static_cast<float>(63.5 + kFocalPx * camera_point.x / camera_point.z - x),
                    static_cast<float>(63.5 - kFocalPx * camera_point.y / camera_point.z - y)};
      };
      const float gray = texture(static_cast<float>(hit.x * 20), static_cast<float>(hit.y * 20), 3);
      return Pixel{
          {gray, gray, gray, 1}, offset(before), offset(after), static_cast<float>(kWallZ / ray.z)};
    };
  }

  // The mean of many instants of a 180 degree shutter.
  Plane render_reference() const {
    constexpr int kInstants = 12;
    std::vector<Scene> scenes;
    for (int i = 0; i < kInstants; ++i) scenes.push_back(scene((i + 0.5) / kInstants / 2 - 0.25));
    return make_plane(kFrame, [&](int x, int y) {
      float total = 0;
      for (const Scene& instant : scenes) total += instant(x, y).rgba[0];
      return total / kInstants;
    });
  }

  // To NDC, or to the screen as Arnold writes it.
  void add_camera(Imf::Header& header, int frame, bool screen) const {
    const Imath::M44d view = camera_to_world(frame - 2).inverse();
    const double f = kFocalPx / (screen ? 64 : 128);
    const double center = screen ? 0 : 0.5;
    const double z = kFar / (kFar - kNear);
    const Imath::M44d lens(f, 0, 0, 0, 0, screen ? f : -f, 0, 0, center, center, z, 1, 0, 0,
                           -z * kNear, 0);
    Imf::addWorldToCamera(header, Imath::M44f(view));
    header.insert(screen ? "worldToScreen" : "worldToNDC",
                  Imf::M44fAttribute(Imath::M44f(view * lens)));
  }
};

TEST_CASE("a pan blurs a background that has no vectors, and a translation leaves it unchanged") {
  const RenderFixture fixture;
  const Window background{0, 0, 128, 56};
  const auto save = [&](const CameraRig& rig) {
    fixture.save_shot("in", [&](int frame) {
      return make_marked_part(make_cycles_channels(rig.scene(frame - 2)), "BlenderMultiChannel");
    });
  };
  const CameraRig panning{.pan = 0.1};
  save(panning);
  const Plane reference = reframed(panning.render_reference(), background);
  const double unblurred = compute_rms_difference(reference, make_red_plane(panning.scene(0)));
  fixture.run("in.0002.exr -o out.exr");
  CHECK(compute_rms_difference(reference, fixture.read_channel("out.exr", kRed)) < 0.1 * unblurred);
  fixture.run("in.####.exr -o all.####.exr");
  CHECK(fixture.has_same_pixels("out.exr", "all.0002.exr"));
  fixture.run("in.0002.exr -o out.exr --method classic");
  CHECK(compute_rms_difference(reference, fixture.read_channel("out.exr", kRed)) <
        0.35 * unblurred);
  CHECK(fixture.run("in.0002.exr -o out.exr --neighbors off").err.contains("stays sharp"));

  // Translation moves the wall, but not the background at infinity.
  save({.slide = 0.6});
  fixture.run("in.0002.exr -o out.exr");
  CHECK(is_identical(reframed(fixture.read_channel("out.exr", kRed), background),
                     reframed(fixture.read_channel("in.0002.exr", kRed), background)));
}

TEST_CASE("the library matches the command, with one vector and a panning background") {
  const RenderFixture fixture;
  const CameraRig rig{.pan = 0.06, .slide = 0.2};
  // A host's interleaved, bottom-up buffers: R, G, B, A, a normalized vector and depth.
  constexpr int kChannels = 7;
  std::map<int, std::vector<float>> buffers;
  const auto view = [&](int frame, int channel) {
    constexpr std::ptrdiff_t kPixelBytes = kChannels * sizeof(float);
    return InputView{&buffers.at(frame)[127 * 128 * kChannels + channel], kFrame, SampleType::Float,
                     kPixelBytes, -128 * kPixelBytes};
  };
  for (int frame = 1; frame <= 3; ++frame) {
    const Scene scene = rig.scene(frame - 2);
    for (int index = 0; index < 128 * 128; ++index) {
      const auto [rgba, previous, next, depth] = scene(index % 128, 127 - index / 128);
      buffers[frame].insert(buffers[frame].end(), {rgba[0], rgba[1], rgba[2], rgba[3], next.x / 128,
                                                   -next.y / 128, depth});
    }
    Channels channels;
    for (const char* name : {"R", "G", "B", "A", "motion.x", "motion.y", "Z"})
      channels.emplace(name, view(frame, static_cast<int>(channels.size())));
    fixture.write(format_frame_name("in", frame), channels);
  }
  CHECK(fixture.run("in.0002.exr -o out.exr").err.contains("the background has no vectors, so"));

  const auto stored = [&](int frame) {
    return StoredFrame{kFrame,
                       {{view(frame, 0), Component::Red},
                        {view(frame, 1), Component::Green},
                        {view(frame, 2), Component::Blue},
                        {view(frame, 3), Component::Coverage}},
                       {view(frame, 4), view(frame, 5)},
                       view(frame, 6)};
  };
  const Calibration calibration =
      calibrate({"host", {1, 2, 3}, [&](int frame) { return std::vector{stored(frame)}; }});
  CHECK(calibration.vectors.basis == Basis::Measured);
  const auto prepared = [&](int frame) {
    return PreparedFrame(decode(stored(frame), calibration.convention));
  };
  const BlurResult result = blur(prepared(2), {prepared(1), prepared(3)}, {});
  CHECK(result.sky == SkyMotion::Found);
  for (int c = 0; c < 4; ++c)
    CHECK(is_identical(result.beauty[c], fixture.read_channel("out.exr", {"RGBA"[c]})));
}

TEST_CASE("a wedge follows highlights by the motion that the camera gives") {
  const RenderFixture fixture;
  const CameraRig rig{.pan = 0.1};
  fixture.save_shot("in", [&](int frame) {
    const Scene scene = rig.scene(frame - 2);
    Channels channels =
        make_rgba_channels(scene) +
        Channels{{"Z", extract_plane(scene, [](const Pixel& p) { return p.depth; })}};
    for (int index = 0; frame == 2 && index < 9; ++index)
      channels["G"].set(60 + index % 3, 90 + index / 3, 100);
    exr::Part part = make_marked_part(channels, "");
    rig.add_camera(part.header, frame, false);
    return part;
  });
  // At mid-exposure the highlight has moved 7 px, so a short shutter leaves nothing at its origin.
  CHECK(fixture.run("wedge in.0002.exr -o w.png --motion camera --angles 20 --shutter-phase 0.5")
            .out.contains("0 of 1"));
}

TEST_CASE("camera matrices and depth in any encoding replace vectors") {
  const RenderFixture fixture;
  const CameraRig rig{.pan = 0.05, .slide = 0.5};
  const Plane reference = rig.render_reference();
  const double unblurred = compute_rms_difference(reference, make_red_plane(rig.scene(0)));
  using Encode = double (*)(double z, double ray_length);
  const std::pair<std::string, Encode> meanings[] = {
      {"", [](double z, double) { return z; }},
      {"",
       [](double z, double) {
         return CameraRig::kFar / (CameraRig::kFar - CameraRig::kNear) * (1 - CameraRig::kNear / z);
       }},
      {"--depth-meaning distance", [](double z, double ray_length) { return z * ray_length; }},
      {"--depth-meaning inverse", [](double z, double) { return 1 / z; }},
      {"--depth-meaning reversed --near 2 --far 22",
       [](double z, double) { return 1 - (z - 2) / 20; }},
      {"--depth-meaning device-reversed",
       [](double z, double) {
         return 1 -
                CameraRig::kFar / (CameraRig::kFar - CameraRig::kNear) * (1 - CameraRig::kNear / z);
       }},
      {"--depth-meaning device --near 2 --far 10",
       [](double z, double) { return 1.25 * (1 - 2 / z); }}};
  std::vector<Channels> frames;
  for (int frame = 1; frame <= 3; ++frame) {
    frames.push_back(make_rgba_channels(rig.scene(frame - 2)) +
                     Channels{{"Z", extract_plane(rig.scene(frame - 2),
                                                  [](const Pixel& p) { return p.depth; })}});
  }
  bool screen = false;
  Plane first;
  for (const auto& meaning : meanings) {
    INFO(meaning.first);
    screen = !screen;
    fixture.save_shot("in", [&](int frame) {
      const Plane& z = frames[frame - 1].at("Z");
      exr::Part part = make_marked_part(
          frames[frame - 1] +
              Channels{{"Z", make_plane(kFrame,
                                        [&](int x, int y) {
                                          const double ray_length =
                                              std::hypot(x - 63.5, y - 63.5, CameraRig::kFocalPx) /
                                              CameraRig::kFocalPx;
                                          return y < 64 ? 0
                                                        : static_cast<float>(meaning.second(
                                                              z.get(x, y), ray_length));
                                        })}},
          "");
      rig.add_camera(part.header, frame, screen);
      return part;
    });
    fixture.run("in.0002.exr -o out.exr --motion camera " + meaning.first);
    const Plane red = fixture.read_channel("out.exr", "R");
    if (!first) first = red;
    CHECK(compute_rms_difference(reference, red) < 0.1 * unblurred);
    CHECK(compute_rms_difference(first, red) < 0.002 * unblurred);
  }
  fixture.expect_error("in.0002.exr -o out.exr", "--motion camera");
  fixture.expect_error("in.0002.exr -o out.exr --motion camera --neighbors off",
                       "needs the frame before or after");
}

}  // namespace
}  // namespace moblur::test
