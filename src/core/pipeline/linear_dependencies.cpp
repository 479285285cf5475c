#include "core/pipeline/linear_dependencies.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace moblur {
namespace {

// Relative to a sum's largest term. Rounding to half leaves a tenth of this.
constexpr double kMaxRelativeResidual = 0.01;
// A smaller factor is a fit to rounding errors.
constexpr double kMinFactor = 0.05;

// The cost grows with the square of the basis. Renders have up to about 100 independent passes.
constexpr std::size_t kMaxBasisSize = 256;

// Over the length of `a`. Independent partial sums let the compiler vectorize it.
template <class T>
double dot(const std::vector<T>& a, const std::vector<T>& b) {
  std::array<double, 8> sums{};
  std::size_t index = 0;
  for (; index + sums.size() <= a.size(); index += sums.size()) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane)
      sums[lane] += static_cast<double>(a[index + lane]) * b[index + lane];
  }
  for (; index < a.size(); ++index) sums[0] += static_cast<double>(a[index]) * b[index];
  return std::reduce(sums.begin(), sums.end());
}

// So that a few highlights do not outweigh the rest of the image.
void normalize_samples(std::vector<std::vector<float>>& samples) {
  std::vector<float> scales = samples[0];
  for (float& scale : scales) scale = std::abs(scale);
  const double mean = std::reduce(scales.begin(), scales.end(), 0.0) /
                      static_cast<double>(std::max<std::size_t>(scales.size(), 1));
  const float floor = mean > 0 ? static_cast<float>(mean) : 1;
  for (std::vector<float>& pass : samples) {
    for (std::size_t i = 0; i < pass.size(); ++i) pass[i] /= scales[i] + floor;
  }
}

}  // namespace

// A Cholesky factorization of the passes' inner products, which skips each pass that those before
// it explain.
std::vector<LinearDependency> find_linear_dependencies(std::vector<std::vector<float>> samples) {
  normalize_samples(samples);
  std::vector<double> energies;
  for (const std::vector<float>& pass : samples) energies.push_back(dot(pass, pass));
  // By ascending energy, so that each sum's largest term is the dependent one.
  std::vector<std::size_t> order(samples.size());
  std::ranges::iota(order, 0);
  std::stable_sort(order.begin() + 1, order.end(),
                   [&](std::size_t a, std::size_t b) { return energies[a] < energies[b]; });

  std::vector<std::size_t> basis;
  std::vector<std::vector<double>> lower;
  std::vector<LinearDependency> sums;
  for (const std::size_t pass : order) {
    if (energies[pass] == 0) continue;
    std::vector<double> row;
    double residual = energies[pass];
    for (std::size_t i = 0; i < basis.size(); ++i) {
      const double known = dot(row, lower[i]);
      row.push_back((dot(samples[pass], samples[basis[i]]) - known) / lower[i][i]);
      residual -= row[i] * row[i];
    }
    if (residual > kMaxRelativeResidual * kMaxRelativeResidual * energies[pass]) {
      if (basis.size() == kMaxBasisSize) continue;
      row.push_back(std::sqrt(residual));
      lower.push_back(std::move(row));
      basis.push_back(pass);
      continue;
    }
    LinearDependency& sum = sums.emplace_back(LinearDependency{{pass, 1}});
    for (std::size_t i = basis.size(); i-- > 0;) {
      for (std::size_t j = i + 1; j < basis.size(); ++j) row[i] -= lower[j][i] * row[j];
      row[i] /= lower[i][i];
      if (std::abs(row[i]) > kMinFactor) sum.push_back({basis[i], static_cast<float>(-row[i])});
    }
  }
  return sums;
}

}  // namespace moblur
