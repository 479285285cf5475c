// Vectors that the images contradict are not used.

#include <cmath>

#include "support/approx.h"
#include "support/render_fixture.h"

namespace moblur::test {
namespace {

using Trajectory = std::function<Vec2(float time)>;

Trajectory make_linear_trajectory(Vec2 velocity, Vec2 start = {}) {
  return [=](float time) { return start + velocity * time; };
}

// A textured disc before a textured wall.
struct DiscSetup {
  Trajectory wall = make_linear_trajectory({});
  Trajectory disc = make_linear_trajectory({9, 4}, {30, 40});
  int seed = 0;

  Scene at(float time) const {
    return [*this, time](int x, int y) {
      const bool on_disc = length(to_vec2(x, y) - disc(time)) < 20;
      const Trajectory& trajectory = on_disc ? disc : wall;
      const Vec2 local = to_vec2(x, y) - trajectory(time);
      const float gray = texture(local.x, local.y, seed + (on_disc ? 1 : 0));
      return Pixel{{gray, gray, gray, 1},
                   trajectory(time - 1) - trajectory(time),
                   trajectory(time + 1) - trajectory(time),
                   on_disc ? 5.0F : 10.0F};
    };
  }
};

using Change = std::function<void(int frame, Pixel& pixel)>;

struct CorrectionFixture : RenderFixture {
  void save_sequence(const std::string& name, const std::function<Scene(int)>& scene,
                     const Change& change = {}) const {
    save_shot(
        name,
        [&](int frame) {
          const Scene original = scene(frame);
          return make_marked_part(make_cycles_channels([&](int x, int y) {
                                    Pixel pixel = original(x, y);
                                    if (change) change(frame, pixel);
                                    return pixel;
                                  }),
                                  "BlenderMultiChannel");
        },
        4);
  }
  void save_sequence(const std::string& name, const DiscSetup& setup,
                     const Change& change = {}) const {
    save_sequence(name, [&](int frame) { return setup.at(static_cast<float>(frame)); }, change);
  }

