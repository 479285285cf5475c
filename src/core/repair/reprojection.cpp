#include "core/repair/reprojection.h"

#include <Imath/ImathMatrix.h>

namespace moblur {
namespace {

// Sets row `y` of the vectors to `side` in `result` to the reprojection's, times `sign`.
void reproject_row(const MotionField& field, const Reprojection& reprojection, float sign,
                   ReprojectionScope scope, Side side, int y, MotionField& result) {
  // The identity is subtracted, so that a slow camera's motion is not lost to rounding.
  std::array<std::array<float, 3>, 3> terms;  // per x, per inverse depth, and constant
  for (int i = 0; i < 3; ++i) {
    auto row = reprojection[i];
    row[i] -= reprojection[2][2];
    terms[i] = {static_cast<float>(row[0]), static_cast<float>(row[3]),
                static_cast<float>((y + 0.5) * row[1] + row[2])};
  }
  const auto unit = static_cast<float>(reprojection[2][2]);
  const int left = field.window().x0;
  const auto get_row = [&](auto* plane) { return plane->template at<float>(left, y); };
  const float* depths = get_row(&field.depth);
  const auto [old_x, old_y] = get_vector_planes(field, side);
  const auto [other_x, other_y] = get_vector_planes(field, opposite(side));
  const std::array stored{get_row(old_x), get_row(old_y), get_row(other_x), get_row(other_y)};
  float* xs = get_row(get_vector_planes(result, side)[0]);
  float* ys = get_row(get_vector_planes(result, side)[1]);
  const int width = field.window().width();
  const float min_depth = scope == ReprojectionScope::All ? 0 : INFINITY;
  const float max_stored_px = scope == ReprojectionScope::All ? INFINITY : 0;
#pragma GCC ivdep  // NOLINT(clang-diagnostic-unknown-pragmas)
  for (int i = 0; i < width; ++i) {
    const Vec2 center = to_vec2(left + i, y) + Vec2{0.5F, 0.5F};
    const auto evaluate = [&, inverse_depth = 1 / depths[i]](int row) {
      return center.x * terms[row][0] + inverse_depth * terms[row][1] + terms[row][2];
    };
    const float w = evaluate(2) + unit;
    // A point behind the other camera has no position in its image.
    const Vec2 vector =
        (Vec2{evaluate(0), evaluate(1)} - center * evaluate(2)) * (w > 0 ? sign / w : 0);
    const Vec2 old{stored[0][i], stored[1][i]};
    const float stored_px = l1_norm(old) + l1_norm(Vec2{stored[2][i], stored[3][i]});
    const bool is_in_scope = depths[i] >= min_depth && stored_px <= max_stored_px;
    xs[i] = is_in_scope ? vector.x : old.x;
    ys[i] = is_in_scope ? vector.y : old.y;
  }
}

}  // namespace

Vec2 reproject_point(const Reprojection& reprojection, Vec2 position, float depth) {
  const auto evaluate = [&](int i) {
    const auto& row = reprojection[i];
    return (position.x + 0.5) * row[0] + (position.y + 0.5) * row[1] + row[2] + row[3] / depth;
  };
  const double w = evaluate(2) > 0 ? evaluate(2) : NAN;
  return {static_cast<float>(evaluate(0) / w - 0.5), static_cast<float>(evaluate(1) / w - 0.5)};
}

Reprojection invert_at_infinity(const Reprojection& reprojection) {
  Imath::M33d matrix;
  for (int i = 0; i < 9; ++i) matrix[i / 3][i % 3] = reprojection[i / 3][i % 3];
  matrix.invert();
  Reprojection inverse{};
  for (int i = 0; i < 9; ++i) inverse[i / 3][i % 3] = matrix[i / 3][i % 3];
  return inverse;
}

MotionField reproject_motion(const MotionField& field,
                             const Sides<std::optional<Reprojection>>& reprojections,
                             ReprojectionScope scope) {
  MotionField result = field;
  for (Plane* plane : get_vector_planes(result)) *plane = Plane(field.window(), SampleType::Float);
  for_each_band(field.window(), [&](const Window& band) {
    for (int y = band.y0; y < band.y1; ++y) {
      for (const Side side : kSides) {
        const bool is_known = reprojections[side].has_value();
        reproject_row(field, *reprojections[is_known ? side : opposite(side)], is_known ? 1 : -1,
                      scope, side, y, result);
      }
    }
  });
  if (scope == ReprojectionScope::All) {
    result.has_previous = reprojections.previous.has_value();
    result.has_next = reprojections.next.has_value();
  }
  return result;
}

}  // namespace moblur
