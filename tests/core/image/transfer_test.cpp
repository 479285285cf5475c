#include "moblur/transfer.h"

#include <doctest/doctest.h>

#include <cmath>

#include "support/approx.h"
#include "support/planes.h"

namespace moblur {
namespace {

float decode_value(float stored, const Transfer& transfer) {
  return decoded(filled_plane({0, 0, 1, 1}, SampleType::Float, stored), transfer).get(0, 0);
}

TEST_CASE("each curve passes through its standard's points") {
  test::for_each_target([] {
    CHECK(decode_value(0.5F, {Curve::Srgb}) == test::approx(0.214041));
    CHECK(decode_value(0.02F, {Curve::Srgb}) == test::approx(0.02 / 12.92));
    CHECK(decode_value(0.40885F, {Curve::Rec709}) == test::approx(0.18, 3e-5));
    CHECK(std::abs(decode_value(95.0F / 1023, {Curve::Cineon})) < 1e-6);
    CHECK(decode_value(685.0F / 1023, {Curve::Cineon}) == test::approx(1));
    CHECK(decode_value(1, {Curve::Cineon}) == test::approx(13.52, 1e-3));
    CHECK(decode_value(0.5F, {Curve::Gamma, 2}) == test::approx(0.25));
    CHECK(decode_value(7, {Curve::Linear}) == 7);
  });
}

TEST_CASE("every 16-bit code survives a trip through linear light") {
  const Plane codes = test::make_plane(
      {0, 0, 256, 256}, [](int x, int y) { return static_cast<float>(256 * y + x) / 65535; });
  test::for_each_target([&] {
    for (const Curve curve :
         {Curve::Srgb, Curve::Rec709, Curve::Cineon, Curve::Gamma, Curve::Hlg}) {
      CHECK(test::compute_max_difference(encoded(decoded(codes, {curve}), {curve}), codes) <
            0.1 / 65535);
    }
    // Within a code: PQ's exponent of 79 magnifies the rounding of floats.
    CHECK(test::compute_max_difference(encoded(decoded(codes, {Curve::Pq}), {Curve::Pq}), codes) <
          1.0 / 65535);
  });
}

TEST_CASE("curves apply to straight color, however it is stored") {
  const auto pixel = [](float value) {
    return filled_plane({3, 4, 4, 5}, SampleType::Half, value);
  };
  const Transfer square{Curve::Gamma, 2};
  const StoredAlpha straight{pixel(0.25F), false};
  const StoredAlpha premultiplied{pixel(0.25F), true};
  CHECK(decoded(pixel(0.5F), square, straight).get(3, 4) == test::approx(0.0625));
  CHECK(decoded(pixel(0.125F), square, premultiplied).get(3, 4) == test::approx(0.0625));
  CHECK(encoded(pixel(0.0625F), square, straight).get(3, 4) == test::approx(0.5));
  CHECK(encoded(pixel(0.0625F), square, premultiplied).get(3, 4) == test::approx(0.125));
  CHECK(decoded(pixel(0.5F), square, {pixel(0), false}).get(3, 4) == 0);
  CHECK(decoded(pixel(0.5F), square, {pixel(0), true}).get(3, 4) == test::approx(0.25));
}

TEST_CASE("PQ and HLG have the values of ITU-R BT.2100, with reference white at 1") {
  const auto make_level = [](float value) {
    return filled_plane({0, 0, 1, 1}, SampleType::Float, value);
  };
  test::for_each_target([&] {
    for (const auto& [curve, stored, linear] : {std::tuple(Curve::Pq, 0.0F, 0.0F),
                                                {Curve::Pq, 0.58069F, 1.0F},
                                                {Curve::Pq, 1.0F, 10000.0F / 203},
                                                {Curve::Hlg, 0.25F, 0.25F / 3.17955F},
                                                {Curve::Hlg, 0.75F, 1.0F},
                                                {Curve::Hlg, 1.0F, 12 / 3.17955F}}) {
      CHECK(std::abs(decoded(make_level(stored), {curve}).get(0, 0) - linear) <= 3e-4 * linear);
      CHECK(std::abs(encoded(make_level(linear), {curve}).get(0, 0) - stored) < 3e-5);
    }
  });
}

}  // namespace
}  // namespace moblur
