#include "core/repair/unidirectional_flow.h"

namespace moblur {

std::optional<Matrix2> UnidirectionalFlow::compute_gradient(Pixel pixel) const {
  const Window interior = grown(window, -1, -1);
  if (interior.empty()) return std::nullopt;
  pixel = clamp_to_window(pixel, interior);
  const Vec2 center = get_displacement(pixel);
  const Vec2 left = center - get_displacement(pixel - Pixel{1, 0});
  const Vec2 right = get_displacement(pixel + Pixel{1, 0}) - center;
  const Vec2 up = center - get_displacement(pixel - Pixel{0, 1});
  const Vec2 down = get_displacement(pixel + Pixel{0, 1}) - center;
  const float first_order = squared_length(right) + squared_length(down);
  const float second_order = squared_length(right - left) + squared_length(down - up);
  // The last term is the rounding of half floats.
  if (first_order > 2 * kMaxSurfaceStepPx * kMaxSurfaceStepPx ||
      second_order >
          0.005F + 4 * noise_variance + 0.02F * first_order + 4e-6F * squared_length(center))
    return std::nullopt;
  return Matrix2{(left + right) * 0.5F, (up + down) * 0.5F};
}

std::optional<Matrix2> UnidirectionalFlow::compute_inverse_jacobian(Pixel pixel) const {
  const std::optional<Matrix2> gradient = compute_gradient(pixel);
  if (!gradient || (kIdentity2 + *gradient).determinant() < 0.2F) return std::nullopt;
  return (kIdentity2 + *gradient).inverse();
}

bool UnidirectionalFlow::is_unblended(Pixel pixel) const {
  constexpr float kMinBlendFraction = 0.02F;  // tuned on `sparks`
  if (!contains(grown(window, -1, -1), pixel)) return false;
  const Vec2 center = get_displacement(pixel);
  const auto is_blend_along = [&](Pixel axis) {
    const Vec2 before = center - get_displacement(pixel - axis);
    const Vec2 after = get_displacement(pixel + axis) - center;
    const float step = std::max(squared_length(before), squared_length(after));
    return step > kMaxSurfaceStepPx * kMaxSurfaceStepPx &&
           dot(before, after) > kMinBlendFraction * step;
  };
  return std::ranges::none_of(std::array<Pixel, 4>{{{1, 0}, {0, 1}, {1, 1}, {1, -1}}},
                              is_blend_along);
}

std::optional<Vec2> UnidirectionalFlow::interpolate(Vec2 position) const {
  const Window interior = grown(window, -1, -1);
  if (interior.empty() || !(l1_norm(position) < 1e8F)) return std::nullopt;
  const Pixel pixel = clamp_to_window(round_to_pixel(position), interior);
  const Vec2 offset = position - to_vec2(pixel);
  // Extrapolation amplifies the rounding.
  if (squared_length(offset) > 0.5F && noise_variance * squared_length(offset) > 1)
    return std::nullopt;
  return compute_gradient(pixel).transform(
      [&](const Matrix2& gradient) { return get_displacement(pixel) + gradient * offset; });
}

}  // namespace moblur
