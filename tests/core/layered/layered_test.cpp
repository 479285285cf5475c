// The layered method against closed forms and brute force.

#include <doctest/doctest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "support/approx.h"
#include "support/planes.h"
#include "support/scene.h"

namespace moblur::test {
namespace {

const BlurSettings kHalfOpen = make_settings(Method::Layered, 180);
const BlurSettings kFullyOpen = make_settings(Method::Layered, 360);

Scene make_disc_scene(Vec2 velocity) {
  return {{0, 0, 96, 64},
          {{make_disc(13), make_constant(1.5F), 5, {47.2F, 31.6F}, velocity},
           {make_backdrop(), make_waves(15), 20}}};
}

TEST_CASE("a disc's alpha is the fraction of its path that a chord covers") {
  const Vec2 center{60.3F, 40.6F};
  for (const Vec2 velocity : {Vec2{50, 0}, {-30, 28}, {9, 37}}) {
    const Scene scene{{0, 0, 120, 80}, {{make_disc(14), make_constant(1), 5, center, velocity}}};
    const Plane exact = make_plane(scene.window, [&](int x, int y) {
      const float speed = length(velocity);
      float total = 0;
      for (int sample = 0; sample < 16; ++sample) {
        const Vec2 at =
            to_vec2(x, y) - center + to_vec2(sample % 4, sample / 4) * 0.25F - Vec2{0.375F, 0.375F};
        const float along = dot(at, velocity) / speed;
        const float across = cross(at, velocity) / speed;
        const float half_chord = std::sqrt(std::max(14 * 14 - across * across, 0.0F));
        total += std::max(
            std::min(along + half_chord, speed / 2) - std::max(along - half_chord, -speed / 2),
            0.0F);
      }
      return total / 16 / speed;
    });
    for_each_target([&] {
      const Plane alpha = scene.render_blurred(kFullyOpen).beauty[1];
      CHECK(compute_rms_difference(alpha, exact) < 0.003);
      CHECK(compute_max_difference(alpha, exact) < 0.035);
    });
  }
}

TEST_CASE("with neighbors, what an object uncovers is right, with filtered vectors or not") {
  for (const bool filtered : {true, false}) {
    Scene scene = make_disc_scene({36, 10});
    scene.has_filtered_vectors = filtered;
    const Plane reference = scene.render_reference(kHalfOpen.shutter)[0];
    for_each_target([&] {
      CAPTURE(filtered);
      const BlurResult result = scene.render_blurred(kHalfOpen, true);
      CHECK((result.used.previous && result.used.next));
      CHECK(compute_rms_difference(result.beauty[0], reference) < (filtered ? 0.004 : 0.006));
      CHECK(compute_max_difference(result.beauty[0], reference) < 0.08);
    });
    CHECK(compute_rms_difference(scene.render_blurred(kHalfOpen).beauty[0], reference) < 0.02);
  }
}

TEST_CASE("no outline of the sharp object is left, even where a pixel is exactly half covered") {
  for (const bool filtered : {true, false}) {
    const Scene scene{{0, 0, 96, 24},
                      {{make_box(20, 100), make_constant(10), 5, {48, 12}, {48, 0}},
                       {make_backdrop(), make_constant(0.1F), 20}},
                      filtered};
    CHECK(compute_max_difference(scene.render_blurred(kFullyOpen).beauty[0],
                                 scene.render_reference(kFullyOpen.shutter)[0]) < 0.1);
  }
}

TEST_CASE("neighbors clear the outline even where the background changes right under it") {
  const Pattern step = [](Vec2 at) { return at.x < 58.5F ? 1.0F : 0.1F; };
  const Scene scene{
      {0, 0, 96, 16},
      {{make_box(20, 100), make_constant(0.5F), 5, {48, 8}, {48, 0}}, {make_backdrop(), step, 20}}};
  CHECK(compute_max_difference(scene.render_blurred(kFullyOpen, true).beauty[0],
                               scene.render_reference(kFullyOpen.shutter)[0]) < 0.02);
}

TEST_CASE("a still edge keeps its anti-aliasing in front of a moving background") {
  const Scene scene{{0, 0, 64, 64},
                    {{make_disc(20), make_constant(1), 5, {31.3F, 31.8F}},
                     {make_backdrop(), make_constant(0.2F), 20, {}, {25, 5}}}};
  CHECK(compute_max_difference(scene.render_blurred(kHalfOpen, true).beauty[0],
                               scene.render_sharp().beauty[0].plane) < 0.03);
}

TEST_CASE("an object passes between two static ones") {
  Scene scene = make_disc_scene({30, 0});
  scene.objects.insert(scene.objects.begin(),
                       {make_box(9.4F, 100), make_constant(0.05F), 2, {63.3F, 0}});
  CHECK(compute_rms_difference(scene.render_blurred(kHalfOpen, true).beauty[0],
                               scene.render_reference(kHalfOpen.shutter)[0]) < 0.007);
}

TEST_CASE("noise in depth does not put an object behind the plane that it slides on") {
  Scene scene = make_disc_scene({30, 0});
  scene.objects[1].depth = scene.objects[0].depth;
  const Plane level = scene.render_blurred(kHalfOpen).beauty[0];
  scene.objects[1].depth *= 0.99999F;
  CHECK(compute_rms_difference(scene.render_blurred(kHalfOpen).beauty[0], level) < 0.01);
}

TEST_CASE("content enters over the frame's edge") {
  Scene scene{{0, 0, 64, 32}, {{make_backdrop(), make_waves(22), 20, {}, {24, 0}}}};
  const Plane reference = scene.render_reference(kHalfOpen.shutter)[0];
  CHECK(compute_max_difference(scene.render_blurred(kHalfOpen, true).beauty[0], reference) < 0.03);
  CHECK(compute_max_difference(scene.render_blurred(kHalfOpen).beauty[0], reference) > 0.03);

  // Also into a frame in which nothing moves.
  scene.objects = {{make_box(20, 12), make_constant(3), 5, {-12, 16}, {40, 0}},
                   {make_backdrop(), make_waves(22), 20}};
  CHECK(compute_rms_difference(scene.render_blurred(kHalfOpen, true).beauty[0],
                               scene.render_reference(kHalfOpen.shutter)[0]) < 0.01);
}

TEST_CASE("a neighbor's radiance is matched to the frame's, and its coverage is not") {
  Scene scene = make_disc_scene({36, 0});
  scene.objects[0].texture = make_constant(0.95F);
  const auto render_with_matte = [&](float time, float exposure) {
    Frame frame = scene.render_sharp(time);
    const Plane gray = frame.beauty[0].plane;
    frame.layers = {{gray, Component::Coverage}};
    frame.beauty[0].plane =
        make_plane(scene.window, [&](int x, int y) { return gray.get(x, y) * exposure; });
    return frame;
  };
  const Frame previous = render_with_matte(-1, 0.5F);
  const Frame next = render_with_matte(1, 1.8F);
  const BlurResult result = blur(render_with_matte(0, 1), {&previous, &next}, kHalfOpen);
  const Plane expected = scene.render_blurred(kHalfOpen, true).beauty[0];
  CHECK(compute_max_difference(result.beauty[0], expected) < 0.01);
  CHECK(compute_max_difference(result.layers[0], expected) < 0.01);
}

TEST_CASE("a flash brightens disoccluded pixels, but not a steady lamp in it") {
  const Scene scene = make_disc_scene({36, 0});
  Scene lamp{scene.window, {scene.objects[0], {make_disc(3), make_constant(2000), 20, {54, 32}}}};
  lamp.objects[0].texture = make_constant(0);
  const auto render_lit = [&](float time, float exposure) {
    Frame frame = scene.render_sharp(time);
    const Plane gray = frame.beauty[0].plane;
    const Plane glow = lamp.render_sharp(time).beauty[0].plane;
    const Plane rest =
        make_plane(scene.window, [&](int x, int y) { return gray.get(x, y) * exposure; });
    frame.beauty[0].plane =
        make_plane(scene.window, [&](int x, int y) { return rest.get(x, y) + glow.get(x, y); });
    frame.layers = {{glow}, {rest}};
    return frame;
  };
  const auto blurred = [&](float exposure) {
    const Frame previous = render_lit(-1, exposure);
    const Frame next = render_lit(1, exposure);
    return blur(render_lit(0, 1), {&previous, &next}, kHalfOpen);
  };
  const Plane steady = blurred(1).beauty[0];
  REQUIRE(steady.get(54, 32) > 100);
  for (const float exposure : {0.5F, 0.1F, 0.01F}) {
    CAPTURE(exposure);
    const BlurResult result = blurred(exposure);
    CHECK(result.beauty[0].get(54, 32) == approx(steady.get(54, 32), 0.01));
    CHECK(compute_max_difference(reframed(result.beauty[0], {30, 20, 48, 44}), steady) < 0.01);
    const Plane total = make_plane(scene.window, [&](int x, int y) {
      return result.layers[0].get(x, y) + result.layers[1].get(x, y);
    });
    CHECK(compute_max_difference(total, result.beauty[0]) < 1e-3);
  }
}

TEST_CASE("mattes stay between 0 and 1 where texture is mistaken for anti-aliasing") {
  const Scene scene{{0, 0, 64, 64},
                    {{make_box(20, 20), make_waves(4.3F), 5, {31.5F, 31.5F}, {12, 5}},
                     {make_backdrop(), make_waves(3.1F), 20}}};
  Frame frame = scene.render_sharp();
  const Plane depth = frame.motion.depth;
  frame.layers = {
      {make_plane(scene.window, [&](int x, int y) { return depth.get(x, y) == 5 ? 1 : 0; }),
       Component::Coverage}};
  const Plane matte = blur(frame, {}, kFullyOpen).layers[0];
  CHECK(compute_max_difference(matte, filled_plane(scene.window, SampleType::Float, 0.5F)) <
        0.5001);
  CHECK(compute_sum(matte) == approx(400, 0.01));
}

TEST_CASE("a neighbor across a cut is not used") {
  const Scene scene = make_disc_scene({36, 0});
  Scene retextured = scene;
  retextured.objects[0].texture = make_constant(0.3F);
  retextured.objects[1].texture = make_waves(6.3F);
  Scene other_motion = scene;
  other_motion.objects[1].velocity = {0, 20};
  const Frame previous = scene.render_sharp(-1);
  const Plane expected = blur(scene.render_sharp(), {&previous}, kHalfOpen).beauty[0];
  for (const Frame& next : {retextured.render_sharp(1), other_motion.render_sharp(1)}) {
    const BlurResult result = blur(scene.render_sharp(), {&previous, &next}, kHalfOpen);
    CHECK((result.used.previous && !result.used.next && result.cut.next && !result.cut.previous));
    CHECK(is_identical(result.beauty[0], expected));
  }
}

TEST_CASE("a render that is mostly noise is no cut") {
  const Scene scene = make_disc_scene({36, 0});
  Frame frame = scene.render_sharp();
  Frame next = scene.render_sharp(1);
  frame.beauty[0].plane = make_random_plane(scene.window, 1);
  next.beauty[0].plane = make_random_plane(scene.window, 2);
  CHECK(blur(frame, {nullptr, &next}, kHalfOpen).used.next);
}

TEST_CASE("a neighbor may have another window") {
  const Scene scene = make_disc_scene({36, 0});
  Scene shifted = scene;
  shifted.window = {-13, 5, 101, 59};
  const Frame previous = shifted.render_sharp(-1);
  const Frame next = shifted.render_sharp(1);
  CHECK(compute_max_difference(blur(scene.render_sharp(), {&previous, &next}, kHalfOpen).beauty[0],
                               scene.render_blurred(kHalfOpen, true).beauty[0]) < 0.02);
}

TEST_CASE("a spark conserves its energy at any speed, in an even streak") {
  for (const float speed : {1.5F, 7.0F, 23.0F, 61.0F, 150.0F, 420.0F}) {
    CAPTURE(speed);
    const Scene scene{{0, 0, 460, 12},
                      {{make_disc(1.6F), make_constant(500), 5, {230.2F, 5.7F}, {speed, 0}},
                       {make_backdrop(), make_constant(0.5F), 20}}};
    const Plane blurred = scene.render_blurred(kFullyOpen).beauty[0];
    CHECK(compute_sum(blurred) == approx(compute_sum(scene.render_sharp().beauty[0].plane), 0.01));
    const int half = static_cast<int>(speed / 2) - 4;
    for (int x = 230 - half; x < 230 + half; ++x) {
      CHECK(blurred.get(x, 6) == approx(blurred.get(230, 6), 0.05));
    }
  }
}

TEST_CASE("one bright pixel makes an even streak, by itself or as a glint on a surface") {
  for (const float speed : {8.6F, 20.0F, 40.0F, 49.0F, 71.3F}) {
    for (const Vec2 direction : {Vec2{1, 0}, {0, -1}, {-1, 0.4F}}) {
      const Vec2 velocity = direction * speed;
      const Pattern glint = [](Vec2 at) { return at == Vec2{} ? 1000.0F : 0.0F; };
      for (const Pattern& shape : {make_disc(0.5F), make_backdrop()}) {
        CAPTURE(speed);
        CAPTURE(direction.y);
        const Scene scene{{-40, -40, 40, 40}, {{shape, glint, 5, {}, velocity}}};
        const Plane blurred = scene.render_blurred(kFullyOpen).beauty[0];
        const int half = static_cast<int>(speed / 2) - 2;
        double max_error = 0;
        for (int at = -half; at <= half; ++at) {
          const Window across =
              direction.x == 0 ? Window{-2, at, 3, at + 1} : Window{at, -25, at + 1, 25};
          max_error = std::max(max_error,
                               std::abs(compute_sum(reframed(blurred, across)) * speed / 1000 - 1));
        }
        CHECK(max_error < 0.03);
      }
    }
  }
}

TEST_CASE("a slanted streak many frames long is even, and as dim as its speed makes it") {
  const Vec2 velocity{700, 700};
  const Scene scene{{0, 0, 200, 200},
                    {{make_disc(12), make_constant(50), 5, {100, 100}, velocity}}};
  const Plane blurred = scene.render_blurred(make_settings(Method::Layered, 720)).beauty[0];
  for (int along = 0; along < 200; along += 3) {
    CHECK(blurred.get(along, along) == approx(50 * 24 / (2 * length(velocity)), 0.02));
  }
}

TEST_CASE("a thrown spark follows its arc without beads") {
  const Scene scene{{0, 0, 140, 60},
                    {{make_disc(2.5F), make_constant(20), 5, {70, 10}, {110, 10}, {30, 120}}}};
  const Plane reference = scene.render_reference(kFullyOpen.shutter)[0];
  const Plane blurred = scene.render_blurred(kFullyOpen).beauty[0];
  CHECK(compute_sum(blurred) == approx(compute_sum(reference), 0.01));
  CHECK(compute_rms_difference(blurred, reference) <
        0.12 * compute_rms_difference(reference, filled_plane(scene.window, SampleType::Float, 0)));
}

TEST_CASE("a wheel stays within its radius and shows no tile borders") {
  const Scene scene{
      {0, 0, 100, 100},
      {{make_disc(42), make_waves(20), 5, {50, 50}, {}, {}, std::numbers::pi_v<float> / 4},
       {make_backdrop(), make_constant(4), 20}}};
  const Plane reference = scene.render_reference(kFullyOpen.shutter)[0];
  const Plane blurred = scene.render_blurred(kFullyOpen).beauty[0];
  double inside = 0;
  double outside = 0;
  for (int y = 0; y < 100; ++y) {
    for (int x = 0; x < 100; ++x) {
      const float radius = length(to_vec2(x - 50, y - 50));
      const double error = std::abs(blurred.get(x, y) - reference.get(x, y));
      if (radius < 40) inside = std::max(inside, error);
      if (radius > 43.5F) outside = std::max(outside, error);
    }
  }
  CHECK(inside < 0.02);
  CHECK(outside < 0.02);
}

TEST_CASE("a cloud of sparks conserves its energy") {
  std::mt19937 random(5);
  std::uniform_real_distribution<float> distribution(-1, 1);
  Scene scene{{0, 0, 96, 96}};
  for (int spark = 0; spark < 150; ++spark) {
    const auto draw_vector = [&](float radius) {
      return Vec2{distribution(random), distribution(random)} * radius;
    };
    scene.objects.push_back({make_disc(0.9F), make_constant(10),
                             2 + 0.1F * static_cast<float>(spark), draw_vector(30) + Vec2{48, 48},
                             draw_vector(25)});
  }
  // The reference has more than the sharp frame, in which some sparks hide others.
  const double energy = compute_sum(scene.render_reference(kFullyOpen.shutter)[0]);
  CHECK(compute_sum(scene.render_blurred(kFullyOpen).beauty[0]) == approx(energy, 0.01));
  scene.objects.push_back({make_backdrop(), make_constant(0), 50});
  CHECK(compute_sum(scene.render_blurred(kFullyOpen).beauty[0]) == approx(energy, 0.01));
}

}  // namespace
}  // namespace moblur::test
