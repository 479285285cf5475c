// Layers that are read again in bands give the same bits as layers that are held.

#include <doctest/doctest.h>

#include <atomic>
#include <cmath>

#include "moblur/error.h"
#include "support/planes.h"
#include "support/shadow_scene.h"

namespace moblur::test {
namespace {

// A color, an AOV divided by it, one with NaNs, a black layer and one with a small window.
Frame add_passes(Frame frame) {
  const Plane beauty = frame.beauty[0].plane;
  const Window window = beauty.window();
  const Plane color = make_random_plane(window, 1, SampleType::Half);
  const auto is_nonfinite = [&](int x, int y) {
    return (y - window.y0) % 16 % 15 == 0 && x % 37 == 0;
  };
  const auto get_sample = [&](int x, int y) {
    return is_nonfinite(x, y) ? NAN : beauty.get(x, y) / 2;
  };
  frame.layers = {{color},
                  {make_plane(window, get_sample, SampleType::Half)},
                  {make_plane(window, get_sample)},
                  {filled_plane(window, SampleType::Half, 0)},
                  {reframed(beauty, {window.x0 + 9, window.y0 + 40, window.x1, window.y0 + 70})}};
  frame.divided = {{1, 0}};
  return frame;
}

// It returns only the requested region, and counts the rows of the largest read.
Frame add_reader(Frame frame, std::atomic<int>& max_row_count) {
  frame.read_layers = [all = frame.layers, &max_row_count](std::span<const std::size_t> layers,
                                                           const Window& region) {
    if (layers.size() > 3) max_row_count = std::max(max_row_count.load(), region.height());
    std::vector<Plane> planes;
    for (const std::size_t layer : layers) {
      const Plane& whole = all[layer].plane;
      planes.push_back(reframed(whole, intersection(whole.window(), region)));
    }
    return planes;
  };
  return frame;
}

// Returns the largest row count of a read of more than three layers.
int check_equal_results(const std::function<Frame(float time)>& render,
                        const BlurSettings& settings) {
  std::atomic<int> max_row_count = 0;
  std::array<PreparedFrame, 3> held;
  std::array<PreparedFrame, 3> reread;
  for (int i = 0; i < 3; ++i) {
    const Frame frame = add_passes(render(static_cast<float>(i - 1)));
    held[i] = {frame, settings};
    reread[i] = {add_reader(frame, max_row_count), settings};
  }
  CHECK_FALSE(reread[1].frame().layers[0].plane);
  BlurResult expected = blur(held[1], {held[0], held[2]}, settings);
  BlurResult actual = blur(reread[1], {reread[0], reread[2]}, settings);
  CHECK(actual.nonfinite_samples == expected.nonfinite_samples);
  for (const bool is_masked : {false, true}) {
    if (is_masked) {
      const Plane mask = make_random_plane(expected.beauty[0].window(), 2);
      hold_sharp(held[1], mask, expected);
      hold_sharp(reread[1], mask, actual);
    }
    CHECK(is_identical(actual.beauty[0], expected.beauty[0]));
    for (std::size_t layer = 0; layer < expected.layers.size(); ++layer) {
      CAPTURE(layer);
      CHECK(is_identical(actual.layers[layer], expected.layers[layer]));
    }
  }
  return max_row_count;
}

TEST_CASE("layers that are read again follow objects that cross many bands") {
  const Scene scene{{-21, -9, 82, 380},
                    {{make_disc(17), make_waves(9), 4, {20, 150}, {9, 47}, {1, -2}, 0.3F},
                     {make_box(30, 14), make_waves(12), 6, {35, 180}, {-9, -35}},
                     {make_backdrop(), make_cells(9), 20, {}, {3, 5}}}};
  const auto render = [&](float time) { return scene.render_sharp(time); };
  CHECK(check_equal_results(render, make_settings(Method::Layered, 180)) <
        scene.window.height() / 2);
  check_equal_results(render, make_settings(Method::Classic, 180));
  check_equal_results(render, make_settings(Method::Layered, 0));
}

TEST_CASE("layers that are read again get the illumination correction") {
  // The wide one has a proxy that is smaller than itself.
  for (const int width : {192, 1040}) {
    const MovingShadowScene scene{.window = {0, 0, width, 112}, .shape_velocity = {22, 6}};
    CHECK(scene.render_blurred().moves);
    check_equal_results([&](float time) { return scene.render_sharp(time); }, {});
  }
}

TEST_CASE("many layers are never read whole at once, with divided passes or differing windows") {
  constexpr int kLayerCount = 24;
  for (const Method method : {Method::Layered, Method::Classic}) {
    const BlurSettings settings{method};
    std::int64_t max_sample_count = 0;
    const auto prepare = [&](int time) {
      const Window window{3 * time, 7 * time, 90, 768 + 11 * time};
      const MovingShadowScene scene{
          .window = window, .velocity = {2, 9}, .shape_velocity = {20, 0}};
      Frame frame = scene.render_sharp(static_cast<float>(time));
      frame.layers.resize(kLayerCount, frame.layers[0]);
      for (std::size_t layer = 2; layer < kLayerCount; ++layer) frame.divided.push_back({layer, 1});
      frame.read_layers = [&, all = frame.layers](std::span<const std::size_t> layers,
                                                  const Window& region) {
        max_sample_count = std::max(max_sample_count, std::ssize(layers) * region.area());
        std::vector<Plane> planes;
        for (const std::size_t layer : layers) planes.push_back(reframed(all[layer].plane, region));
        return planes;
      };
      return PreparedFrame(frame, settings);
    };
    const BlurResult result = blur(prepare(0), {prepare(-1), prepare(1)}, settings);
    CHECK(max_sample_count > 0);
    CHECK(max_sample_count < kLayerCount * result.layers[0].window().area() / 4);
  }
}

TEST_CASE("a mask skips the layers and pixels that were removed from a result") {
  const PreparedFrame frame = add_passes(
      Scene{{0, 0, 64, 96}, {{make_backdrop(), make_cells(9), 20, {}, {3, 5}}}}.render_sharp());
  const Window crop{10, 20, 30, 50};
  BlurResult result = blur(frame, {}, {});
  result.layers.clear();
  result.beauty[0] = reframed(result.beauty[0], crop);
  hold_sharp(frame, filled_plane({0, 0, 64, 96}, SampleType::Float, 1), result);
  CHECK(is_identical(result.beauty[0], reframed(frame.frame().beauty[0].plane, crop)));
}

TEST_CASE("a layer that comes back as another type is an error") {
  Frame frame = add_passes(
      Scene{{0, 0, 64, 96}, {{make_backdrop(), make_cells(9), 20, {}, {3, 5}}}}.render_sharp());
  frame.read_layers = [](std::span<const std::size_t> layers, const Window& region) {
    return std::vector(layers.size(), filled_plane(region, SampleType::Float, 0));
  };
  CHECK_THROWS_WITH_AS(blur(frame, {}, {}), doctest::Contains("another type"), Error);
}

}  // namespace
}  // namespace moblur::test
