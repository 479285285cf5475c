#include "core/calibration/encoding_fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace moblur {
namespace {

// These and the complexities below were tuned on the plain shots, stored without their headers, and
// on OpenEXR's Beachball.
constexpr double kGoodResidual = 0.25;        // below this, the search stops
constexpr double kCostPerComplexity = 1.035;  // the factor that one step of complexity must gain
constexpr double kResidualFloor = 0.15;       // is added to a residual before that comparison
constexpr double kMinPreciseDisplacementPx = 4;

constexpr std::array kAllUnits{Units::Pixels, Units::Normalized, Units::Ndc};
constexpr std::array kAllFlips{Flip::None, Flip::X, Flip::Y, Flip::Both};
const std::vector<VectorMapping> kAxes{{{1, 0}}, {{0, 1}}};

double round_to_digits(double value, int digits) {
  return std::stod(fmt::format("{:.{}g}", value, digits));
}

// The ratios of the y scale to the x scale that the units have.
std::array<double, 4> list_axis_ratios(const Window& display) {
  const double aspect = static_cast<double>(display.height()) / display.width();
  return {1, -1, aspect, -aspect};
}

void update_fit(PairFit& fit, const VectorMapping& mapping) {
  if (const double residual = fit.cost.compute_residual(mapping); residual < fit.residual)
    std::tie(fit.mapping, fit.residual) = std::pair(mapping, residual);
}

// Most renderers have a scale of 1 in some unit, which makes a search unnecessary.
void fit_unit_scale(PairFit& fit, double offset, const Window& display) {
  fit.mapping = {{}, offset};
  for (const auto [units, flip] : std::views::cartesian_product(kAllUnits, kAllFlips))
    update_fit(fit, {get_pixel_scale({units, {1, 1}, flip}, display), offset});
  fit.is_unit_scale = fit.is_match() && fit.cost.compute_residual(fit.cost.refine(
                                            fit.mapping, kAxes)) > 0.9 * fit.residual - 0.01;
}

// Only an exhaustive search tries other axis ratios than those of the units.
void search_mapping(PairFit& fit, const EncodingPrior& prior, bool is_exhaustive) {
  const WarpCost& cost = fit.cost;
  const auto search_ratios = [&](double offset, std::span<const double> ratios, int sample_count) {
    for (const double ratio : ratios)
      update_fit(fit, cost.search_line({{}, offset}, {1, ratio}, sample_count));
  };
  const auto search_offsets = [&](double sufficient_residual, std::span<const double> ratios,
                                  int sample_count) {
    for (const double offset : prior.offsets) {
      if (fit.residual < sufficient_residual) return;
      const VectorMapping mapping = std::exchange(fit.mapping, {{}, offset});
      const double residual = std::exchange(fit.residual, 1);
      search_ratios(offset, ratios, sample_count);
      for (const VectorMapping& axis : kAxes)
        update_fit(fit, cost.search_line(fit.mapping, axis.scale, 150));
      update_fit(fit, cost.refine(fit.mapping, kAxes));
      // A less likely offset must be clearly better.
      if (fit.residual >= (offset == prior.offsets[0] ? 1 : 0.8) * residual)
        std::tie(fit.mapping, fit.residual) = std::pair(mapping, residual);
    }
  };
  const std::array unit_ratios = list_axis_ratios(prior.display);
  search_offsets(kGoodResidual, unit_ratios, 150);
  if (!is_exhaustive) return;
  std::vector<double> ratios;
  for (int thirds = -9; thirds <= 9; ++thirds)
    ratios.append_range(std::array{std::exp2(thirds / 3.0), -std::exp2(thirds / 3.0)});
  search_offsets(kMaxResidual, ratios, 60);
  if (!prior.allows_any_offset || fit.residual < kGoodResidual) return;
  // If everything moves, no value equals the offset, but it lies near their range.
  const auto [low, high] = std::ranges::minmax(
      cost.samples(), {}, [](const auto& sample) { return sample.value.x + sample.value.y; });
  const double center = (low.value.x + low.value.y + high.value.x + high.value.y) / 4;
  const PairFit listed_offset_fit = fit;
  for (int step = -16; step <= 16; ++step)
    search_ratios(center + length(high.value - low.value) * step / 24, unit_ratios, 40);
  update_fit(fit, cost.refine(fit.mapping, {kAxes[0], kAxes[1], {{}, 1}}));
  if (fit.residual > 0.7 * listed_offset_fit.residual) fit = listed_offset_fit;
}

// The fits between two consecutive frames, by the first one's number. At least one is a match.
using FitsByInterval = std::map<int, Sides<const PairFit*>>;

FitsByInterval group_fits(const std::vector<PairFit>& fits) {
  FitsByInterval intervals;
  for (const PairFit& fit : fits)
    intervals[fit.side == Side::Next ? fit.frame : fit.frame - 1][fit.side] = &fit;
  std::erase_if(intervals, [](const auto& entry) {
    return std::ranges::none_of(kSides, [&](Side side) {
      return entry.second[side] != nullptr && entry.second[side]->is_match();
    });
  });
  return intervals;
}

// The parabola through a frame's fits to both neighbors.
struct Parabola {
  std::array<const PairFit*, 2> fits;  // backward and forward
  VectorMapping velocity;
  std::array<double, 2> half_acceleration{};

