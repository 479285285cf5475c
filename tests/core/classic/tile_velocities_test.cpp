#include "core/classic/tile_velocities.h"

#include <doctest/doctest.h>

#include <random>

#include "core/motion/field.h"
#include "support/planes.h"

namespace moblur::test {
namespace {

const ShutterInterval kOneFrame({.angle_deg = 360}, INFINITY);

// Nine tiles by nine, of which the middle one moves.
TileVelocities dilate_center_tile(Vec2 velocity, const ShutterInterval& interval = kOneFrame) {
  TileVelocities tiles{{{0, 0, 288, 288}}, std::vector<Vec2>(81)};
  tiles.velocity[40] = velocity;
  return dilate_tiles(tiles, interval);
}

TEST_CASE("each tile gets its fastest velocity") {
  const Window window{-3, 5, 74, 72};
  const MotionField field{make_random_plane(window, 1), make_random_plane(window, 2),
                          make_random_plane(window, 3), make_random_plane(window, 4),
                          make_random_plane(window, 5)};
  for_each_target([&] {
    const TileVelocities tiles = reduce_tiles(field, kOneFrame);
    REQUIRE(tiles.velocity.size() == 9);
    for (int index = 0; index < 9; ++index) {
      const Window tile = tiles.grid.tile(index);
      Vec2 fastest;
      for (int y = tile.y0; y < tile.y1; ++y) {
        for (int x = tile.x0; x < tile.x1; ++x) {
          if (length(get_velocity(field, {x, y})) > length(fastest))
            fastest = get_velocity(field, {x, y});
        }
      }
      CHECK(tiles.velocity[index] == fastest);
    }
  });
}

TEST_CASE("a diagonal neighbor counts only if the streak heads into it") {
  const auto is_reached = [](Vec2 velocity, int column, int row) {
    return dilate_center_tile(velocity).velocity[row * 9 + column] == velocity;
  };
  CHECK(is_reached({30, 0}, 4, 3));
  CHECK_FALSE(is_reached({30, 0}, 5, 5));
  CHECK(is_reached({30, 30}, 5, 5));
  CHECK(is_reached({30, 30}, 3, 3));
  CHECK_FALSE(is_reached({30, 30}, 5, 3));
}

TEST_CASE("a long streak reaches the tiles that it passes over, and none that it stays clear of") {
  std::mt19937 random(3);
  std::uniform_real_distribution<float> speed(-250, 250);
  for (int iteration = 0; iteration < 40; ++iteration) {
    const Vec2 velocity{speed(random), speed(random)};
    const ShutterInterval interval(
        {360, iteration % 2 == 0 ? ShutterPhase::Center : ShutterPhase::Start}, INFINITY);
    const TileVelocities tiles = dilate_center_tile(velocity, interval);
    for (int index = 0; index < 81; ++index) {
      const Vec2 offset = to_vec2(index % 9 - 4, index / 9 - 4) * 32;
      float min_distance = INFINITY;
      for (int step = 0; step <= 400; ++step) {
        const Vec2 gap = velocity * (interval.open + static_cast<float>(step) / 400) - offset;
        min_distance = std::min(min_distance, std::max(std::abs(gap.x), std::abs(gap.y)));
      }
      if (min_distance < 31) CHECK(tiles.velocity[index] == velocity);
      if (min_distance > 33 && length(offset) > 32) CHECK(tiles.velocity[index] == Vec2{});
    }
  }
}

}  // namespace
}  // namespace moblur::test
