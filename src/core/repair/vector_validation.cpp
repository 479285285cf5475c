// The constants were tuned so that no vector of the plain and lit shots is overruled.

#include "core/repair/steps.h"

#include <algorithm>

#include "core/image/sampling.h"

namespace moblur {
namespace {

// A warp cost below the first is a match, and one above the second is no better than chance.
constexpr double kMaxMatchCost = 0.12;
constexpr double kMinChanceCost = 0.5;
// A residual below this is not reached by chance.
constexpr double kMaxClearResidual = 0.5;
// A scale within this of 0 or 1 counts as that.
constexpr double kScaleTolerance = 0.1;
// For statistics over a whole frame.
constexpr int kProbeCount = 10'000;

VectorMapping make_scaling(double scale) { return {{scale, scale}}; }

// The test of one pair's vectors. They are valid if some multiple of them leads to the same image,
// and invalid if they match no better than chance. They may be neither.
struct FlowTest {
  explicit FlowTest(const FramePair& pair) : warp_cost(pair.get_warp_cost()) {
    // A copy of the file, as in a freeze frame, says nothing about the vectors.
    const auto is_copied = [&](const WarpCost::Sample& sample) {
      const Pixel pixel = round_to_pixel(sample.position);
      return contains(pair.target().window(), pixel) &&
             get_vector(pair.target().motion, pair.side(), pixel) == sample.value;
    };
    if (warp_cost.samples().empty() || (warp_cost.get_zero_motion_cost() < 1e-3 &&
                                        std::ranges::all_of(warp_cost.samples(), is_copied)))
      return;
    // Samples that leave the image do not count against the vectors, if some stay inside.
    const PhotometricError error = warp_cost.compute_error(make_scaling(1));
    cost = error.valid_fraction > 0.15 ? error.mean : 1;
    if (cost >= kMaxMatchCost && !is_clear_minimum()) search_scale();
    is_valid = cost < kMaxMatchCost || warp_cost.is_match(make_scaling(scale)) ||
               warp_cost.with_depth_cost().is_match(make_scaling(scale));
  }

  bool is_invalid() const { return !is_valid && cost > kMinChanceCost; }

  // Whether get_other(sample), where it has a value, differs from the scaled vector at most
  // samples.
  template <class GetOther>
  bool differs_from(GetOther get_other) const {
    const auto differs = [&](const WarpCost::Sample& sample) {
      const std::optional<Vec2> other = get_other(sample);
      const Vec2 vector = sample.value * scale;
      return other && length(*other - vector) > 0.5F * std::min(length(*other), length(vector)) + 1;
    };
    return 2 * std::ranges::count_if(warp_cost.samples(), differs) >
           std::ssize(warp_cost.samples());
  }

  WarpCost warp_cost;
  float scale = 1;  // what the vectors must be multiplied by
  double cost = 0;  // at that scale
  bool is_valid = false;

 private:
  // Noise or changing illumination leaves a cost that no search could lower.
  bool is_clear_minimum() const {
    const auto compute_cost = [&](double factor) {
      return warp_cost.compute_cost(make_scaling(factor));
    };
    return cost < kMaxClearResidual * warp_cost.get_zero_motion_cost() &&
           compute_cost(1) <
               std::min(compute_cost(1 - kScaleTolerance), compute_cost(1 + kScaleTolerance));
  }

