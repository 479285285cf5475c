#include "core/decode/camera.h"

#include <Imath/ImathMatrix.h>

#include <cmath>

namespace moblur {
namespace {

Imath::M44d to_imath(const Camera::Matrix& matrix) {
  Imath::M44d result;
  for (int i = 0; i < 16; ++i) result[i / 4][i % 4] = matrix[i / 4][i % 4];
  return result;
}

// The camera's own space, mirrored where needed so that z increases away from it.
Imath::M44d get_world_to_view(const Camera& camera) {
  const Imath::M44d view = to_imath(camera.world_to_camera);
  const Imath::M44d projection = view.inverse() * to_imath(camera.world_to_image);
  const bool orthographic = std::abs(projection[2][3]) < 1e-6;
  const bool looks_down_z = (orthographic ? projection[2][2] : projection[2][3]) < 0;
  return view * Imath::M44d().setScale(Imath::V3d(1, 1, looks_down_z ? -1 : 1));
}

Imath::M44d get_view_to_image(const Camera& camera) {
  return get_world_to_view(camera).inverse() * to_imath(camera.world_to_image);
}

Imath::M44d get_view_to_pixels(const Camera& camera, const Window& display) {
  const Imath::M44d projection = get_view_to_image(camera);
  // The optical axis maps to the image center: (0.5, 0.5) in NDC, (0, 0) in screen space. With a
  // lens shift the direction of y decides: it is up in screen space, and down in NDC.
  const Imath::V3d axis = Imath::V3d(0, 0, 1) * projection;
  const auto is_at = [&](double middle) {
    return std::hypot(axis.x - middle, axis.y - middle) < 0.1;
  };
  const bool screen = is_at(0) || (!is_at(0.5) && (Imath::V3d(0, 1, 1) * projection).y > axis.y);
  Imath::M44d to_pixels;
  to_pixels[0][0] = display.width() * (screen ? 0.5 : 1);
  to_pixels[1][1] = display.height() * (screen ? -0.5 : 1);
  to_pixels[3][0] = display.x0 + (screen ? display.width() * 0.5 : 0);
  to_pixels[3][1] = display.y0 + (screen ? display.height() * 0.5 : 0);
  return projection * to_pixels;
}

}  // namespace

std::optional<Reprojection> compute_reprojection(const Camera& from, const Camera& to,
                                                 const Window& display) {
  // A point of the view, divided by its z, is (u, v, 1, 1 / z). Its pixel is linear in that: w / z
  // is constant in perspective, and without perspective the pixel is no such function.
  Imath::M44d to_pixel = get_view_to_pixels(from, display);
  const double w_per_z = to_pixel[2][3];
  if (!(std::abs(w_per_z) > 1e-6) || to_imath(from.world_to_camera).determinant() == 0 ||
      to_imath(to.world_to_camera).determinant() == 0) {
    return std::nullopt;
  }
  for (int row = 0; row < 4; ++row) {
    to_pixel[row][0] /= w_per_z;
    to_pixel[row][1] /= w_per_z;
    to_pixel[row][2] = row == 2 ? 1 : 0;
    to_pixel[row][3] = row == 3 ? 1 : 0;
  }
  if (to_pixel.determinant() == 0) return std::nullopt;
  const Imath::M44d combined = to_pixel.inverse() * get_world_to_view(from).inverse() *
                               get_world_to_view(to) * get_view_to_pixels(to, display);
  Reprojection result;
  for (int term = 0; term < 4; ++term) {
    result[0][term] = combined[term][0];
    result[1][term] = combined[term][1];
    result[2][term] = combined[term][3];
  }
  return result;
}

DepthCurve invert_projection(const Camera& camera, bool reversed) {
  const Imath::M44d projection = get_view_to_image(camera);
  const auto [a, b, c, d] =
      DepthCurve{-projection[3][3], projection[3][2], projection[2][3], -projection[2][2]};
  const bool is_increasing = a * d > b * c;
  return is_increasing != reversed ? DepthCurve{a, b, c, d} : DepthCurve{-a, a + b, -c, c + d};
}

RaySlopes compute_ray_slopes(const Camera& camera, const Window& display) {
  const Imath::M44d projection = get_view_to_pixels(camera, display);
  const double w = projection[2][3];
  if (std::abs(w) < 1e-6) return {};
  return {projection[2][0] / w, projection[2][1] / w, w / projection[0][0], w / projection[1][1]};
}

}  // namespace moblur
