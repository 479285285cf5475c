// What holds for both methods.

#include <doctest/doctest.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <cmath>
#include <random>

#include "moblur/error.h"
#include "support/approx.h"
#include "support/planes.h"
#include "support/scene.h"

namespace moblur::test {
namespace {

void for_each_method(const std::function<void(BlurSettings)>& checks, double angle_deg = 360) {
  for (const Method method : {Method::Layered, Method::Classic}) {
    CAPTURE(method == Method::Layered);
    checks(make_settings(method, angle_deg));
  }
}

// Objects that cross and rotate, in a window that is no whole number of tiles.
Scene make_busy_scene() {
  return {{-21, -9, 82, 60},
          {{make_box(5, 200), make_waves(7), 2, {50, 0}},
           {make_disc(11), make_waves(9), 4, {20, 20}, {23, 7}, {1, -2}, 0.3F},
           {make_box(20, 14), make_waves(12), 6, {35, 30}, {-9, 15}},
           {make_backdrop(), make_waves(17), 20, {}, {3, 0}}}};
}

Scene make_square_scene(Vec2 velocity) {
  return {{0, 0, 128, 64}, {{make_box(16, 16), make_constant(1), 5, {63.5F, 31.5F}, velocity}}};
}

Frame make_random_frame(const Window& window, unsigned seed, float speed_px) {
  const auto vectors = [&](unsigned offset) {
    const Plane noise = make_random_plane(window, seed + offset);
    return make_plane(window, [&](int x, int y) { return (2 * noise.get(x, y) - 1) * speed_px; });
  };
  const Plane depth = make_random_plane(window, seed + 4);
  return {{vectors(0), vectors(1), vectors(2), vectors(3),
           make_plane(window, [&](int x, int y) { return 1 + 9 * depth.get(x, y); })},
          {{make_random_plane(window, seed + 5, SampleType::Half)}}};
}

// The columns in which a row exceeds 0.004.
std::pair<int, int> find_extent(const Plane& plane, int y) {
  std::pair span{plane.window().x1, plane.window().x0};
  for (int x = plane.window().x0; x < plane.window().x1; ++x) {
    if (plane.get(x, y) > 0.004F) span = {std::min(span.first, x), x + 1};
  }
  return span;
}

TEST_CASE("a closed shutter, a static frame and negligible motion return the pixels bit for bit") {
  for_each_method([](BlurSettings settings) {
    const Frame moving = make_busy_scene().render_sharp();
    const Frame still = make_square_scene({}).render_sharp();
    CHECK(is_identical(blur(still, {}, settings).beauty[0], still.beauty[0].plane));
    settings.shutter.angle_deg = 0;
    CHECK(is_identical(blur(moving, {}, settings).beauty[0], moving.beauty[0].plane));
    settings.shutter.angle_deg = 0.1;
    CHECK(is_identical(blur(moving, {}, settings).beauty[0], moving.beauty[0].plane));
  });
}

TEST_CASE("the blur fades in without a jump as the displacement grows") {
  for_each_method([](const BlurSettings& settings) {
    Scene scene{{0, 0, 48, 32}, {{make_backdrop(), make_waves(8)}}};
    Plane previous = scene.render_sharp().beauty[0].plane;
    for (int tenths = 1; tenths <= 25; ++tenths) {
      scene.objects[0].velocity = {static_cast<float>(tenths) / 10, 0};
      const Plane current = scene.render_blurred(settings).beauty[0];
      CHECK(compute_rms_difference(current, previous) < 0.009);
      previous = current;
    }
  });
}

TEST_CASE("still pixels that no streak reaches are untouched, also within a moving tile") {
  Scene scene = make_square_scene({20, 0});
  scene.objects.push_back({make_disc(9), make_waves(5), 7, {70.3F, 54.1F}});
  scene.objects.push_back({make_backdrop(), make_waves(6), 9});
  const Plane sharp = scene.render_sharp().beauty[0].plane;
  for_each_method([&](const BlurSettings& settings) {
    const Plane blurred = scene.render_blurred(settings, true).beauty[0];
    for (const Window& region :
         {Window{0, 0, 128, 22}, {0, 42, 128, 64}, {0, 0, 43, 64}, {85, 0, 128, 64}}) {
      CHECK(is_identical(reframed(blurred, region), reframed(sharp, region)));
    }
  });
}

TEST_CASE("a square's alpha is its closed-form trapezoid") {
  for_each_target([] {
    for_each_method([](BlurSettings settings) {
      const bool layered = settings.method == Method::Layered;
      if (!layered) settings.samples = 128;
      const Plane alpha = make_square_scene({32, 0}).render_blurred(settings).beauty[1];
      const Plane exact = make_plane(alpha.window(), [](int x, int y) {
        const float inside = std::clamp(24 - std::abs(static_cast<float>(x) - 63.5F), 0.0F, 16.0F);
        return y >= 24 && y < 40 ? inside / 32 : 0;
      });
      CHECK(compute_max_difference(alpha, exact) < (layered ? 0.006 : 0.02));
      CHECK(compute_sum(alpha) == approx(256, 0.005));
    });
  });
}

TEST_CASE("streaks may be far longer than a tile, unless the radius is capped") {
  const Scene scene{{0, 0, 400, 16},
                    {{make_box(40, 8), make_constant(1), 5, {199.5F, 7.5F}, {300, 0}}}};
  for_each_method([&](BlurSettings settings) {
    if (settings.method == Method::Classic) settings.samples = 128;
    auto [first, end] = find_extent(scene.render_blurred(settings).beauty[0], 8);
    CHECK(std::abs(first - 30) <= 3);
    CHECK(std::abs(end - 370) <= 3);
    settings.max_radius_px = 25;
    std::tie(first, end) = find_extent(scene.render_blurred(settings).beauty[0], 8);
    CHECK(std::abs(first - 155) <= 1);
    CHECK(std::abs(end - 245) <= 1);
  });
}

TEST_CASE("phase and shape match the reference") {
  const Scene scene{{0, 0, 96, 16},
                    {{make_box(12, 8), make_constant(1), 5, {47.5F, 7.5F}, {20, 0}}}};
  for (const Shutter& shutter : {Shutter{360, ShutterPhase::Start}, Shutter{270, ShutterPhase::End},
                                 Shutter{180, ShutterPhase::Center, 0.6}, Shutter{720},
                                 Shutter{.angle_deg = 540, .shape = ShutterShape::Triangle},
                                 Shutter{.angle_deg = 540, .shape = ShutterShape::Gaussian},
                                 Shutter{.angle_deg = 540, .shape = ShutterShape::Trapezoid}}) {
    const Plane reference = scene.render_reference(shutter)[0];
    for_each_method([&](BlurSettings settings) {
      CAPTURE(shutter.angle_deg);
      settings.shutter = shutter;
      if (settings.method == Method::Classic) settings.samples = 256;
      CHECK(compute_max_difference(scene.render_blurred(settings).beauty[0], reference) < 0.025);
    });
  }
}

TEST_CASE(
    "under an offset shutter a rotating object stays whole and in front, with depth or without") {
  for (const float backdrop_depth : {20.0F, 5.0F}) {
    const Scene scene{{0, 0, 96, 64},
                      {{make_box(30, 24), make_constant(1), 5, {30.5F, 31.5F}, {25, 0}, {}, 0.2F},
                       {make_backdrop(), make_constant(0.2F), backdrop_depth}},
                      false};
    for_each_method([&](BlurSettings settings) {
      settings.shutter = {.angle_deg = 2, .offset_frames = 1};
      const Plane blurred = scene.render_blurred(settings).beauty[0];
      const Plane reference = scene.render_reference(settings.shutter)[0];
      for (const Window& region : {Window{46, 24, 66, 40}, {18, 22, 34, 42}})
        CHECK(compute_max_difference(reframed(blurred, region), reference) < 0.03);
    });
  }
}

TEST_CASE("a bar blurs over a sharp board, and behind it leaves it untouched") {
  const SceneObject bar{make_box(10, 200), make_constant(2), 5, {31.5F, 0}, {16, 0}};
  const SceneObject board{make_box(40, 12), make_waves(6), 5, {31.5F, 15.5F}};
  const Window inside_board{13, 11, 51, 21};
  for_each_method([&](BlurSettings settings) {
    if (settings.method == Method::Classic) settings.samples = 64;
    Scene scene{{0, 0, 64, 32}, {board, bar}};
    scene.objects[1].depth = 9;
    CHECK(is_identical(reframed(scene.render_blurred(settings).beauty[0], inside_board),
                       reframed(scene.render_sharp().beauty[0].plane, inside_board)));
    std::swap(scene.objects[0], scene.objects[1]);
    scene.objects[0].depth = 2;
    const Window beside_bar{38, 11, 51, 21};
    CHECK(compute_rms_difference(reframed(scene.render_blurred(settings).beauty[0], beside_bar),
                                 scene.render_reference(settings.shutter)[0]) < 0.03);
  });
}

TEST_CASE("the scene's unit of length does not matter, unless a depth scale is given in it") {
  Scene kilometers = make_busy_scene();
  for (SceneObject& object : kilometers.objects) object.depth /= 131072;
  for_each_method([&](BlurSettings settings) {
    const Plane expected = make_busy_scene().render_blurred(settings, true).beauty[0];
    CHECK(compute_max_difference(kilometers.render_blurred(settings, true).beauty[0], expected) <
          1e-4);
    settings.depth_scale = 1;
    const Plane scaled = make_busy_scene().render_blurred(settings).beauty[0];
    settings.depth_scale /= 131072;
    CHECK(compute_max_difference(kilometers.render_blurred(settings).beauty[0], scaled) < 1e-4);
    settings.depth_scale = 1;
    CHECK(compute_max_difference(kilometers.render_blurred(settings).beauty[0], scaled) > 0.01);
  });
}

TEST_CASE("layers that sum to the beauty still do") {
  const auto add_layers = [](Frame frame) {
    const Plane beauty = frame.beauty[0].plane;
    const Plane fraction = make_random_plane(beauty.window(), 3);
    frame.layers = {
        {make_plane(beauty.window(),
                    [&](int x, int y) { return beauty.get(x, y) * fraction.get(x, y); })},
        {make_plane(beauty.window(),
                    [&](int x, int y) { return beauty.get(x, y) * (1 - fraction.get(x, y)); })}};
    return frame;
  };
  const Frame previous = add_layers(make_busy_scene().render_sharp(-1));
  for_each_method([&](const BlurSettings& settings) {
    const BlurResult result =
        blur(add_layers(make_busy_scene().render_sharp()), {&previous}, settings);
    const Plane total = make_plane(make_busy_scene().window, [&](int x, int y) {
      return result.layers[0].get(x, y) + result.layers[1].get(x, y);
    });
    CHECK(compute_max_difference(total, result.beauty[0]) < 1e-5);
    const Frame without_layers = make_busy_scene().render_sharp(-1);
    CHECK(is_identical(
        result.beauty[0],
        blur(make_busy_scene().render_sharp(), {&without_layers}, settings).beauty[0]));
  });
}

TEST_CASE("each of many layers is blurred as the beauty is") {
  const auto fraction = [](const Plane& whole, std::size_t layer) {
    return make_plane(whole.window(), [&](int x, int y) { return whole.get(x, y) / (layer + 1); });
  };
  Frame frame = make_busy_scene().render_sharp();
  for (std::size_t layer = 0; layer < 41; ++layer)
    frame.layers.push_back({fraction(frame.beauty[0].plane, layer)});
  for_each_method([&](BlurSettings settings) {
    for (const int samples : {0, BlurSettings::kMaxSamples}) {
      CAPTURE(samples);
      settings.samples = samples;
      const BlurResult result = blur(frame, {}, settings);
      const Plane alone = blur(make_busy_scene().render_sharp(), {}, settings).beauty[0];
      for (std::size_t layer = 0; layer < frame.layers.size(); ++layer)
        CHECK(compute_max_difference(result.layers[layer], fraction(alone, layer)) < 1e-5);
    }
  });
}

TEST_CASE("under any motion a constant stays constant and nothing turns NaN") {
  std::mt19937 random(7);
  for (unsigned iteration = 0; iteration < 24; ++iteration) {
    const auto size = [&] { return 1 + static_cast<int>(random() % 70); };
    const Window window{-5, 3, size() - 5, size() + 3};
    const float speed_px = std::pow(4.0F, static_cast<float>(iteration % 5));
    Frame frame = make_random_frame(window, 10 * iteration, speed_px);
    // One sample differs by a rounding error, or the plane would not be filtered at all.
    frame.layers = {{filled_plane(window, SampleType::Float, 1000)}};
    frame.layers[0].plane.set(window.x0, window.y0, 1000.0001F);
    for_each_method(
        [&](BlurSettings settings) {
          CAPTURE(iteration);
          settings.samples = static_cast<int>(iteration % 8);
          const BlurResult result = blur(frame, {}, settings);
          CHECK(compute_max_difference(result.layers[0], frame.layers[0].plane) < 0.05);
          CHECK(std::isfinite(compute_sum(result.beauty[0])));
        },
        30.0 * (1 + iteration));
  }
}

TEST_CASE("the bits depend neither on the threads nor on preparing first") {
  const tbb::global_control thread_limit(tbb::global_control::max_allowed_parallelism, 5);
  for_each_method([](const BlurSettings& settings) {
    std::array frames{make_busy_scene().render_sharp(-1), make_busy_scene().render_sharp(),
                      make_busy_scene().render_sharp(1)};
    const auto blur_on = [&](int threads) {
      return tbb::task_arena(threads).execute(
          [&] { return blur(frames[1], {&frames.front(), &frames.back()}, settings).beauty[0]; });
    };
    const Plane expected = blur_on(1);
    CHECK(is_identical(blur_on(5), expected));
    const PreparedFrame prepared(frames[1], settings);
    const Neighbors neighbors{{frames[0], settings}, {frames[2], settings}};
    for (int repeat = 0; repeat < 2; ++repeat)
      CHECK(is_identical(blur(prepared, neighbors, settings).beauty[0], expected));
  });
}

TEST_CASE("progress rises to 1, and a blur that is cancelled leaves the frame usable") {
  for_each_method([](const BlurSettings& settings) {
    const PreparedFrame frame(make_busy_scene().render_sharp());
    std::vector<double> fractions;
    const auto record = [&](double fraction) { return fractions.emplace_back(fraction) <= 1; };
    const Plane expected = blur(frame, {}, settings, record).beauty[0];
    CHECK(fractions.size() > 4);
    CHECK(std::ranges::is_sorted(fractions));
    CHECK(fractions.back() == 1);
    CHECK_THROWS_AS(blur(frame, {}, settings, [](double fraction) { return fraction < 0.3; }),
                    Cancelled);
    CHECK(is_identical(blur(frame, {}, settings).beauty[0], expected));
  });
}

TEST_CASE("NaN and infinity stay in their pixels") {
  for_each_method([](const BlurSettings& settings) {
    Frame frame = make_busy_scene().render_sharp();
    const Plane expected = blur(frame, {}, settings).beauty[0];
    frame.beauty[0].plane.set(20, 20, NAN);
    frame.beauty[0].plane.set(70, 50, INFINITY);
    BlurResult result = blur(frame, {}, settings);
    CHECK(result.nonfinite_samples == 2);
    Plane& gray = result.beauty[0];
    CHECK(std::isnan(gray.get(20, 20)));
    CHECK(std::isinf(gray.get(70, 50)));
    gray.set(20, 20, expected.get(20, 20));
    gray.set(70, 50, expected.get(70, 50));
    CHECK(compute_max_difference(gray, expected) < 0.03);
  });
}

TEST_CASE("the largest halves stay finite, however dark the neighbors are") {
  const Window window = make_busy_scene().window;
  const Plane noise = make_random_plane(window, 4);
  const auto sharp = [&](float time, float exposure) {
    Frame frame = make_busy_scene().render_sharp(time);
    const Plane gray = frame.beauty[0].plane;
    frame.beauty[0].plane =
        make_plane(window, [&](int x, int y) { return gray.get(x, y) * exposure; });
    frame.layers = {{make_plane(
        window, [&](int x, int y) { return noise.get(x, y) < 0.8F ? 65504 : -65504; },
        SampleType::Half)}};
    return frame;
  };
  const Frame previous = sharp(-1, 0.1F);
  const Frame next = sharp(1, 0.1F);
  for_each_method([&](const BlurSettings& settings) {
    CHECK(std::isfinite(compute_sum(blur(sharp(0, 1), {&previous, &next}, settings).layers[0])));
  });
}

TEST_CASE("streak bounds contain all the energy") {
  const Scene scene{{0, 0, 200, 120},
                    {{make_disc(6), make_constant(1), 5, {100, 60}, {30, -12}, {4, 6}}}};
  const BlurSettings settings = make_settings(Method::Layered, 540);
  Scene cropped = scene;
  cropped.window = {92, 52, 109, 69};
  const Plane blurred = scene.render_blurred(settings).beauty[0];
  CHECK(compute_sum(reframed(blurred, streak_bounds(cropped.render_sharp().motion, settings))) ==
        approx(compute_sum(blurred)));
}

TEST_CASE("settings out of range and mismatched frames are errors") {
  const Frame frame = make_busy_scene().render_sharp();
  for (const BlurSettings& settings :
       {BlurSettings{.shutter = {721}}, BlurSettings{.shutter = {NAN}}, BlurSettings{.samples = -1},
        BlurSettings{.max_radius_px = -1}, BlurSettings{.depth_scale = NAN}}) {
    CHECK_THROWS_AS(blur(frame, {}, settings), Error);
  }
  Frame other = frame;
  other.beauty.pop_back();
  CHECK_THROWS_AS(blur(frame, {&other}, {}), Error);
  other.motion.next_x = {};
  CHECK_THROWS_AS(blur(other, {}, {}), Error);
}

}  // namespace
}  // namespace moblur::test
