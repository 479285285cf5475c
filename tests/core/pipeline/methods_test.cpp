// Both blur methods against the exact blur of discs.

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <utility>

#include "moblur/discs.h"
#include "support/planes.h"

namespace moblur {
namespace {

struct Score {
  double psnr_db;
  double energy_ratio;  // of red
};

Score compute_score(const DiscScene& scene, const BlurSettings& settings, bool with_neighbors) {
  const Frame previous = sharp_discs(scene, -1);
  const Frame next = sharp_discs(scene, 1);
  const Neighbors neighbors = with_neighbors ? Neighbors{&previous, &next} : Neighbors{};
  const auto actual = blur(sharp_discs(scene), neighbors, settings).beauty;
  const auto exact = blurred_discs(scene, settings.shutter);
  double squared = 0;
  for (int c = 0; c < 4; ++c) {
    for (int y = 0; y < scene.window.y1; ++y) {
      for (int x = 0; x < scene.window.x1; ++x) {
        squared += std::pow(actual[c].get(x, y) - exact[c].get(x, y), 2);
      }
    }
  }
  return {-10 * std::log10(squared / 4 / static_cast<double>(scene.window.area())),
          test::compute_sum(actual[0]) / test::compute_sum(exact[0])};
}

constexpr Window kWindow{0, 0, 160, 96};
const DiscScene kSingleDisc{kWindow, {{80.3, 47.6, 14, 60, 17}}};
const DiscScene kOnBackground{kWindow, kSingleDisc.discs, Rgb{0.1F, 0.2F, 0.3F}};
const DiscScene kSpark{kWindow, {{80.3, 47.6, 1.5, 60, 17, {10, 10, 10}}}};
const DiscScene kCrossing{kWindow,
                          {{70, 44, 22, 30, 6, {1, 0.2F, 0.1F}},
                           {86, 52, 13, -40, 14, {0.1F, 0.5F, 1}},
                           {96, 30, 8, 0, 0, {0, 1, 0}}}};
constexpr std::array kShutters{Shutter{}, Shutter{.phase = ShutterPhase::Start},
                               Shutter{.angle_deg = 360, .shape = ShutterShape::Triangle}};

TEST_CASE("both methods approach the exact blur of isolated discs, and conserve their energy") {
  for (const DiscScene& scene : {kSingleDisc, kOnBackground, disc_chart(480, 270)}) {
    for (const Shutter& shutter : kShutters) {
      const Score classic = compute_score(scene, {Method::Classic, shutter}, false);
      const Score layered = compute_score(scene, {Method::Layered, shutter}, false);
      CHECK(classic.psnr_db > 39);
      CHECK(layered.psnr_db > 50);
      CHECK(layered.psnr_db > classic.psnr_db);
      CHECK(std::abs(classic.energy_ratio - 1) < 0.01);
      CHECK(std::abs(layered.energy_ratio - 1) < 0.01);
    }
  }
}

TEST_CASE("the layered method draws a spark's streak whole") {
  for (const Shutter& shutter : kShutters) {
    const Score layered = compute_score(kSpark, {Method::Layered, shutter}, false);
    CHECK(layered.psnr_db > 46);
    CHECK(std::abs(layered.energy_ratio - 1) < 0.02);
  }
}

TEST_CASE("a background sampled from the neighbors shows no ghost of the disc") {
  for (const Shutter& shutter : kShutters) {
    const double alone_db = compute_score(kOnBackground, {Method::Layered, shutter}, false).psnr_db;
    CHECK(compute_score(kOnBackground, {Method::Layered, shutter}, true).psnr_db >= alone_db);
  }
}

TEST_CASE("an offset shutter displaces each disc to its position at that time, at any angle") {
  const DiscScene scene{{0, 0, 160, 128}, {{60, 32, 15, 6, 0}, {60, 96, 15, 10, 0}}};
  const Frame frame = sharp_discs(scene);
  for (const Method method : {Method::Layered, Method::Classic}) {
    for (const auto& [angle_deg, offset] :
         {std::pair(0.002, 1.0), {1, 1}, {10, 1}, {20, 0.5}, {1, -1}, {90, -0.625}}) {
      CAPTURE(method == Method::Layered);
      CAPTURE(angle_deg);
      const Shutter shutter{.angle_deg = angle_deg, .offset_frames = offset};
      // Classic moves by whole pixels.
      const double tolerance_px = method == Method::Classic ? 0.5 : 0.2;
      const Plane alpha = blur(frame, {}, {method, shutter}).beauty[3];
      for (const auto& [top, speed_px] : {std::pair(0, 6), {64, 10}}) {
        const Window half{0, top, 160, top + 64};
        const double area = test::compute_sum(reframed(alpha, half));
        const double moment = test::compute_sum(test::make_plane(
            half, [&](int x, int y) { return alpha.get(x, y) * (static_cast<float>(x) + 0.5F); }));
        CHECK(std::abs(area / test::compute_sum(reframed(frame.beauty[3].plane, half)) - 1) < 0.01);
        CHECK(std::abs(moment / area - (60 + speed_px * offset)) < tolerance_px);
      }
    }
  }
}

TEST_CASE("where discs cross, neighbors supply what the frame occludes") {
  for (const Shutter& shutter : kShutters) {
    const double classic_db = compute_score(kCrossing, {Method::Classic, shutter}, false).psnr_db;
    const double alone_db = compute_score(kCrossing, {Method::Layered, shutter}, false).psnr_db;
    const double with_neighbors_db =
        compute_score(kCrossing, {Method::Layered, shutter}, true).psnr_db;
    CHECK(alone_db > classic_db);
    CHECK(with_neighbors_db > alone_db + 6);
    CHECK(with_neighbors_db > 43);
  }
}

}  // namespace
}  // namespace moblur
