#include "core/illumination/densification.h"

namespace moblur {
namespace {

// Tuned on the lit shots. Distances are in pixels of the half proxy.
// Two motions agree within this, plus this fraction of their speed on the surface.
constexpr float kAgreementPx = 3;
constexpr float kRelativeAgreement = 0.25F;
constexpr float kChanceScore = 0.25F;
// For a block that only one neighbor could confirm.
constexpr float kOneSidedPenalty = 0.3F;
// Illumination that moves as a nearby object does is likely to be its shadow, even if it deforms.
constexpr float kCasterBonus = 0.18F;
// Confidence rises from 0 to 1 between these mean scores of the agreeing blocks within the radius.
constexpr float kMinScore = 0.32F;
constexpr float kFullScore = 0.53F;
constexpr int kSupportRadiusBlocks = 5;
// In that mean: the weight of a prior score of 0, the largest weight of a block, and the factor on
// that of a block that disagrees.
constexpr float kPriorEnergy = 0.075F;
constexpr float kMaxEnergy = 0.1F;
constexpr float kDisagreementWeight = 0.1F;
// A block is splatted along this multiple of its path on the surface, with this radius in cells.
constexpr float kPathExtension = 1.7F;
constexpr float kSplatRadius = 3;

// A side on which the illumination is occluded, or that has no neighbor, mirrors the other.
void enforce_temporal_symmetry(Block& block, Sides<bool> has_neighbor) {
  const bool is_next_better =
      !has_neighbor.previous || (has_neighbor.next && block.score.next > block.score.previous);
  const Side good = is_next_better ? Side::Next : Side::Previous;
  const Side poor = opposite(good);
  // Relative to the surface, so that the camera's acceleration carries over.
  Vec2 mirrored = -block.displacement[good];
  if (mirrored != Vec2{})
    mirrored = mirrored + block.surface_vectors.next + block.surface_vectors.previous;
  if (!has_neighbor[poor]) {
    block.displacement[poor] = mirrored;
    block.score[poor] = block.score[good] - kOneSidedPenalty;
    return;
  }
  // A path may curve, but not sharply, and hardly at all toward a much lower score.
  const float curvature =
      length(block.displacement[poor] - mirrored) / (length(mirrored) + kAgreementPx);
  const float score_loss = linear_step(block.score[good] - block.score[poor], 0.15F, 0.3F);
  const float weight = (1 - linear_step(curvature, 0.6F, 1.2F)) *
                       (1 - score_loss * linear_step(curvature, 0.05F, 0.15F));
  block.displacement[poor] = mirrored + (block.displacement[poor] - mirrored) * weight;
  block.score[poor] = kChanceScore + (block.score[poor] - kChanceScore) * weight;
}

float get_mean_score(const Block& block) {
  const bool is_cast = block.matches_caster.previous && block.matches_caster.next &&
                       length(compute_velocity(block.displacement)) >
                           2 * length(compute_velocity(block.surface_vectors));
  return (block.score.previous + block.score.next) / 2 + (is_cast ? kCasterBonus : 0);
}

float compute_confidence(const Block& block, const Image<const Block*>& blocks) {
  const Vec2 velocity = compute_velocity(block.displacement);
  const float tolerance_px =
      kAgreementPx +
      kRelativeAgreement * length(velocity - compute_velocity(block.surface_vectors));
  float score_sum = 0;
  float weight_sum = kPriorEnergy;
  const Window support = get_neighborhood({block.column, block.row}, kSupportRadiusBlocks);
  for_each_pixel(intersection(support, blocks.window()), [&](int x, int y) {
    const Block* other = blocks(x, y);
    if (other == nullptr) return;
    const float distance = length(compute_velocity(other->displacement) - velocity);
    const float agreement = 1 - linear_step(distance, tolerance_px, 2 * tolerance_px);
    const float energy = std::min(other->residual_energy, kMaxEnergy);
    score_sum += energy * agreement * get_mean_score(*other);
    weight_sum += energy * (agreement + kDisagreementWeight * (1 - agreement));
  });
  return linear_step(score_sum / weight_sum, kMinScore, kFullScore);
}

// Adds the block to the cells of `band`. The `confidence` of `sums` is the weight of the reliable
// part of the blocks, and `rejected` has that of the rest.
void splat_block(const Block& block, float confidence, float max_time, const Window& band,
                 Image<FlowSample>& sums, Image<float>& rejected) {
  constexpr float kFarWeight = 0.3F;
  FlowSample sample = FlowSample{block.displacement, compute_velocity(block.surface_vectors)} * 2;
  sample.confidence = 1;
  const Vec2 center =
      to_level(to_vec2(block.column, block.row) * (2 * kBlockPx) + Vec2{1, 1} * (kBlockPx - 0.5F),
               kFlowCellPx);
  const Vec2 path = (sample.get_velocity() - sample.surface_velocity) *
                    (kPathExtension * max_time * confidence / kFlowCellPx);
  const Vec2 extent{std::abs(path.x) + kSplatRadius, std::abs(path.y) + kSplatRadius};
  const Window region{ceil_int(center.x - extent.x), ceil_int(center.y - extent.y),
                      ceil_int(center.x + extent.x), ceil_int(center.y + extent.y)};
  const float quality = std::max(get_mean_score(block), 0.01F) / 0.6F;
  for_each_pixel(intersection(region, band), [&](int x, int y) {
    const Vec2 offset = to_vec2(x, y) - center;
    const float along = std::clamp(dot(offset, path) / (dot(path, path) + 1e-6F), -1.0F, 1.0F);
    const float kernel =
        quality *
        std::max(1 - squared_length(offset - path * along) / (kSplatRadius * kSplatRadius), 0.0F);
    const float weight = block.residual_energy * kernel * kernel * kernel *
                         (kFarWeight + (1 - kFarWeight) / (1 + dot(offset, offset) / 4));
    sums(x, y) = sums(x, y) + sample * (weight * confidence);
    rejected(x, y) += weight * (1 - confidence);
  });
}

// `blurred` extends the motion just beyond the splats, so that it can be interpolated.
FlowSample normalize_sum(const FlowSample& sum, const FlowSample& blurred, float rejected) {
  constexpr float kMinWeight = 0.002F;
  FlowSample sample = sum + blurred * 0.01F;
  if (sample.confidence < 1e-20F) return {};
  sample = sample * (1 / sample.confidence);
  const float accepted = sum.confidence + 0.3F * blurred.confidence;
  sample.confidence = linear_step(accepted / (accepted + rejected + kMinWeight), 0.1F, 0.9F);
  return sample;
}

}  // namespace

bool has_confidence(const Image<FlowSample>& flow, const Window& region) {
  bool result = false;
  for_each_pixel(to_level(region, kFlowCellPx),
                 [&](int x, int y) { result = result || flow(x, y).confidence > 0; });
  return result;
}

Image<FlowSample> densify_flow(std::vector<Block> blocks, const ProxyPyramid& frame,
                               Sides<bool> has_neighbor, const ShutterInterval& interval) {
  if (blocks.empty()) return {};
  Image<const Block*> grid(to_level(frame.half.window(), kBlockPx), nullptr);
  for (Block& block : blocks) {
    enforce_temporal_symmetry(block, has_neighbor);
    grid(block.column, block.row) = &block;
  }
  const std::vector<float> confidences = parallel_map(
      static_cast<int>(blocks.size()), [&](int i) { return compute_confidence(blocks[i], grid); });
  Image<FlowSample> sums(to_level(frame.full.window(), kFlowCellPx), FlowSample{});
  Image<float> rejected(sums.window(), 0);
  for_each_band(sums.window(), [&](const Window& band) {
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const Pixel center = Pixel{2 * blocks[i].column + 1, 2 * blocks[i].row + 1} * kBlockPx;
      const float amount = frame.amount ? frame.amount.get_clamped(center.x, center.y) : 1;
      splat_block(blocks[i], confidences[i], interval.get_max_offset() * amount, band, sums,
                  rejected);
    }
  });
  const Image<FlowSample> blurred = blur_binomial(sums, 2);
  const Image<FlowSample> flow = make_image(sums.window(), [&](int x, int y) {
    return normalize_sum(sums(x, y), blurred(x, y), rejected(x, y));
  });
  return has_confidence(flow, frame.full.window()) ? flow : Image<FlowSample>();
}

}  // namespace moblur
