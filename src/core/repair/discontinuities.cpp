// A vector that spans a jump does lead to the same image, but nothing moves along it. It shows as
// one step that is far longer than the steps before and after it. A pose held on twos is a jump
// between two steps of zero.

#include "core/repair/steps.h"

#include <algorithm>
#include <vector>

namespace moblur {
namespace {

// No animation in the plain and lit shots changes its speed by this factor within a frame, and
// back.
constexpr float kMinOutlierRatio = 4;
constexpr float kMinOutlierPx = 0.5F;
constexpr float kMaxRestPx = 0.01F;
// Where the next step is unknown, an outlier is a jump if it spans this fraction of the frame.
constexpr float kMinUnverifiedWidth = 0.1F;
constexpr ConsistencyTolerance kTolerance{2, 0.1F};
// Every fourth pixel votes, and a tile follows the votes of its 3x3 neighborhood.
constexpr int kVoteStepPx = 4;
constexpr int kMinVotes = 4;

bool is_velocity_outlier(Vec2 step, Vec2 adjacent) {
  // The squared test avoids the square roots for most pixels.
  const float change = squared_length(step - adjacent);
  return change > kMinOutlierRatio * kMinOutlierRatio * squared_length(adjacent) &&
         std::sqrt(change) > kMinOutlierRatio * length(adjacent) + kMinOutlierPx;
}

// Three consecutive steps toward `side`, of which the frame's vector is the middle one.
struct Steps {
  const MotionField& field;
  Side side;
  const MotionField* predecessor;
  const MotionField* successor;

  bool has_both_vectors() const { return has_vector(field, opposite(side)); }

  // The neighbor's step at `target`, if that shows the surface at `pixel`.
  std::optional<Vec2> find_step(const MotionField* neighbor, Pixel pixel, Pixel target) const {
    if (neighbor == nullptr || !has_vector(*neighbor, side) ||
        !contains(neighbor->window(), target))
      return std::nullopt;
    const bool is_same_surface =
        has_both_vectors()
            ? is_consistent(to_vec2(target - pixel), get_vector(*neighbor, opposite(side), target),
                            kTolerance)
            : is_depth_similar(get_depth(field, pixel), get_depth(*neighbor, target), 0.1F);
    return is_same_surface ? std::optional(get_vector(*neighbor, side, target)) : std::nullopt;
  }
  std::optional<Vec2> find_before(Pixel pixel) const {
    return has_both_vectors() ? -get_vector(field, opposite(side), pixel)
                              : find_step(predecessor, pixel, pixel);
  }
  std::optional<Vec2> find_after(Pixel pixel) const {
    return find_step(successor, pixel, pixel + round_to_pixel(get_vector(field, side, pixel)));
  }

  bool is_inside_surface(Pixel pixel) const {
    const Vec2 step = get_vector(field, side, pixel);
    return std::ranges::all_of(std::span(kNeighborOffsets).last(4), [&](Pixel offset) {
      return contains(field.window(), pixel + offset * 2) &&
             length(get_vector(field, side, pixel + offset * 2) - step) < 0.1F * length(step);
    });
  }
};

// All but the first count pixels whose step is an outlier against the one before.
struct Votes {
  int moving = 0;
  int jumping = 0;     // it is one against the next step too
  int continuing = 0;  // it is not
  int unverified = 0;  // it is long, and the next step is unknown
  int from_rest = 0;
  Vec2 step_before;  // summed over the jumping pixels

