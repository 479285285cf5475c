#include <Imath/half.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/image/nonfinite.h"
#include "core/image/proxy.h"
#include "core/image/sampling.h"
#include "support/planes.h"

namespace moblur::test {
namespace {

Plane make_signed_noise(SampleType type) {
  const Plane noise = make_random_plane({-7, 3, 70, 9}, 5);
  return make_plane(noise.window(), [&](int x, int y) { return 9 * noise.get(x, y) - 6; }, type);
}

TEST_CASE("a region's range is that of its samples, and shows any that is not finite") {
  for_each_target([] {
    for (const SampleType type : {SampleType::Half, SampleType::Float}) {
      for (const int width : {1, 7, 8, 17, 33, 70}) {
        Plane plane = make_signed_noise(type);
        const Window region{-5, 4, width - 5, 7};
        Range expected{INFINITY, -INFINITY};
        for_each_pixel(region, [&](int x, int y) {
          expected = unite_ranges(expected, {plane.get(x, y), plane.get(x, y)});
        });
        plane.set(region.x1, 5, NAN);
        CHECK(compute_range(plane, region).min == expected.min);
        CHECK(compute_range(plane, region).max == expected.max);
        for (const float bad : {NAN, -NAN, INFINITY, -INFINITY}) {
          plane.set(region.x1 - 1, 6, bad);
          CHECK_FALSE(compute_range(plane, region).is_finite());
        }
      }
    }
  });
}

TEST_CASE("a plane of one integer is constant") {
  CHECK(replace_nonfinite(filled_plane({0, 0, 40, 20}, SampleType::Uint, 7)).range.get_constant() ==
        7);
}

TEST_CASE("a proxy is the box filter of its frame, with zeros outside the data window") {
  for (const SampleType type : {SampleType::Half, SampleType::Float}) {
    const Plane plane = make_signed_noise(type);
    for (const int factor : {1, 2, 3}) {
      const ProxyTransform transform{{-10, 1, 74, 13}, factor};
      const Window window = transform.get_proxy_window();
      Image<Color> first;
      for_each_target([&] {
        Image<Color> proxy(window);
        downsample_box({SourceChannel{plane}}, plane.window(), transform, window, proxy);
        if (!first) first = proxy;
        int mismatch_count = 0;
        for_each_pixel(window, [&](int x, int y) {
          const Window cell = transform.to_frame(get_neighborhood({x, y}, 0));
          const double mean = compute_sum(reframed(plane, cell)) / (factor * factor);
          mismatch_count +=
              std::abs(proxy(x, y)[0] - mean) > 1e-5 || proxy(x, y)[0] != first(x, y)[0];
        });
        CHECK(mismatch_count == 0);
      });
    }
  }
}

TEST_CASE("every half converts exactly, both ways") {
  const Window window{0, 0, 0x10000, 1};
  Plane halves(window, SampleType::Half);
  for (int bits = 0; bits < window.x1; ++bits) *halves.at<std::uint16_t>(bits, 0) = bits;
  for_each_target([&] {
    std::vector<float> floats(window.x1);
    read_floats(halves, window, floats.data(), 0);
    Plane round_trip(window, SampleType::Half);
    write_floats(round_trip, window, floats.data(), 0);
    int mismatch_count = 0;
    for (int bits = 0; bits < window.x1; ++bits) {
      const float expected = imath_half_to_float(bits);
      const bool is_equal =
          std::isnan(expected)
              ? std::isnan(floats[bits]) && std::isnan(round_trip.get(bits, 0))
              : floats[bits] == expected && *round_trip.at<std::uint16_t>(bits, 0) == bits;
      mismatch_count += static_cast<int>(!is_equal);
    }
    CHECK(mismatch_count == 0);
  });
}

TEST_CASE("reads beyond the window give zero or the nearest sample") {
  const Window window{-5, 3, 18, 9};
  for (const SampleType type : {SampleType::Half, SampleType::Float, SampleType::Uint}) {
    const Plane plane = make_random_plane(window, 1, type);
    for (const Window& region :
         {grown(window, 3, 2), Window{-30, 0, -20, 5}, {20, 10, 25, 12}, {0, 4, 3, 6}}) {
      for (const Outside outside : {Outside::Zero, Outside::Nearest}) {
        Plane read(region, SampleType::Float);
        read_floats(plane, region, read.at<float>(region.x0, region.y0), read.stride_bytes() / 4,
                    outside);
        CHECK(is_identical(read, make_plane(region, [&](int x, int y) {
                             if (outside == Outside::Zero && !window.contains(x, y)) return 0.0F;
                             return plane.get(std::clamp(x, window.x0, window.x1 - 1),
                                              std::clamp(y, window.y0, window.y1 - 1));
                           })));
      }
    }
  }
}

TEST_CASE("reframing keeps the bits and fills the rest") {
  const Plane plane = make_random_plane({-5, 3, 18, 40}, 2, SampleType::Half);
  const Plane wider = reframed(plane, grown(plane.window(), 20, 1), 7);
  CHECK(is_identical(reframed(wider, plane.window()), plane));
  CHECK(wider.get(-6, 3) == 7);
}

TEST_CASE("a view reads and writes one channel of an image that is interleaved and bottom-up") {
  const Window window{-1, 4, 1, 6};
  std::array<float, 8> pairs{1, 2, 3, 4, 5, 6, 7, 8};
  const Plane plane = InputView{&pairs[5], window, SampleType::Float, 8, -16};
  CHECK(plane.get(-1, 4) == 6);
  CHECK(plane.get(0, 5) == 4);
  copy_to(plane, {&pairs[4], window, SampleType::Float, 8, -16});
  CHECK(pairs == std::array<float, 8>{2, 2, 4, 4, 6, 6, 8, 8});
}

}  // namespace
}  // namespace moblur::test
