#include "core/illumination/block_matching.h"

#include "core/illumination/residual_gradients.h"
#include "core/image/sampling.h"

namespace moblur {
namespace {

// Tuned on the lit shots.
constexpr float kMinResidualEnergy = 0.012F;
// Of the 5x5 blocks around one. It gains no PSNR, but skips aliasing, which triples the area on
// `tokyo`.
constexpr float kMinClusterEnergy = 0.08F;
constexpr int kTemplateMarginPx = 2;
// Of the template's largest residual, the smallest that is sampled.
constexpr float kMinRelativeResidual = 0.15F;
constexpr float kNoisePerSample = 0.005F;
// What a step of one pixel must gain in score.
constexpr float kMinGainPerPx = 0.004F;
// Static illumination must have no displacement at all, to stay sharp.
constexpr float kStaticBonus = 0.03F;

Window get_block_window(int column, int row) {
  return {column * kBlockPx, row * kBlockPx, (column + 1) * kBlockPx, (row + 1) * kBlockPx};
}

// `residuals` are blurred, which cancels noise and resampling errors, since those alternate in
// sign.
std::vector<Block> find_blocks(const ProxyFrame& frame, const Image<Gradient>& residuals) {
  const Image<float> energies =
      make_image(to_level(residuals.window(), kBlockPx), [&](int column, int row) {
        float sum = 0;
        for_each_pixel(intersection(get_block_window(column, row), residuals.window()),
                       [&](int x, int y) { sum += l1_norm(residuals(x, y)); });
        return sum / (kBlockPx * kBlockPx);
      });
  // In a noisy image, all blocks have some.
  std::vector<float> values(energies.data(), energies.data() + energies.window().area());
  const float threshold =
      kMinResidualEnergy + 2 * std::min(select_quantile(values, 0.25), kMinResidualEnergy);
  std::vector<Block> blocks;
  for_each_pixel(energies.window(), [&](int column, int row) {
    if (energies(column, row) <= threshold) return;
    float cluster_energy = 0;
    for_each_pixel(
        intersection(get_neighborhood({column, row}, 2), energies.window()),
        [&](int x, int y) { cluster_energy += std::max(energies(x, y) - threshold, 0.0F); });
    if (cluster_energy < kMinClusterEnergy) return;
    Block& block =
        blocks.emplace_back(column, row, Sides<Vec2>(), energies(column, row) - threshold);
    float max_residual = 0;
    for_each_pixel(
        intersection(get_block_window(column, row), residuals.window()), [&](int x, int y) {
          if (l1_norm(residuals(x, y)) <= max_residual) return;
          max_residual = l1_norm(residuals(x, y));
          block.surface_vectors = {frame.vectors.previous(x, y), frame.vectors.next(x, y)};
        });
  });
  return blocks;
}

// The residuals in and around one block.
class BlockTemplate {
 public:
  BlockTemplate(const Image<Gradient>& residuals, const Block& block) {
    const Window window = intersection(
        grown(get_block_window(block.column, block.row), kTemplateMarginPx, kTemplateMarginPx),
        residuals.window());
    float max_residual = 0;
    for_each_pixel(window, [&](int x, int y) {
      max_residual = std::max(max_residual, l1_norm(residuals(x, y)));
    });
    for_each_pixel(window, [&](int x, int y) {
      if ((x + y) % 2 == 0 && l1_norm(residuals(x, y)) > kMinRelativeResidual * max_residual)
        samples_.emplace_back(residuals(x, y), to_vec2(x, y));
    });
  }

  // The fraction of the residuals that `target` has at `displacement`.
  float compute_score(const Image<Gradient>& target, Vec2 displacement) const {
    Color error{};
    Color total{};
    for (const auto& [gradient, position] : samples_) {
      const Vec2 moved = position + displacement;
      const Gradient other = target.covers(moved) ? target.sample_linear(moved) : Gradient{};
      error += abs(gradient.x - other.x) + abs(gradient.y - other.y);
      total += abs(gradient.x) + abs(gradient.y) + abs(other.x) + abs(other.y);
    }
    return (sum_lanes(total) - sum_lanes(error)) /
           (sum_lanes(total) + kNoisePerSample * static_cast<float>(samples_.size() + 1));
  }

  // Moves `displacement` to the best score within a quarter of a pixel, and returns that.
  float refine_subpixel(const Image<Gradient>& target, Vec2& displacement) const {
    float score = compute_score(target, displacement);
    for (const float step : {1.0F, 0.5F, 0.25F}) {
      for (const Vec2 axis : {Vec2{step, 0}, Vec2{0, step}}) {
        for (const Vec2 candidate : {displacement + axis, displacement - axis}) {
          const float candidate_score = compute_score(target, candidate);
          if (candidate_score <= score + kMinGainPerPx * step) continue;
          displacement = candidate;
          score = candidate_score;
          break;
        }
      }
    }
    const float static_score = compute_score(target, {});
    if (static_score + kStaticBonus <= score) return score;
    displacement = {};
    return static_score;
  }

 private:
  std::vector<std::pair<Gradient, Vec2>> samples_;
};

}  // namespace

std::vector<Block> estimate_block_flow(const ProxyTriplet& frames) {
  const ResidualGradientEstimator estimator(frames);
  const Image<Gradient> residuals = estimator.estimate_current();
  const Image<Gradient> blurred = blur_binomial(residuals);
  std::vector<Block> blocks = find_blocks(frames.current, blurred);
  if (blocks.empty()) return blocks;

  Sides<Image<Gradient>> targets;
  for (const Side side : kSides) {
    if (frames.neighbors[side]) targets[side] = estimator.estimate_neighbor(side);
  }
  match_blocks(frames.current, residuals, targets, blocks);
  for (const Side side : kSides) {
    if (targets[side]) targets[side] = blur_binomial(targets[side]);
  }
  parallel_for(static_cast<int>(blocks.size()), [&](int index) {
    Block& block = blocks[index];
    const BlockTemplate pattern(blurred, block);
    for (const Side side : kSides) {
      if (targets[side])
        block.score[side] = pattern.refine_subpixel(targets[side], block.displacement[side]);
    }
  });
  return blocks;
}

}  // namespace moblur
