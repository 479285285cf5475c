#include "core/image/poisson_solver.h"

#include <doctest/doctest.h>

#include <cmath>

namespace moblur::test {
namespace {

// Not a whole number of tiles.
constexpr Window kWindow{0, 0, 83, 53};

bool select_all(const Window& /*tile*/) { return true; }

Image<Color> make_test_image() {
  return make_image(kWindow, [](int x, int y) {
    const auto [u, v] = to_vec2(x, y);
    return Color{std::sin(u / 9) * std::cos(v / 7), x > 40 ? 1.0F : 0.0F, u / 80 - v / 50, 0};
  });
}

// Solves for the gradients of `image`. Differences for which is_linked(from, to) fails get no
// weight and a wrong value.
template <class Predicate>
Image<Color> reconstruct(const Image<Color>& image, const TileMask& domain, Predicate is_linked,
                         int iterations) {
  const Image<Vec2> weights = make_image(kWindow, [&](int x, int y) {
    const auto get_weight = [&](Pixel to) {
      return domain.contains(x, y) && domain.contains(to.x, to.y) && is_linked(Pixel{x, y}, to);
    };
    return to_vec2(get_weight({x + 1, y}), get_weight({x, y + 1}));
  });
  const Image<Gradient> gradients = make_image(kWindow, [&](int x, int y) {
    const Gradient exact = get_gradient(image, x, y);
    return Gradient{exact.x + 5 * (1 - weights(x, y).x), exact.y + 5 * (1 - weights(x, y).y)};
  });
  return solve_poisson(domain, gradients, weights, iterations);
}

bool link_all(Pixel /*from*/, Pixel /*to*/) { return true; }

// The largest difference between the two images' gradients within `region`.
float compute_gradient_error(const Image<Color>& actual, const Image<Color>& expected,
                             const Window& region) {
  float error = 0;
  for_each_pixel({region.x0, region.y0, region.x1 - 1, region.y1 - 1}, [&](int x, int y) {
    error = std::max(error, l1_norm(get_gradient(actual, x, y) - get_gradient(expected, x, y)));
  });
  return error;
}

TEST_CASE("the Poisson solver converges to the image whose gradients it is given") {
  const Image<Color> expected = make_test_image();
  const auto compute_error = [&](int iterations) {
    const Image<Color> actual = reconstruct(expected, {kWindow, select_all}, link_all, iterations);
    return compute_gradient_error(actual, expected, kWindow);
  };
  CHECK(compute_error(4) < 0.25F * compute_error(1));
  CHECK(compute_error(20) < 0.002F);
}

TEST_CASE("the Poisson solver ignores differences with zero weight") {
  const Image<Color> expected = make_test_image();
  const auto is_linked = [](Pixel from, Pixel to) { return (from.x < 29) == (to.x < 29); };
  const Image<Color> actual = reconstruct(expected, {kWindow, select_all}, is_linked, 20);
  CHECK(compute_gradient_error(actual, expected, {0, 0, 29, 53}) < 0.02F);
  CHECK(compute_gradient_error(actual, expected, {29, 0, 83, 53}) < 0.02F);
}

TEST_CASE("the Poisson solver gives zero outside its domain, and for a channel with no gradients") {
  constexpr Window kDomain{16, 8, 64, 40};
  const TileMask domain(kWindow,
                        [&](const Window& tile) { return kDomain.contains(tile.x0, tile.y0); });
  const Image<Color> expected = make_test_image();
  const Image<Color> actual = reconstruct(expected, domain, link_all, 20);
  CHECK(compute_gradient_error(actual, expected, kDomain) < 0.02F);
  float magnitude = 0;
  for_each_pixel(kWindow, [&](int x, int y) {
    magnitude += kDomain.contains(x, y) ? std::abs(actual(x, y)[3]) : l1_norm(actual(x, y));
  });
  CHECK(magnitude == 0);
}

}  // namespace
}  // namespace moblur::test