  void operator+=(const Votes& other) {
    moving += other.moving;
    jumping += other.jumping;
    continuing += other.continuing;
    unverified += other.unverified;
    from_rest += other.from_rest;
    step_before = step_before + other.step_before;
  }
  bool is_jump() const {
    return jumping + continuing >= kMinVotes ? jumping > continuing : unverified >= kMinVotes;
  }
  bool is_start() const { return !is_jump() && from_rest >= kMinVotes; }
};

void add_vote(const Steps& steps, Pixel pixel, Votes& votes) {
  const Vec2 step = get_vector(steps.field, steps.side, pixel);
  if (squared_length(step) < kMinOutlierPx * kMinOutlierPx) return;
  ++votes.moving;
  const std::optional<Vec2> before = steps.find_before(pixel);
  if (!before || !is_velocity_outlier(step, *before)) return;
  // With one vector, a blend at a silhouette would pass for an outlier.
  if (!steps.has_both_vectors() && !steps.is_inside_surface(pixel)) return;
  if (steps.has_both_vectors() && length(*before) < kMaxRestPx) ++votes.from_rest;
  if (const std::optional<Vec2> after = steps.find_after(pixel); !after) {
    const auto width = static_cast<float>(steps.field.window().width());
    if (steps.has_both_vectors() && length(step) > kMinUnverifiedWidth * width) ++votes.unverified;
  } else if (is_velocity_outlier(step, *after)) {
    ++votes.jumping;
    votes.step_before = votes.step_before + *before;
  } else {
    ++votes.continuing;
  }
}

}  // namespace

Discontinuities repair_discontinuities(const MotionField& field, Side side,
                                       const Sides<const MotionField*>& neighbors,
                                       const Shutter& shutter) {
  if (!has_vector(field, side) || field.is_instant) return {};
  const Steps steps{field, side, neighbors[opposite(side)], neighbors[side]};
  const TileGrid grid{field.window()};
  // Whole rows of tiles read memory in order.
  const TileGrid rows{grid.window, grid.window.width(), kTilePx};
  std::vector<Votes> votes(grid.count());
  parallel_for(rows.count(), [&](int row) {
    Votes* tiles = &votes[row * grid.columns()];
    for_each_step(rows.tile(row), kVoteStepPx, [&](int x, int y) {
      add_vote(steps, {x, y}, tiles[(x - grid.window.x0) / kTilePx]);
    });
  });
  std::vector<Votes> pooled(grid.count());
  double moving = 0;
  double jumping = 0;
  double starting = 0;
  for (int index = 0; index < grid.count(); ++index) {
    grid.for_each_adjacent(index, [&](int other) { pooled[index] += votes[other]; });
    moving += votes[index].moving;
    jumping += pooled[index].is_jump() ? votes[index].jumping + votes[index].unverified : 0;
    starting += pooled[index].is_start() ? votes[index].from_rest : 0;
  }
  if (jumping + starting == 0) return {};
  // If much of the image jumps, the camera does, and so all of it does.
  if (steps.has_both_vectors() && 2 * jumping > moving &&
      4 * moving * kVoteStepPx * kVoteStepPx > static_cast<double>(grid.window.area()))
    return {mirror_vectors(field, side), jumping / moving};

  // Positive if the exposure lies on the side of the step, and negative if on that of the rest.
  const double shutter_bias = (shutter.open_time() + shutter.close_time()) * time_of(side);
  // The step and the one before it.
  const auto repair_steps = [&](Pixel pixel) {
    const Votes& tile = pooled[grid.find_tile(pixel)];
    const Vec2 step = get_vector(field, side, pixel);
    const Vec2 stored = -get_vector(field, opposite(side), pixel);
    if (tile.is_jump()) {
      const Vec2 before =
          steps.has_both_vectors()
              ? stored
              : tile.step_before * (1 / static_cast<float>(std::max(tile.jumping, 1)));
      if (is_velocity_outlier(step, before)) return std::pair(before, before);
    } else if (tile.is_start() && length(stored) < kMaxRestPx) {
      // The only parabola that stays on one side of the pose has its vertex there.
      if (shutter_bias == 0) return std::pair(step, -step);
      return shutter_bias > 0 ? std::pair(step, step) : std::pair(stored, stored);
    }
    return std::pair(step, stored);
  };
  MotionField repaired =
      replace_vectors(field, side, [&](Pixel pixel) { return repair_steps(pixel).first; });
  repaired = replace_vectors(repaired, opposite(side),
                             [&](Pixel pixel) { return -repair_steps(pixel).second; });
  return {repaired, jumping / moving, starting / moving};
}

}  // namespace moblur