  double get_relative_acceleration(int axis) const {
    return std::abs(half_acceleration[axis] / velocity.scale[axis]);
  }
  int get_steadier_axis() const {
    return get_relative_acceleration(1) < get_relative_acceleration(0) ? 1 : 0;
  }
};

std::optional<Parabola> find_parabola(const FitsByInterval& intervals, int frame) {
  const PairFit* backward =
      intervals.contains(frame - 1) ? intervals.at(frame - 1).previous : nullptr;
  const PairFit* forward = intervals.at(frame).next;
  if (backward == nullptr || forward == nullptr) return std::nullopt;
  Parabola parabola{{backward, forward}, forward->mapping};
  for (int axis = 0; axis < 2; ++axis) {
    const double previous = backward->mapping.scale[axis];
    parabola.velocity.scale[axis] = (forward->mapping.scale[axis] - previous) / 2;
    parabola.half_acceleration[axis] = (forward->mapping.scale[axis] + previous) / 2;
  }
  return parabola;
}

struct Candidate {
  VectorEncoding encoding;
  int complexity = 0;
};

// Every unit and sign at a scale of 1, and the mapping's scale rounded to 1, 2 and 3 digits.
void add_scale_candidates(const VectorMapping& mapping, int major_axis, const Candidate& base,
                          const Window& display, std::vector<Candidate>& candidates) {
  candidates.push_back(base);
  const std::array expected = get_pixel_scale(base.encoding, display);
  for (const auto [units, flip] : std::views::cartesian_product(kAllUnits, kAllFlips)) {
    VectorEncoding encoding = base.encoding;
    std::tie(encoding.units, encoding.flip, encoding.scale) =
        std::tuple(units, flip, std::array{1.0, 1.0});
    const std::array unit = get_pixel_scale(encoding, display);
    const std::array scale{std::abs(mapping.scale[0] / unit[0]),
                           std::abs(mapping.scale[1] / unit[1])};
    // No renderer's x points left, so negating both axes is likelier than negating x alone.
    const bool is_y_negated = unit[1] * expected[1] < 0;
    const int sign_complexity =
        unit[0] * expected[0] < 0 ? (is_y_negated ? 2 : 3) : (is_y_negated ? 1 : 0);
    const auto add = [&](double x, double y, int complexity) {
      encoding.scale = {x, y};
      complexity += base.complexity + sign_complexity + (units == base.encoding.units ? 0 : 1);
      if (x > 0 && y > 0) candidates.push_back({encoding, complexity});
    };
    add(1, 1, 1);
    const double major = scale[major_axis];
    if (unit[major_axis] * mapping.scale[major_axis] <= 0) continue;
    if (units != Units::Pixels && major < 0.1) continue;
    const double power_of_two = std::exp2(std::round(std::log2(major)));
    add(power_of_two, power_of_two, 5);
    for (int digits = 1; digits <= 3; ++digits) {
      add(round_to_digits(major, digits), round_to_digits(major, digits), 3 + 3 * digits);
      // If the axes differ more, one of them is undetermined.
      if (std::abs(std::log10(std::abs(mapping.scale[0] / mapping.scale[1]))) < 1)
        add(round_to_digits(scale[0], digits), round_to_digits(scale[1], digits), 12 + 3 * digits);
    }
  }
}

std::vector<Candidate> list_candidates(const FitsByInterval& intervals,
                                       const EncodingPrior& prior) {
  const VectorEncoding& expected = prior.expected;
  std::vector<Candidate> candidates;
  const auto add = [&](const VectorMapping& mapping, int major_axis, Direction direction) {
    // An instantaneous velocity has two more free parameters, for the acceleration.
    const int direction_complexity = direction == expected.direction   ? 0
                                     : direction == Direction::Instant ? 12
                                                                       : 6;
    std::map<double, int> complexity_by_offset;
    for (int digits = 6; digits > 0 && !std::ranges::contains(prior.offsets, mapping.offset);
         --digits)
      complexity_by_offset[round_to_digits(mapping.offset, digits)] = 3 + 2 * digits;
    for (const double offset : prior.offsets)
      complexity_by_offset[offset] = offset == expected.offset ? 0 : 3;
    for (const auto& [offset, complexity] : complexity_by_offset) {
      Candidate base{convert_direction(expected, direction), direction_complexity + complexity};
      base.encoding.offset = offset;
      add_scale_candidates(mapping, major_axis, base, prior.display, candidates);
    }
  };
  for (const auto& [frame, fits] : intervals) {
    for (const PairFit* fit : {fits.next, fits.previous}) {
      if (fit == nullptr) continue;
      const auto get_extent = [&](int axis) {
        return fit->cost.get_max_displacement(fit->mapping, axis);
      };
      add(fit->mapping, get_extent(0) >= get_extent(1) ? 0 : 1,
          fit->side == Side::Next ? Direction::Forward : Direction::Backward);
    }
    const std::optional<Parabola> parabola = find_parabola(intervals, frame);
    if (!parabola || !std::ranges::all_of(parabola->fits, &PairFit::is_match)) continue;
    // The depth cost is too coarse to determine an acceleration.
    if (!fits.next->cost.is_depth_cost() || expected.direction == Direction::Instant)
      add(parabola->velocity, parabola->get_steadier_axis(), Direction::Instant);
  }
  return candidates;
}

// A cost that an encoding is scored by, and the mapping that it implies there. The cost is null for
// an interval that has no fit in the encoding's direction.
using CostTerm = std::pair<const WarpCost*, VectorMapping>;

std::vector<CostTerm> list_cost_terms(const VectorEncoding& encoding,
                                      const FitsByInterval& intervals, const Window& display) {
  const VectorMapping mapping{get_pixel_scale(encoding, display), encoding.offset};
  std::vector<CostTerm> terms;
  for (const auto& [frame, fits] : intervals) {
    if (encoding.direction != Direction::Instant) {
      const PairFit* fit = encoding.direction == Direction::Forward ? fits.next : fits.previous;
      terms.emplace_back(fit == nullptr ? nullptr : &fit->cost, mapping);
      continue;
    }
    const std::optional<Parabola> parabola = find_parabola(intervals, frame);
    if (!parabola) continue;
    for (const PairFit* fit : parabola->fits) {
      std::array<double, 2>& scale = terms.emplace_back(&fit->cost, mapping).second.scale;
      for (int axis = 0; axis < 2; ++axis) {
        // A bounce is no parabola, so only the sign of the less steady axis must match.
        const bool is_free = axis != parabola->get_steadier_axis() &&
                             parabola->get_relative_acceleration(axis) > 0.05 &&
                             scale[axis] * parabola->velocity.scale[axis] > 0;
        scale[axis] = is_free
                          ? fit->mapping.scale[axis]
                          : time_of(fit->side) * scale[axis] + parabola->half_acceleration[axis];
      }
    }
  }
  return terms;
}

double compute_score(const std::vector<CostTerm>& terms, int complexity) {
  double total = 0;
  bool has_match = false;
  for (const auto& [cost, mapping] : terms) {
    const double residual = cost == nullptr ? 1 : std::min(cost->compute_residual(mapping), 1.0);
    total += residual;
    has_match |= residual < kMaxResidual;
  }
  const double mean = total / static_cast<double>(terms.size());
  return has_match ? (mean + kResidualFloor) * std::pow(kCostPerComplexity, complexity) : INFINITY;
}

}  // namespace