  void search_scale() {
    const VectorMapping best =
        warp_cost.refine(warp_cost.search_line({}, {1, 1}), {make_scaling(1)});
    const double best_cost = warp_cost.compute_cost(best);
    if (std::abs(best.scale[0] - 1) < kScaleTolerance ||
        (!warp_cost.is_representative() && best_cost > kMaxMatchCost))
      return;
    const bool is_static = std::abs(best.scale[0]) < kScaleTolerance;
    const double outliers = warp_cost.compute_depth_outlier_fraction(make_scaling(1));
    const double best_outliers = warp_cost.compute_depth_outlier_fraction(best);
    // A mirror or a semi-transparent surface shows another motion than its own, but its depth does
    // not.
    const bool improves_luma_cost = best_cost < (is_static ? 0.02 : std::min(0.25, 0.4 * cost)) &&
                                    best_outliers < outliers + 0.01;
    const bool improves_depth_cost =
        !is_static && best_cost < 0.7 * cost && outliers > 0.2 && best_outliers < 0.2 * outliers;
    if (!improves_luma_cost && !improves_depth_cost) return;
    scale = is_static ? 0 : static_cast<float>(best.scale[0]);
    cost = best_cost;
  }
};

bool is_valid(const std::optional<FlowTest>& test) { return test && test->is_valid; }
bool is_invalid(const std::optional<FlowTest>& test) { return test && test->is_invalid(); }

// Whether is_changed(x, y) holds for more of `window` than noise at silhouettes would cause.
template <class Predicate>
bool has_changed_pixels(const Window& window, double min_fraction, Predicate is_changed) {
  int changed_count = 0;
  int tested_count = 0;
  for_each_grid_pixel(window, kProbeCount, [&](int x, int y) {
    ++tested_count;
    changed_count += is_changed(x, y) ? 1 : 0;
  });
  return changed_count > min_fraction * tested_count;
}

bool has_luma_change(const FramePair& pair) {
  const LumaImage& source = pair.source().proxy.luma;
  return has_changed_pixels(source.values.window(), 0.002, [&](int x, int y) {
    return std::abs(source.values(x, y) -
                    pair.target().proxy.luma.sample(source.get_position(x, y))) > 0.05F;
  });
}

// Whether objects of the source have left their pixels in the target.
bool has_depth_change(const FramePair& pair) {
  const Window window = intersection(pair.source().window(), pair.target().window());
  return has_changed_pixels(window, 0.0025, [&](int x, int y) {
    return 1.1F * get_depth(pair.source().motion, {x, y}) < get_depth(pair.target().motion, {x, y});
  });
}

class VectorValidator {
 public:
  VectorValidator(const AnalyzedFrame& frame, const Sides<std::optional<FramePair>>& pairs)
      : frame_(frame), pairs_(pairs), field_(frame.motion) {
    parallel_for(2, [&](int index) {
      const Side side = kSides[index];
      if (!pairs[side]) return;
      if (has_vector(frame.motion, side)) outward_[side].emplace(*pairs[side]);
      if (!is_valid(outward_[side]) && has_vector(pairs[side]->target().motion, opposite(side)))
        inward_[side].emplace(pairs[side]->reverse());
    });
  }

  VectorValidation run() && {
    correct_scales();
    for (const Side side : kSides) {
      if (!is_missing(side)) continue;
      const AnalyzedFrame& neighbor = pairs_[side]->target();
      const float scale = inward_[side]->scale;
      MotionField field = invert_neighbor_flow(
          field_, side, neighbor.with_motion(scale_vectors(neighbor.motion, {scale, scale})));
      field.has_previous = field.has_next = true;
      overrule(side, field, Overruled::Supplied);
    }
    for (const Side side : kSides) {
      if (result_.overruled[side].why == Overruled::Supplied || is_valid(outward_[side])) continue;
      if (result_.overruled[opposite(side)].why == Overruled::Supplied) {
        overrule(side, mirror_vectors(field_, side), Overruled::Supplied);
      } else if (spans_cut(side)) {
        overrule(side, mirror_vectors(field_, side), Overruled::Cut);
      }
    }
    return std::move(result_);
  }

 private:
  void overrule(Side side, MotionField field, Overruled reason) {
    result_.motion = field_ = std::move(field);
    result_.overruled[side].why = reason;
  }

