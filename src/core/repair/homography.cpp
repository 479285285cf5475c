#include "core/repair/homography.h"

namespace moblur {

Vec2 Homography::apply(Vec2 position) const {
  const double u = (position.x - center.x) / radius;
  const double v = (position.y - center.y) / radius;
  const double k = radius / (1 + p[6] * u + p[7] * v);
  return center + Vec2{static_cast<float>((u + p[0] + p[2] * u + p[3] * v) * k),
                       static_cast<float>((v + p[1] + p[4] * u + p[5] * v) * k)};
}

Reprojection Homography::to_reprojection() const {
  const double cx = center.x + 0.5;
  const double cy = center.y + 0.5;
  Reprojection result{{{1 + p[2], p[3], p[0] * radius},
                       {p[4], 1 + p[5], p[1] * radius},
                       {p[6] / radius, p[7] / radius, 1}}};
  for (auto& row : result) row[2] -= row[0] * cx + row[1] * cy;
  for (int i = 0; i < 3; ++i) {
    result[0][i] += cx * result[2][i];
    result[1][i] += cy * result[2][i];
  }
  return result;
}

void NormalEquations::add(Vec2 position, Vec2 gradient, double residual) {
  const auto& [center, radius, p] = homography_;
  const double u = (position.x - center.x) / radius;
  const double v = (position.y - center.y) / radius;
  const double k = radius / (1 + p[6] * u + p[7] * v);
  const double gx = k * gradient.x;
  const double gy = k * gradient.y;
  const double gw = -k * dot(gradient, homography_.apply(position) - center) / radius;
  const Homography::Parameters row{gx, gy, gx * u, gx * v, gy * u, gy * v, gw * u, gw * v};
  const double weight = 1 / (1 + std::pow(residual / (2 * scale_ + 1e-9), 2));
  for (std::size_t i = 0; i < row.size(); ++i) {
    for (std::size_t j = 0; j < row.size(); ++j) matrix_[i][j] += weight * row[i] * row[j];
    rhs_[i] += weight * row[i] * residual;
  }
}

Homography NormalEquations::solve() && {
  // What the data leaves open, as a single sun does, stays near a translation.
  const double damping = 1e-5 * (matrix_[0][0] + matrix_[1][1]) + 1e-12;
  const std::size_t size = rhs_.size();
  for (std::size_t i = 0; i < size; ++i) {
    matrix_[i][i] += damping;
    if (i >= 2) rhs_[i] -= damping * homography_.p[i];
  }
  // Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix.
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    for (std::size_t row = 0; row < size; ++row) {
      const double factor = row == pivot ? 0 : matrix_[row][pivot] / matrix_[pivot][pivot];
      for (std::size_t i = 0; i < size; ++i) matrix_[row][i] -= factor * matrix_[pivot][i];
      rhs_[row] -= factor * rhs_[pivot];
    }
  }
  for (std::size_t i = 0; i < size; ++i) homography_.p[i] += rhs_[i] / matrix_[i][i];
  return homography_;
}

}  // namespace moblur
