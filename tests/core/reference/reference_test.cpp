// Both methods on Cycles renders, against Cycles' own motion blur.

#include <OpenEXR/ImfChannelList.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>

#include "io/exr/exr.h"
#include "moblur/blur.h"
#include "support/planes.h"
#include "support/program.h"

namespace moblur::test {
namespace {

struct Shot {
  std::string name;
  // 0.3 dB under what was measured.
  double layered_db;
  double classic_db;

  std::string file(const std::string& stem) const {
    return MOBLUR_SOURCE_DIR "/testdata/" + name + "/" + stem + ".exr";
  }
};

const std::array kShots{Shot{"cross", 45.8, 37.8},  Shot{"dolly", 40.5, 31.6},
                        Shot{"sparks", 30.3, 22.4}, Shot{"spin", 49.6, 40.0},
                        Shot{"shadow", 42.7, 37.8}, Shot{"window", 39.6, 31.7}};
// Wide enough for illumination to be estimated on a downsampled proxy. Without that it scores 34.3.
const Shot kWideShot{"chase_wide", 39.4, 34.2};
const Shot kShotWithPasses{"wet_passes", 45.2, 38.3};
const std::string kBeauty = "ViewLayer.Combined.";

Plane read_plane(const std::string& file, const std::string& channel) {
  return exr::Reader(file).read(0, {channel}).front().plane;
}

// Reinhard's tone curve, and then sRGB's.
double tone_map(double radiance) {
  const double x = std::max(radiance, 0.0) / (1 + std::max(radiance, 0.0));
  return x < 0.0031308 ? 12.92 * x : 1.055 * std::pow(x, 1 / 2.4) - 0.055;
}

// Reads the R, G or B plane of what is compared.
using ColorReader = std::function<Plane(const std::string& file, const std::string& color)>;

Plane read_beauty(const std::string& file, const std::string& color) {
  const bool is_plain = exr::Reader(file).headers()[0].channels().findChannel(color) != nullptr;
  return read_plane(file, is_plain ? color : kBeauty + color);
}

double compute_psnr_db(const Shot& shot, const std::string& method,
                       const ColorReader& read = read_beauty) {
  const TemporaryDirectory directory;
  const std::string output = directory / "blurred.exr";
  REQUIRE(run_moblur({shot.file("sharp.0002"), "-o", output, "--method", method}).exit_code == 0);
  double mean_square = 0;
  for (const std::string color : {"R", "G", "B"}) {
    const Plane expected = read(shot.file("truth"), color);
    const Plane actual = read(output, color);
    const Plane squares = make_plane(expected.window(), [&](int x, int y) {
      return std::pow(tone_map(actual.get(x, y)) - tone_map(expected.get(x, y)), 2);
    });
    mean_square += compute_sum(squares) / static_cast<double>(3 * expected.window().area());
  }
  return -10 * std::log10(mean_square);
}

// In floats, so that rounding to half hides no difference.
Frame read_frame(const std::string& file) {
  const auto read = [&](const std::string& channel, float sign = 1) {
    const Plane stored = read_plane(file, channel);
    return make_plane(stored.window(), [&](int x, int y) {
      const float value = stored.get(x, y);
      return value < 1e10F ? sign * value : std::numeric_limits<float>::infinity();
    });
  };
  const std::string vector = "ViewLayer.Vector.";
  return {{read(vector + "X"), read(vector + "Y", -1), read(vector + "Z", -1), read(vector + "W"),
           read("ViewLayer.Depth.Z")},
          {{read(kBeauty + "R"), Component::Red},
           {read(kBeauty + "G"), Component::Green},
           {read(kBeauty + "B"), Component::Blue}}};
}

void check_psnr(const Shot& shot) {
  CAPTURE(shot.name);
  CHECK(compute_psnr_db(shot, "layered") > shot.layered_db);
  CHECK(compute_psnr_db(shot, "classic") > shot.classic_db);
}

TEST_CASE("both methods keep their PSNR against path-traced blur") {
  std::ranges::for_each(kShots, check_psnr);
  check_psnr(kWideShot);
  check_psnr(kShotWithPasses);
}

TEST_CASE("colored AOVs keep their PSNR, as the comp multiplies them") {
  // Without the illumination correction, glossy scores 32.9.
  for (const auto& [lobe, min_db] : {std::pair("Diffuse", 42.4), {"Glossy", 38.9}}) {
    const auto read_product = [&](const std::string& file, const std::string& color) {
      const auto read = [&](const char* pass) {
        return read_plane(file, std::string("ViewLayer.") + lobe + pass + color);
      };
      const std::array planes{read(" Direct."), read(" Indirect."), read(" Color.")};
      return make_plane(planes[0].window(), [&](int x, int y) {
        return (planes[0].get(x, y) + planes[1].get(x, y)) * planes[2].get(x, y);
      });
    };
    CAPTURE(lobe);
    CHECK(compute_psnr_db(kShotWithPasses, "layered", read_product) > min_db);
  }
}

TEST_CASE("all of the CPU's targets agree to rounding") {
  for (const Shot& shot : kShots) {
    CAPTURE(shot.name);
    const Frame previous = read_frame(shot.file("sharp.0001"));
    const Frame frame = read_frame(shot.file("sharp.0002"));
    const Frame next = read_frame(shot.file("sharp.0003"));
    // Twice the usual angle turns patches further.
    for (const BlurSettings& settings :
         {BlurSettings{Method::Layered, {.angle_deg = 360}}, BlurSettings{Method::Classic}}) {
      std::vector<Plane> first;
      for_each_target([&] {
        const std::vector<Plane> blurred = blur(frame, {&previous, &next}, settings).beauty;
        if (first.empty()) first = blurred;
        for (std::size_t c = 0; c < first.size(); ++c)
          CHECK(compute_max_difference(blurred[c], first[c]) < 1e-5);
      });
    }
  }
}

}  // namespace
}  // namespace moblur::test