  // A side that cannot be tested takes the other's scale.
  void correct_scales() {
    Sides<std::optional<float>> measured;
    for (const Side side : kSides) {
      const auto& test = is_valid(outward_[side]) ? outward_[side] : inward_[side];
      if (is_valid(test)) measured[side] = result_.neighbor_scales[side] = test->scale;
    }
    Sides<float> scales;
    for (const Side side : kSides) {
      const Side stored = has_vector(field_, side) ? side : opposite(side);
      scales[side] = measured[stored].value_or(measured[opposite(stored)].value_or(1));
    }
    // A frame that equals one neighbor is held, as on twos.
    if (measured.previous == 0 || measured.next == 0) scales = {};
    if (scales.previous == 1 && scales.next == 1) return;
    result_.motion = field_ = scale_vectors(field_, scales);
    for (const Side side : kSides) {
      if (scales[side] != 1)
        result_.overruled[side] = {scales[side] == 0 ? Overruled::Jump : Overruled::Length,
                                   scales[side]};
    }
  }

  // Whether the neighbor's vectors are valid, and the frame's own do not lead back along them.
  bool is_missing(Side side) const {
    const std::optional<FlowTest>& inward = inward_[side];
    if (!is_valid(inward) || inward->warp_cost.get_zero_motion_cost() < kMaxMatchCost ||
        result_.overruled[side].why == Overruled::Jump)
      return false;
    const bool is_inconsistent = inward->differs_from([&](const WarpCost::Sample& sample) {
      const Pixel pixel = round_to_pixel(sample.position + sample.value * inward->scale);
      return contains(field_.window(), pixel) ? std::optional(-get_vector(field_, side, pixel))
                                              : std::nullopt;
    });
    if (!is_inconsistent || has_vector(frame_.motion, side)) return is_inconsistent;
    // With one vector, the motion may really stop in this frame.
    const std::optional<FlowTest>& successor = outward_[opposite(side)];
    if (!successor) return max_speed_px(field_) == 0;
    return successor->warp_cost.samples().empty() ? has_luma_change(*pairs_[opposite(side)])
                                                  : successor->is_invalid();
  }

  bool spans_cut(Side side) const {
    const Side other = opposite(side);
    return has_vector(field_, other) && is_invalid(outward_[side]) &&
           !is_invalid(outward_[other]) &&
           outward_[side]->differs_from([&](const WarpCost::Sample& sample) {
             return -get_vector(frame_.motion, other, round_to_pixel(sample.position));
           });
  }

  const AnalyzedFrame& frame_;
  const Sides<std::optional<FramePair>>& pairs_;
  MotionField field_;
  Sides<std::optional<FlowTest>> outward_;  // of the frame's vectors to each neighbor
  Sides<std::optional<FlowTest>> inward_;   // of the neighbor's to it, where those are not valid
  VectorValidation result_;
};

}  // namespace

VectorValidation validate_vectors(const AnalyzedFrame& frame,
                                  const Sides<std::optional<FramePair>>& pairs) {
  // An instantaneous velocity need not lead to a neighbor.
  VectorValidation result =
      frame.motion.is_instant ? VectorValidation() : VectorValidator(frame, pairs).run();
  // A cut, or an object that enters, would change only one neighbor.
  const auto has_changed = [&](Side side) {
    return !pairs[side] || has_depth_change(*pairs[side]);
  };
  if (!frame.has_motion() && !result.motion && std::ranges::all_of(kSides, has_changed)) {
    for (const Side side : kSides)
      result.overruled[side].why = pairs[side] ? Overruled::Absent : Overruled::No;
  }
  return result;
}

MotionField scale_vectors(const MotionField& field, Sides<float> scales) {
  MotionField result = field;
  for (const Side side : kSides) {
    if (scales[side] == 1) continue;
    result = replace_vectors(
        result, side, [&](Pixel pixel) { return get_vector(field, side, pixel) * scales[side]; });
  }
  return result;
}

}  // namespace moblur
