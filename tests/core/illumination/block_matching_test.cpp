#include "core/illumination/block_matching.h"

#include <doctest/doctest.h>

#include "support/planes.h"
#include "support/shadow_scene.h"

namespace moblur::test {
namespace {

constexpr Window kWindow{0, 0, 160, 112};

// Matches the blocks of `region`, with `pattern` translating by `velocity` over a static surface.
// Returns the number of displacements that are off by a cell of 2 pixels or more.
int count_mismatches(const Pattern& pattern, Vec2 velocity, const Window& region,
                     Sides<bool> has_neighbor = {true, true}) {
  const auto make_residuals = [&](int time) {
    const Image<Color> image = make_image(kWindow, [&](int x, int y) {
      const float value = pattern(to_vec2(x, y) - velocity * static_cast<float>(time));
      return Color{value, value, value, 0};
    });
    return make_image(kWindow, [&](int x, int y) { return get_gradient(image, x, y); });
  };
  const Image<Vec2> zero(kWindow, Vec2{});
  const ProxyFrame frame{
      Image<Color>(kWindow, Color{}), {zero, zero}, FlagImage(kWindow, kHasGradient)};
  const Image<Gradient> residuals = make_residuals(0);
  Sides<Image<Gradient>> targets;
  for (const Side side : kSides) {
    if (has_neighbor[side]) targets[side] = make_residuals(time_of(side));
  }
  std::vector<Block> blocks;
  for_each_pixel(to_level(region, kBlockPx), [&](int column, int row) {
    if (l1_norm(sample_binomial(residuals, column * kBlockPx + 1, row * kBlockPx + 1)) > 0.02F)
      blocks.push_back({column, row});
  });
  REQUIRE(blocks.size() > 10);
  match_blocks(frame, residuals, targets, blocks);
  int mismatch_count = 0;
  for (const Block& block : blocks) {
    for (const Side side : kSides) {
      const Vec2 error = block.displacement[side] - velocity * static_cast<float>(time_of(side));
      mismatch_count += has_neighbor[side] && std::max(std::abs(error.x), std::abs(error.y)) >= 2;
    }
  }
  return mismatch_count;
}

TEST_CASE(
    "block matching finds whole-cell translations of a texture up to its range, on every target") {
  for_each_target([] {
    for (const Vec2 velocity : {Vec2{}, {6, -4}, {-14, 8}, {56, 0}, {-56, 36}, {2, -36}}) {
      INFO(velocity.x, " ", velocity.y);
      CHECK(count_mismatches(make_cells(5), velocity, {64, 40, 96, 72}) == 0);
    }
  });
}

TEST_CASE("block matching works with either neighbor alone") {
  CHECK(count_mismatches(make_cells(5), {18, -8}, {64, 40, 96, 72}, {true, false}) == 0);
  CHECK(count_mismatches(make_cells(5), {18, -8}, {64, 40, 96, 72}, {false, true}) == 0);
}

TEST_CASE("block matching finds any translation of a soft outline to within a cell") {
  const Pattern disc = [shape = make_disc(14)](Vec2 point) {
    return std::clamp(0.5F - shape(point - Vec2{80, 56}) / 4, 0.0F, 1.0F);
  };
  for (const Vec2 velocity : {Vec2{-13, 7}, {20.6F, -3.3F}})
    CHECK(count_mismatches(disc, velocity, kWindow) == 0);
}

TEST_CASE("blocks on a straight edge get their motion along it from the corners") {
  const Pattern square = [shape = make_box(22, 22)](Vec2 point) {
    return std::clamp(0.5F - shape(point - Vec2{80, 56}) / 3, 0.0F, 1.0F);
  };
  CHECK(count_mismatches(square, {10, 6}, kWindow) == 0);
}

}  // namespace
}  // namespace moblur::test