  // Checks that `frame` of "bad" blurs like that of "good" with both methods, and that `cause` is
  // logged.
  void check_corrected(int frame, const std::string& cause, const std::string& options = "") const {
    for (const std::string method : {" --method layered ", " --method classic "}) {
      INFO(frame, method, options);
      const std::string reference_messages =
          run(format_frame_name("good", frame) + " -o good.exr -q" + method + options).err;
      const std::string messages =
          run(format_frame_name("bad", frame) + " -o bad.exr -q" + method + options).err;
      INFO(messages);
      CHECK_FALSE(reference_messages.contains("overruled"));
      CHECK(messages.contains(cause));
      CHECK(messages.contains("[vectors-overruled]"));
      const Plane expected = read_channel("good.exr", kRed);
      CHECK(compute_rms_difference(expected, read_channel("bad.exr", kRed)) <
            0.25 * compute_rms_difference(expected,
                                          read_channel(format_frame_name("good", frame), kRed)));
    }
  }
};

const DiscSetup kPan{make_linear_trajectory({5, -2})};
const std::string kForward =
    "--motion Vector.Z,Vector.W --motion-scale -1,1 --motion-direction forward";

TEST_CASE_FIXTURE(CorrectionFixture,
                  "a vector that spans a cut is replaced using the opposite vector") {
  const DiscSetup other{make_linear_trajectory({-4, 3}), make_linear_trajectory({-8, 2}, {100, 70}),
                        5};
  const auto scene = [&](int frame) {
    return (frame < 3 ? kPan : other).at(static_cast<float>(frame));
  };
  save_sequence("good", scene);
  save_sequence("bad", scene, [](int frame, Pixel& pixel) {
    if (frame == 2) pixel.next = pixel.next + Vec2{-40, 15};
    if (frame == 3) pixel.previous = pixel.previous + Vec2{40, -15};
  });
  for (const int frame : {2, 3}) check_corrected(frame, "cut detected");
}

TEST_CASE_FIXTURE(CorrectionFixture,
                  "nothing is blurred along a jump of the camera or of one object") {
  const auto add_jump = [](const Trajectory& trajectory) -> Trajectory {
    return [=](float time) { return trajectory(time) + Vec2{time > 2.5F ? 50.0F : 0.0F, 0}; };
  };
  const DiscSetup slow{make_linear_trajectory({3, 2}), make_linear_trajectory({4, 4}, {20, 50})};
  save_sequence("good", slow);
  save_sequence("bad", DiscSetup{slow.wall, add_jump(slow.disc)});
  for (const std::string& options : {std::string(), kForward})
    check_corrected(2, "objects jump", options);
  save_sequence("bad", DiscSetup{add_jump(slow.wall), add_jump(slow.disc)});
  check_corrected(2, "objects jump");
}

TEST_CASE_FIXTURE(CorrectionFixture,
                  "vectors with a wrong scale are rescaled to the image motion") {
  save_sequence("good", kPan);
  save_sequence("bad", kPan, [](int /*frame*/, Pixel& pixel) {
    pixel = {pixel.rgba, pixel.previous * 2, pixel.next * 2, pixel.depth};
  });
  check_corrected(2, "0.5 times");
  for (const int frame : {2, 4}) check_corrected(frame, "0.5 times", kForward);
}

TEST_CASE_FIXTURE(CorrectionFixture,
                  "a frame whose vectors are missing or stale takes its neighbors'") {
  save_sequence("good", kPan);
  save_sequence("bad", kPan, [](int frame, Pixel& pixel) {
    if (frame % 2 == 0) pixel.previous = pixel.next = {};
  });
  check_corrected(2, "taken from the frame before or after");
  for (const int frame : {2, 4})
    check_corrected(frame, "taken from the frame before or after", kForward);
  save_sequence("bad", kPan, [](int frame, Pixel& pixel) {
    if (frame == 2) pixel = {pixel.rgba, {1, -7}, {-1, 7}, pixel.depth};
  });
  check_corrected(2, "taken from the frame before or after");
}

TEST_CASE_FIXTURE(CorrectionFixture, "a pose that is held on twos stays sharp") {
  for (const float step : {3.0F, 30.0F}) {
    save_sequence("in", DiscSetup{make_linear_trajectory({}), [=](float time) {
                                    return Vec2{30 + step * std::floor((time + 1) / 2), 60};
                                  }});
    for (const std::string& options : {std::string(), kForward, std::string("--method classic")}) {
      INFO(step, options);
      run("in.####.exr -o out.####.exr " + options);
      for (const int frame : {2, 3})
        CHECK(is_identical(read_channel(format_frame_name("out", frame), kRed),
                           read_channel(format_frame_name("in", frame), kRed)));
    }
  }
}

TEST_CASE_FIXTURE(CorrectionFixture,
                  "an object that starts from rest does not overshoot its start position") {
  const DiscSetup setup{make_linear_trajectory({}),
                        [](float time) { return Vec2{30 + 32 * std::max(time - 2, 0.0F), 60}; }};
  save_sequence("in", setup, [](int /*frame*/, Pixel& pixel) {
    if (pixel.depth > 5) pixel = {};
  });
  run("in.0002.exr -o out.exr");
  const Window pose = compute_extent(read_channel("in.0002.exr", kAlpha));
  CHECK(compute_extent(read_channel("out.exr", kAlpha), 0.02F).x0 == pose.x0);
  CHECK(compute_extent(read_channel("out.exr", kAlpha), 0.02F).x1 > pose.x1);
}

TEST_CASE_FIXTURE(CorrectionFixture, "copies of one frame keep its blur") {
  save_sequence("in", [](int /*frame*/) { return kPan.at(2); });
  CHECK_FALSE(run("in.0002.exr -o out.exr").err.contains("overruled"));
  CHECK(compute_rms_difference(read_channel("out.exr", kRed), read_channel("in.0002.exr", kRed)) >
        0.01);
}

TEST_CASE_FIXTURE(
    CorrectionFixture,
    "frames that differ with no vectors at all are not blurred, and the log says why") {
  save_sequence("in", DiscSetup(),
                [](int /*frame*/, Pixel& pixel) { pixel.previous = pixel.next = {}; });
  CHECK(run("in.0002.exr -o out.exr -q").err.contains("[vectors-absent]"));
  CHECK(is_identical(read_channel("out.exr", kRed), read_channel("in.0002.exr", kRed)));
}

TEST_CASE_FIXTURE(CorrectionFixture, "a streak wraps at a panorama's seam") {
  // For pixels that cross the seam, Cycles writes a vector that does not wrap.
  save_cycles("in.exr", make_cycles_channels([](int x, int y) {
                Pixel pixel = Window{112, 56, 126, 72}.contains(x, y)
                                  ? make_surface_pixel(1, {16, 0}, 5)
                                  : Pixel();
                if (pixel.depth == 5) pixel.next.x -= 128;
                return pixel;
              }));
  run("in.exr -o out.exr --shutter-angle 360");
  const Plane alpha = read_channel("out.exr", kAlpha);
  CHECK(alpha.window() == kFrame);
  CHECK(compute_sum(alpha) == approx(14 * 16, 0.01));
  CHECK(alpha.get(1, 64) == approx(4.5 / 16, 0.05));
  CHECK(compute_sum(reframed(alpha, {8, 0, 102, 128})) == 0);

  Channels with_layer = read("in.exr");
  for (const char* leaf : {"R", "G", "B"})
    with_layer[std::string("ViewLayer.Emit.") + leaf] = with_layer.at(kRed);
  save_cycles("layer.exr", with_layer);
  run("layer.exr -o small.exr --shutter-angle 360 --memory 1K");
  CHECK(is_identical(read_channel("small.exr", "ViewLayer.Emit.R"), read_channel("out.exr", kRed)));
}

TEST_CASE_FIXTURE(CorrectionFixture, "a background blurs through a flash, a fade and a whip pan") {
  for (const float speed : {6.0F, 90.0F}) {
    for (const auto& radiance : {std::array{1.0F, 4.0F, 1.0F, 1.0F}, {0.3F, 0.6F, 0.9F, 1.0F}}) {
      INFO(speed, " ", radiance[0]);
      const DiscSetup setup{make_linear_trajectory({speed, 0}),
                            make_linear_trajectory({speed, 0}, {64 - 2 * speed, 100})};
      for (const bool has_vectors : {true, false}) {
        save_sequence(has_vectors ? "good" : "bad", setup, [&](int frame, Pixel& pixel) {
          for (int c = 0; c < 3; ++c) pixel.rgba[c] *= radiance[frame - 1];
          if (!has_vectors && pixel.depth > 5) pixel = {pixel.rgba};
        });
      }
      run("good.0002.exr -o good.exr --neighbors off");
      run("bad.0002.exr -o bad.exr");
      const Plane expected = reframed(read_channel("good.exr", kRed), {24, 0, 104, 70});
      CHECK(compute_rms_difference(expected, read_channel("bad.exr", kRed)) <
            0.1 * compute_rms_difference(expected, read_channel("good.0002.exr", kRed)));
    }
  }
}

TEST_CASE_FIXTURE(CorrectionFixture,
                  "vectors are divided by alpha where they fade with it, and only there") {
  const auto disc = [](const std::function<bool(int y)>& fades) -> Scene {
    return [=](int x, int y) {
      const float alpha = std::clamp((24 - length(to_vec2(x - 64, y - 64))) / 3, 0.0F, 1.0F);
      Pixel pixel = make_surface_pixel(alpha, Vec2{24, 0} * (fades(y) ? alpha : 1), 5);
      pixel.rgba[3] = alpha;
      return alpha == 0 ? Pixel() : pixel;
    };
  };
  save_cycles("plain.exr", make_cycles_channels(disc([](int /*y*/) { return false; })));
  save_cycles("mixed.exr", make_cycles_channels(disc([](int y) { return y < 70; })));
  run("plain.exr -o good.exr");
  run("mixed.exr -o bad.exr");
  CHECK(compute_rms_difference(read_channel("good.exr", kAlpha), read_channel("bad.exr", kAlpha)) <
        2e-3);
}

TEST_CASE_FIXTURE(
    CorrectionFixture,
    "Blender's vectors are decoded correctly when saved as a color, or in a render region") {
  const Channels original = make_cycles_channels(DiscSetup().at(2));
  save_cycles("in.exr", original);
  run("in.exr -o good.exr");
  save_cycles("in.exr", original + Channels{{"ViewLayer.Vector.W",
                                             filled_plane(kFrame, SampleType::Float, 1)}});
  run("in.exr -o bad.exr");
  CHECK(is_identical(read_channel("good.exr", kRed), read_channel("bad.exr", kRed)));
  save_cycles("in.exr", make_cycles_channels([](int x, int y) {
                return x < 100 ? DiscSetup().at(2)(x, y) : Pixel{{}, {1e4F, -1e4F}, {-1e4F, 1e4F}};
              }));
  CHECK(run("in.exr -o region.exr -q").err.empty());
}

TEST_CASE("a few hairs that match by chance do not change the length of all vectors") {
  const RenderFixture fixture;
  constexpr Window kWide{0, 0, 384, 96};
  for (const std::int64_t seed : {7969, 7981, 7983, 7985}) {
    fixture.save_shot("in", [&](int frame) {
      const auto hair = [&](int x, int y) {
        const std::int64_t strand = x + y / 3 + 12 * frame;
        const float depth =
            4 + static_cast<float>((strand * strand * seed + strand * 31) % 1009) * 20 / 1009;
        return make_surface_pixel(((x + 9 * frame) / 24 + y / 24) % 2 == 0 ? 0.2F : 0.8F,
                                  Vec2{-96, 8} * (1 / depth), depth);
      };
      return make_marked_part(make_cycles_channels(hair, kWide), "BlenderMultiChannel", kWide);
    });
    CHECK_FALSE(
        fixture.run("in.####.exr -o out.####.exr --method classic").err.contains("times as far"));
  }
}

}  // namespace
}  // namespace moblur::test
