#include "core/image/poisson_solver.h"

#include <span>

namespace moblur {
namespace {

// Pulls each pixel toward zero, which fixes the offset of each connected component.
constexpr float kRegularization = 1e-5F;
// Scales the sum of the two fine weights that a coarse one replaces. 0.5 is exact for smooth
// images.
constexpr float kCoarseWeightScale = 0.6F;
constexpr int kMaxCoarsestSide = 6;

// The linear system at one resolution.
struct Level {
  Level(const TileMask& domain, const Image<Vec2>& weights, float regularization)
      : domain(domain),
        weights(weights),
        regularization(regularization),
        inverse_diagonal(domain.make_image([&](int x, int y) {
          return 1 / (regularization + weights(x, y).x + weights(x, y).y +
                      (x > 0 ? weights(x - 1, y).x : 0) + (y > 0 ? weights(x, y - 1).y : 0));
        })) {}

  [[gnu::always_inline]] Color sum_neighbors(const Image<Color>& image, int x, int y) const {
    const Color* center = &image(x, y);
    const Vec2* weight = &weights(x, y);
    const int width = image.width();
    Color total{};
    if (x > 0) total += center[-1] * weight[-1].x;
    if (x + 1 < width) total += center[1] * weight->x;
    if (y > 0) total += center[-width] * weight[-width].y;
    if (y + 1 < image.height()) total += center[width] * weight->y;
    return total;
  }

  // Calls visit(x, y) for the red (0) or the black (1) pixels of a checkerboard.
  template <class Visit>
  void for_each_with_parity(int parity, Visit visit) const {
    domain.parallel_for_runs([&](const Window& run) {
      for (int y = run.y0; y < run.y1; ++y) {
        for (int x = run.x0 + ((run.x0 + y + parity) & 1); x < run.x1; x += 2) visit(x, y);
      }
    });
  }
  void run_gauss_seidel(int parity) {
    for_each_with_parity(parity, [&](int x, int y) {
      solution(x, y) = (rhs(x, y) + sum_neighbors(solution, x, y)) * inverse_diagonal(x, y);
    });
  }

  TileMask domain;
  Image<Vec2> weights;
  float regularization;
  Image<float> inverse_diagonal;
  Image<Color> rhs{domain.window(), Color{}};
  Image<Color> solution{domain.window(), Color{}};
};

Level coarsen_level(const Level& fine) {
  const TileMask domain = fine.domain.downsample_2x();
  const auto get_weight = [&](int x, int y) {
    return fine.weights.window().contains(x, y) ? fine.weights(x, y) : Vec2{};
  };
  const auto merge_weights = [&](int x, int y) {
    return (Vec2{get_weight(2 * x + 1, 2 * y).x, get_weight(2 * x, 2 * y + 1).y} +
            get_weight(2 * x + 1, 2 * y + 1)) *
           kCoarseWeightScale;
  };
  return {domain, domain.make_image(merge_weights), 4 * fine.regularization};
}

// Approximates the first level's solution. The cycle is symmetric, as a preconditioner must be.
void run_v_cycle(std::span<Level> levels) {
  Level& fine = levels.front();
  fine.for_each_with_parity(
      0, [&](int x, int y) { fine.solution(x, y) = fine.rhs(x, y) * fine.inverse_diagonal(x, y); });
  fine.run_gauss_seidel(1);
  if (levels.size() > 1) {
    Level& coarse = levels[1];
    // Only red pixels have a residual now: the contribution of their black neighbors.
    const auto get_residual = [&](int x, int y) {
      return fine.domain.contains(x, y) ? fine.sum_neighbors(fine.solution, x, y) : Color{};
    };
    coarse.domain.parallel_for_pixels([&](int x, int y) {
      coarse.rhs(x, y) = get_residual(2 * x, 2 * y) + get_residual(2 * x + 1, 2 * y + 1);
    });
    run_v_cycle(levels.subspan(1));
    fine.for_each_with_parity(
        0, [&](int x, int y) { fine.solution(x, y) += coarse.solution(x / 2, y / 2); });
    fine.run_gauss_seidel(1);
  }
  fine.run_gauss_seidel(0);
}

// Zero in a lane that has converged.
Color divide_or_zero(Color a, Color b) {
  return b > 1e-12F ? a / max(b, broadcast(1e-12F)) : Color{};
}

}  // namespace

Image<Color> solve_poisson(const TileMask& domain, const Image<Gradient>& gradients,
                           const Image<Vec2>& weights, int iterations) {
  std::vector<Level> levels{{domain, weights, kRegularization}};
  while (std::max(levels.back().rhs.width(), levels.back().rhs.height()) > kMaxCoarsestSide)
    levels.push_back(coarsen_level(levels.back()));
  Level& top = levels.front();
  Image<Color>& residual = top.rhs;
  domain.parallel_for_pixels([&](int x, int y) {
    Color inflow = -gradients(x, y).x * weights(x, y).x - gradients(x, y).y * weights(x, y).y;
    if (x > 0) inflow += gradients(x - 1, y).x * weights(x - 1, y).x;
    if (y > 0) inflow += gradients(x, y - 1).y * weights(x, y - 1).y;
    residual(x, y) = inflow;
  });

  Image<Color> result(domain.window(), Color{});
  Image<Color> direction(domain.window(), Color{});
  Color previous_error{};
  for (int iteration = 0; iteration < iterations; ++iteration) {
    run_v_cycle(levels);
    const Color error =
        domain.compute_sum([&](int x, int y) { return residual(x, y) * top.solution(x, y); });
    const Color beta = divide_or_zero(error, previous_error);
    previous_error = error;
    domain.parallel_for_pixels(
        [&](int x, int y) { direction(x, y) = top.solution(x, y) + direction(x, y) * beta; });
    Image<Color>& product = top.solution;  // of the matrix and the direction
    const Color curvature = domain.compute_sum([&](int x, int y) {
      product(x, y) =
          direction(x, y) * (1 / top.inverse_diagonal(x, y)) - top.sum_neighbors(direction, x, y);
      return product(x, y) * direction(x, y);
    });
    const Color alpha = divide_or_zero(error, curvature);
    domain.parallel_for_pixels([&](int x, int y) {
      result(x, y) += direction(x, y) * alpha;
      residual(x, y) -= product(x, y) * alpha;
    });
  }
  return result;
}

}  // namespace moblur
