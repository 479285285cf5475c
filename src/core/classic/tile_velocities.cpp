#include "core/classic/tile_velocities.h"

#include <algorithm>

#include "core/image/preload.h"

namespace moblur {
namespace {

// Calls visit(index) for the tiles that `tile` passes over at this velocity, row by row.
template <class Visit>
void for_each_swept(const TileGrid& grid, const Window& tile, Vec2 velocity,
                    const ShutterInterval& interval, Visit visit) {
  const auto get_shift_range = [](float speed, float from, float to) {
    return std::pair(round_int(std::min(speed * from, speed * to)),
                     round_int(std::max(speed * from, speed * to)));
  };
  const auto [up, down] = get_shift_range(velocity.y, interval.open, interval.close);
  const Window column{tile.x0, tile.y0 + up, tile.x0 + 1, tile.y1 + down};
  grid.for_each_touching(column, [&](int index) {
    const Window row = grid.tile(index);
    float from = interval.open;
    float to = interval.close;
    if (velocity.y != 0) {
      const float entry_time = (static_cast<float>(row.y0 - tile.y1) + 0.5F) / velocity.y;
      const float exit_time = (static_cast<float>(row.y1 - tile.y0) - 0.5F) / velocity.y;
      from = std::clamp(std::min(entry_time, exit_time), interval.open, interval.close);
      to = std::clamp(std::max(entry_time, exit_time), interval.open, interval.close);
    }
    const auto [left, right] = get_shift_range(velocity.x, from, to);
    grid.for_each_touching({tile.x0 + left, row.y0, tile.x1 + right, row.y1}, visit);
  });
}

// Calls visit_target(tile, velocity) for each velocity and each tile that it can reach.
template <class Visit>
void for_each_reached_tile(const TileVelocities& tiles, const ShutterInterval& interval,
                           Visit visit_target) {
  for (int index = 0; index < tiles.grid.count(); ++index) {
    const Vec2 velocity = tiles.velocity[index];
    if (velocity == Vec2{}) continue;
    const auto visit = [&](int target) { visit_target(target, velocity); };
    const Window tile = tiles.grid.tile(index);
    tiles.grid.for_each_touching(grown(tile, 1, 0), visit);
    tiles.grid.for_each_touching(grown(tile, 0, 1), visit);
    for_each_swept(tiles.grid, tile, velocity, interval, visit);
  }
}

}  // namespace

TileVelocities reduce_tiles(const MotionField& field, const ShutterInterval& interval) {
  const TileGrid grid{field.window()};
  std::vector<Vec2> fastest(grid.count());
  for_each_tile(grid, std::span<const Plane>(copy_planes(field)).first(4), 0, [&](int index) {
    Vec2 best;
    for_each_pixel(grid.tile(index), [&, previous = FlowView(field, Side::Previous),
                                      next = FlowView(field, Side::Next)](int x, int y) {
      const Vec2 velocity =
          (next.get_displacement({x, y}) - previous.get_displacement({x, y})) * 0.5F;
      if (squared_length(velocity) > squared_length(best)) best = velocity;
    });
    fastest[index] = best * interval.get_speed_scale(length(best));
  });
  return {grid, std::move(fastest)};
}

TileVelocities dilate_tiles(const TileVelocities& tiles, const ShutterInterval& interval) {
  TileVelocities dilated = tiles;
  for_each_reached_tile(tiles, interval, [&](int target, Vec2 velocity) {
    Vec2& current = dilated.velocity[target];
    if (dot(velocity, velocity) > dot(current, current)) current = velocity;
  });
  return dilated;
}

TileVelocities find_crossing_velocities(const TileVelocities& tiles, const TileVelocities& dilated,
                                        const ShutterInterval& interval) {
  constexpr float kMinSine = 0.4F;
  TileVelocities crossing = dilated;
  for_each_reached_tile(tiles, interval, [&](int target, Vec2 velocity) {
    const Vec2 dominant = dilated.velocity[target];
    const float sideways = std::abs(cross(dominant, velocity));
    Vec2& current = crossing.velocity[target];
    if (sideways > kMinSine * length(dominant) * length(velocity) &&
        length(velocity) * interval.get_max_offset() > 2 &&
        sideways > std::abs(cross(dominant, current))) {
      current = velocity;
    }
  });
  return crossing;
}

}  // namespace moblur
