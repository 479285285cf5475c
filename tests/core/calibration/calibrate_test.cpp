// Calibration gives the right encoding, or an error.

#include "moblur/calibrate.h"

#include <cmath>

#include "core/decode/encoding.h"
#include "moblur/error.h"
#include "support/render_fixture.h"

namespace moblur::test {
namespace {

using Shot = std::function<Scene(int frame)>;
using Encoder = std::function<Vec2(const Pixel&)>;

// In quarter pixels, with y down: neither is the preset's.
Vec2 encode_quarter_pixels(const Pixel& pixel) { return pixel.next * 4; }
const std::string kQuarters =
    "--motion-units pixels --motion-scale 0.25 --motion-flip none --motion-offset 0 "
    "--motion-direction forward --motion-second-pair none";

Calibration calibrate_shot(const Shot& shot, const Encoder& encode = encode_quarter_pixels,
                           int frames = 4, const std::vector<int>& requested = {}) {
  Footage footage{"shot", {}, [&](int frame) {
                    const Scene scene = shot(frame);
                    return std::vector{StoredFrame{
                        kFrame,
                        {{extract_plane(scene, [](const Pixel& p) { return p.rgba[0]; })}},
                        {extract_plane(scene, [&](const Pixel& p) { return encode(p).x; }),
                         extract_plane(scene, [&](const Pixel& p) { return encode(p).y; })},
                        extract_plane(scene, [](const Pixel& p) { return p.depth; })}};
                  }};
  for (int frame = 1; frame <= frames; ++frame) footage.frames.push_back(frame);
  footage.wanted = requested;
  return calibrate(footage);
}

std::string format_vector_options(const Calibration& actual) {
  return format_options(actual.convention.vectors);
}

Shot retexture_shot(const std::function<float(int frame, int x, const Pixel&)>& gray) {
  return [=](int frame) -> Scene {
    return [=](int x, int y) {
      Pixel pixel = make_crossing_scene(frame)(x, y);
      pixel.rgba[0] = gray(frame, x, pixel);
      return pixel;
    };
  };
}

TEST_CASE("a cut early in the shot misleads neither the vectors nor the depth") {
  const Calibration actual = calibrate_shot(
      [](int frame) {
        return frame < 3 ? make_approaching_scene(frame) : make_crossing_scene(frame - 3);
      },
      encode_quarter_pixels, 6);
  CHECK(format_vector_options(actual) == kQuarters);
  CHECK(actual.convention.depth.meaning == DepthMeaning::Z);
}

TEST_CASE("motion that starts late is measured for the frames that have it") {
  const Shot late = [](int frame) {
    return frame < 37 ? Scene(checkerboard) : make_crossing_scene(frame - 37);
  };
  CHECK(format_vector_options(calibrate_shot(late, encode_quarter_pixels, 40, {38})) == kQuarters);
}

TEST_CASE("a fade, a flicker, and plain surfaces under changing light are measured") {
  CHECK(format_vector_options(calibrate_shot(retexture_shot([](int frame, int, const Pixel& p) {
          return p.rgba[0] * static_cast<float>(frame - 1);
        }))) == kQuarters);
  CHECK(format_vector_options(calibrate_shot(retexture_shot([](int frame, int, const Pixel& p) {
          return p.rgba[0] * (frame % 2 == 0 ? 1.6F : 1);
        }))) == kQuarters);
  CHECK(format_vector_options(calibrate_shot(retexture_shot([](int, int x, const Pixel& p) {
          return p.depth < 10 ? static_cast<float>(x * x) / 2000 : 0.2F;
        }))) == kQuarters);
}

TEST_CASE("a repeating texture is given the simplest encoding that fits") {
  const Shot pan = [](int frame) -> Scene {
    return [=](int x, int y) {
      return make_surface_pixel(0.5F + 0.4F *
                                           std::sin(0.3927F * static_cast<float>(x - 12 * frame)) *
                                           std::sin(0.3927F * static_cast<float>(y - 3 * frame)),
                                {12, 3}, 10);
    };
  };
  CHECK(format_vector_options(calibrate_shot(pan, [](const Pixel& p) {
          return p.next;
        })).contains("pixels --motion-scale 1 --motion-flip none --motion-offset 0 "));
}

TEST_CASE("a marker for vectors that were not written is detected") {
  for (const auto& [offset, marker] : {std::pair(0.0F, -1.0F), {0.5F, 0.0F}}) {
    const auto encode = [at = offset, unwritten = marker](const Pixel& p) {
      return p.next == Vec2() ? Vec2{unwritten, unwritten} : Vec2{at, at} + p.next * (1.0F / 128);
    };
    const VectorEncoding actual = calibrate_shot(make_crossing_scene, encode).convention.vectors;
    CHECK(actual.offset == offset);
    CHECK(actual.unwritten == marker);
    CHECK(get_pixel_scale(actual, kFrame) == std::array{128.0, 128.0});
  }
}

// A near wall above a far one.
Scene make_two_depth_scene(int frame) {
  return [=](int x, int y) {
    const Vec2 velocity = y < 64 ? Vec2{9, 4} : Vec2{-10, 3};
    const Vec2 local = to_vec2(x, y) - velocity * static_cast<float>(frame);
    return make_surface_pixel(texture(local.x, local.y), velocity, y < 64 ? 4 : 12);
  };
}

TEST_CASE("values that no scale and offset turn into the motion are refused by their cause") {
  CHECK_THROWS_WITH_AS(
      calibrate_shot(make_two_depth_scene, [](const Pixel& p) { return p.next * p.depth; }),
      doctest::Contains("velocities in 3D"), Error);
  const auto encode_srgb = [](const Pixel& p) {
    const auto curve = [](float displacement) {
      return std::pow(0.5F + displacement / 36, 1 / 2.2F);
    };
    return Vec2{curve(p.next.x), curve(p.next.y)};
  };
  CHECK_THROWS_WITH_AS(calibrate_shot(make_approaching_scene, encode_srgb),
                       doctest::Contains("transfer curve"), Error);
  CHECK_THROWS_WITH_AS(calibrate_shot(make_crossing_scene, encode_srgb, 1),
                       doctest::Contains("transfer curve"), Error);
}

TEST_CASE("a still whose vectors are too short for pixels is refused with the options") {
  CHECK_THROWS_WITH_AS(
      calibrate_shot(
          make_crossing_scene, [](const Pixel& p) { return p.next * (1.0F / 64); }, 1),
      doctest::Contains("--motion-units"), Error);
}

}  // namespace
}  // namespace moblur::test