bool has_two_unit_scale_fits(std::span<const PairFit> fits) {
  Sides<int> counts{};
  for (const PairFit& fit : fits) counts[fit.side] += fit.is_unit_scale ? 1 : 0;
  return std::max(counts.previous, counts.next) >= 2;
}

void fit_mappings(std::span<PairFit> fits, const EncodingPrior& prior) {
  const int count = static_cast<int>(fits.size());
  parallel_for(count, [&](int i) { fit_unit_scale(fits[i], prior.offsets[0], prior.display); });
  if (has_two_unit_scale_fits(fits)) return;
  // Beside a unit-scale fit, one that fails is toward the side that the vectors do not point to.
  const bool is_exhaustive = std::ranges::none_of(fits, &PairFit::is_unit_scale);
  parallel_for(count, [&](int i) {
    if (!fits[i].is_unit_scale) search_mapping(fits[i], prior, is_exhaustive);
  });
}

std::optional<EncodingEstimate> select_encoding(const std::vector<PairFit>& fits,
                                                const EncodingPrior& prior) {
  const FitsByInterval intervals = group_fits(fits);
  const std::vector<Candidate> candidates = list_candidates(intervals, prior);
  const std::vector<double> scores = parallel_map(static_cast<int>(candidates.size()), [&](int i) {
    const auto& [encoding, complexity] = candidates[i];
    return compute_score(list_cost_terms(encoding, intervals, prior.display), complexity);
  });
  const auto best = std::ranges::min_element(scores);
  if (best == scores.end() || std::isinf(*best)) return std::nullopt;
  EncodingEstimate result{candidates[best - scores.begin()].encoding};
  for (const auto& [cost, mapping] : list_cost_terms(result.encoding, intervals, prior.display)) {
    if (cost == nullptr || !cost->is_match(mapping)) continue;
    result.residual = std::min(result.residual, cost->compute_residual(mapping));
    for (int axis = 0; axis < 2; ++axis) {
      VectorMapping mirrored = mapping;
      mirrored.scale[axis] *= -1;
      result.is_sign_known[axis] |=
          cost->compute_cost(mirrored) > 1.15 * cost->compute_cost(mapping) + 0.02;
      result.is_precise |= cost->get_max_displacement(mapping, axis) >= kMinPreciseDisplacementPx;
    }
  }
  return result;
}

const char* diagnose_nonlinear_values(const std::vector<PairFit>& fits, bool is_in_unit_range,
                                      const Window& display) {
  const PairFit& best = *std::ranges::min_element(fits, {}, &PairFit::residual);
  // No curve could improve much on a good linear fit.
  if (best.residual < (best.is_unit_scale ? 2 * kGoodResidual : 0.1)) return nullptr;
  const auto is_better = [&](double offset, const auto& linearize) {
    return std::ranges::any_of(fits, [&](const PairFit& fit) {
      const WarpCost cost = fit.cost.transform_values(linearize);
      return std::ranges::any_of(list_axis_ratios(display), [&](double ratio) {
        VectorMapping mapping = cost.search_line({{}, offset}, {1, ratio}, 60);
        if (cost.compute_residual(mapping) > std::min(1.5 * best.residual, kMaxResidual))
          return false;
        mapping = cost.refine(mapping, {{{1, ratio}}, {{}, offset == 0 ? 0.0 : 1.0}});
        return cost.compute_residual(mapping) < 0.6 * std::min(best.residual, kMaxResidual);
      });
    });
  };
  if (is_better(0,
                [](const WarpCost::Sample& sample) { return sample.value * (1 / sample.depth); }))
    return "are velocities in 3D, which have not been projected. Render a screen-space motion pass";
  for (const float gamma : {2.2F, 1 / 2.2F}) {
    const auto apply_gamma = [&](const WarpCost::Sample& sample) {
      return Vec2{std::pow(sample.value.x, gamma), std::pow(sample.value.y, gamma)};
    };
    if (is_in_unit_range && is_better(0.5, apply_gamma)) return kTransferCurveMessage;
  }
  return nullptr;
}

}  // namespace moblur
