#include "moblur/calibrate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "core/calibration/depth_calibration.h"
#include "core/calibration/encoding_fit.h"
#include "core/calibration/value_statistics.h"
#include "moblur/error.h"

namespace moblur {
namespace {

// Frames with a lower zero-motion cost are identical but for noise. Tuned on the plain shots.
constexpr double kMinZeroMotionCost = 0.03;

class VectorCalibrator {
 public:
  VectorCalibrator(const PinnedEncoding& pinned, const Footage& footage, FootageCache& frames)
      : preset_(*footage.vectors),
        pinned_(pinned),
        footage_(footage),
        frames_(frames),
        prior_{apply_overrides(preset_.encoding, pinned)} {}

  void run(Calibration& result) {
    for (const int frame : frames_.list_sample_frames()) {
      if (!is_finished()) analyze_frame(frame);
    }
    // Motion that starts late must still be measured wherever it is to be blurred.
    for (const int frame : footage_.wanted) {
      if (!statistics_) analyze_frame(frame);
    }
    VectorEncoding& encoding = result.convention.vectors =
        estimate_ ? estimate_->encoding : prior_.expected;
    if (pinned_.direction) encoding = convert_direction(encoding, *pinned_.direction);
    if (pinned_.fixes_length()) encoding.units = prior_.expected.units;
    encoding = apply_overrides(encoding, pinned_);
    if (statistics_ && !encoding.unwritten && is_mode_a_marker(encoding))
      encoding.unwritten = statistics_->mode;
    if (is_fully_pinned()) {
      result.vectors = {Basis::Flags, "the vectors are read as the options say."};
    } else if (estimate_) {
      result.vectors = {Basis::Measured, describe_estimate(encoding)};
    } else {
      if (statistics_ && !pinned_.fixes_length()) validate_assumption(encoding);
      result.vectors = {Basis::Assumed, describe_assumption(encoding), statistics_.has_value()};
    }
  }

 private:
  bool is_fully_pinned() const { return pinned_.fixes_length() && pinned_.fixes_signs(); }

  bool is_finished() const {
    if (is_fully_pinned()) return statistics_.has_value();
    // One pair of frames cannot distinguish a scale from an acceleration.
    const auto match_count = std::ranges::count_if(luma_fits_, &PairFit::is_match) +
                             std::ranges::count_if(depth_fits_, &PairFit::is_match);
    return estimate_ && estimate_->is_precise &&
           estimate_->is_sign_known == std::array{true, true} &&
           (match_count > 2 || has_two_unit_scale_fits(luma_fits_));
  }

  // Whether the frame moves along an axis whose scale or sign is still unknown.
  bool is_informative_frame(int frame) {
    if (!estimate_) {
      return std::ranges::any_of(frames_.load(frame),
                                 [&](const auto& image) { return detect_motion(image.stored); });
    }
    std::array scale = get_pixel_scale(estimate_->encoding, prior_.display);
    const std::array is_known = estimate_->is_sign_known;
    if (estimate_->is_precise && is_known[0] != is_known[1]) scale[is_known[0] ? 0 : 1] = 0;
    const auto [images, rows] = frames_.load_rows(frame, prior_.display);
    return std::ranges::any_of(images, [&](const StoredFrame& stored) {
      if (stored.vectors.empty()) return false;
      std::vector<float> magnitudes = compute_vector_statistics(stored, rows)
                                          .compute_magnitudes(estimate_->encoding.offset, scale);
      return select_quantile(magnitudes, 0.98) > 2;
    });
  }

  // The first image with motion sets the statistics and the prior.
  bool detect_motion(const StoredFrame& stored) {
    if (stored.vectors.empty()) return false;
    VectorStatistics statistics = compute_vector_statistics(stored);
    if (statistics.x.empty()) return false;
    const std::vector<double> offsets = pinned_.offset
                                            ? std::vector{*pinned_.offset}
                                            : statistics.list_offsets(prior_.expected.offset);
    if (!statistics_) update_prior(stored, statistics, offsets);
    if (statistics.compute_magnitudes(offsets[0]).empty()) return false;
    if (!statistics_) statistics_ = std::move(statistics);
    return true;
  }

  void update_prior(const StoredFrame& stored, const VectorStatistics& statistics,
                    const std::vector<double>& offsets) {
    prior_ = {prior_.expected, offsets, !statistics.has_static_pixels && !pinned_.offset,
              stored.display};
    VectorEncoding& expected = prior_.expected;
    expected.offset = offsets[0];
    if (pinned_.second_pair || preset_.second_pair_confirmed) return;
    expected.second_pair =
        classify_second_pair(stored, statistics, offsets[0]).value_or(expected.second_pair);
    // Blender's channels without its names or header.
    if (preset_.name == VectorPreset().name && expected.second_pair == SecondPair::Aligned)
      expected.direction = pinned_.direction.value_or(Direction::Backward);
  }

  // For the first pair whose images differ. The mode may be a marker, so the cost has either only
  // the pixels at the mode, or only the others.
  std::optional<WarpCost> make_cost(const std::vector<StoredPair>& pairs, bool is_at_mode) const {
    const auto is_included = [&](Vec2 value) {
      return (value.x == statistics_->mode && value.y == statistics_->mode) == is_at_mode;
    };
    std::optional<WarpCost> cost;
    for (const auto& [source, target] : pairs) {
      const std::vector<Plane>& vectors = source.stored.vectors;
      cost =
          WarpCost(source.matching, {vectors[0], vectors[1], prior_.offsets[0], is_included, true},
                   target.matching);
      if (cost->get_zero_motion_cost() > kMinZeroMotionCost) break;
    }
    return cost;
  }

  // In both directions between the frame and each neighbor.
  void add_luma_fits(int frame) {
    std::vector<std::pair<int, Side>> links{{frame - 1, Side::Next},
                                            {frame, Side::Previous},
                                            {frame, Side::Next},
                                            {frame + 1, Side::Previous}};
    for (const PairFit& fit : luma_fits_) std::erase(links, std::pair(fit.frame, fit.side));
    std::vector<std::vector<StoredPair>> pairs;
    for (const auto& [source, side] : links) pairs.push_back(frames_.load_pairs(source, side));
    const std::vector costs = parallel_map(static_cast<int>(links.size()), [&](int i) {
      std::optional<WarpCost> cost = make_cost(pairs[i], false);
      return cost && cost->samples().empty() ? make_cost(pairs[i], true) : cost;
    });
    for (const auto& [link, cost] : std::views::zip(links, costs)) {
      if (cost && cost->get_zero_motion_cost() > kMinZeroMotionCost)
        luma_fits_.push_back({link.first, link.second, *cost});
    }
  }

  void analyze_frame(int frame) {
    if (!analyzed_frames_.insert(frame).second || !is_informative_frame(frame)) return;
    if (is_fully_pinned()) return;
    const std::size_t first_new = luma_fits_.size();
    add_luma_fits(frame);
    const std::span<PairFit> new_fits = std::span(luma_fits_).subspan(first_new);
    if (new_fits.empty()) return;
    fit_mappings(new_fits, prior_);
    if (first_new == 0) {
      if (const char* cause =
              diagnose_nonlinear_values(luma_fits_, statistics_->is_in_unit_range, prior_.display))
        throw_invalid_vectors(cause);
    }
    std::optional<EncodingEstimate> estimate = select_encoding(luma_fits_, prior_);
    if (!estimate) {
      const std::size_t first_new_depth = depth_fits_.size();
      for (const PairFit& fit : new_fits) {
        if (WarpCost cost = fit.cost.with_depth_cost(); cost.get_zero_motion_cost() > 0)
          depth_fits_.push_back({fit.frame, fit.side, std::move(cost)});
      }
      fit_mappings(std::span(depth_fits_).subspan(first_new_depth), prior_);
      estimate = select_encoding(depth_fits_, prior_);
    }
    if (estimate) std::tie(estimate_, estimate_frame_) = std::pair(estimate, frame);
  }

  // Whether the mode stands for "not written".
  bool is_mode_a_marker(const VectorEncoding& encoding) {
    const std::optional<double> mode = statistics_->mode;
    if (!mode || *mode == static_cast<float>(encoding.offset)) return false;
    // Clamping leaves zeros too, but also other values at the limits, or static pixels.
    if (*mode == 0) return !statistics_->has_unit_range_limit && !statistics_->is_static_at_half;
    const VectorMapping mapping{get_pixel_scale(encoding, prior_.display), encoding.offset};
    const double value = *mode - encoding.offset;
    if (std::abs(value * mapping.scale[0]) >= 0.5 * prior_.display.width() &&
        std::abs(value * mapping.scale[1]) >= 0.5 * prior_.display.height())
      return true;
    if (!estimate_) return false;
    const std::optional<WarpCost> cost =
        make_cost(frames_.load_pairs(estimate_frame_, get_target_side(encoding.direction)), true);
    return cost && !cost->samples().empty() &&
           cost->get_zero_motion_cost() < 0.5 * cost->compute_cost(mapping);
  }

  [[noreturn]] void throw_invalid_vectors(const std::string& cause) const {
    throw Error(fmt::format("{}: its vectors {}.", footage_.name, cause));
  }

  void validate_assumption(const VectorEncoding& assumed) const {
    // 0.5 through the sRGB curve, and through its inverse.
    for (const float value : {0.7354F, 0.214F}) {
      if (!pinned_.offset && statistics_->mode && std::abs(*statistics_->mode - value) < 0.007F)
        throw_invalid_vectors(kTransferCurveMessage);
    }
    if (!luma_fits_.empty()) {
      throw Error(fmt::format(
          "{}: no scale or offset of its vectors warps a frame onto its neighbor, so their "
          "encoding is unknown. Check that the layer holds screen motion, and give the encoding. "
          "The {} preset would be: {}",
          footage_.name, preset_.name, format_options(assumed)));
    }
    const auto throw_unknown_scale = [&](const std::string& cause) {
      throw_invalid_vectors(
          cause +
          ". Give --motion-scale and --motion-units, or a sequence, so that they can be measured");
    };
    std::vector<float> magnitudes =
        statistics_->compute_magnitudes(assumed.offset, get_pixel_scale(assumed, prior_.display));
    const float median = select_quantile(magnitudes, 0.5);
    const float max = select_quantile(magnitudes, 1);
    const double diagonal = std::hypot(prior_.display.width(), prior_.display.height());
    if (median > diagonal) {
      throw_unknown_scale(
          fmt::format("have a median length of {:.0f} px with {}; expected at most the image "
                      "diagonal, {:.0f} px",
                      median, format_options(assumed), diagonal));
    }
    if (assumed.units != Units::Pixels) return;
    if (assumed.offset != 0 && statistics_->is_in_unit_range &&
        !statistics_->has_unit_range_limit) {
      throw_unknown_scale(
          fmt::format("are mapped to 0..1 around {}, by a maximum that the file does not state",
                      assumed.offset));
    }
    if (preset_.name == VectorPreset().name && max < 0.5F && max > 1e-3F) {
      throw_unknown_scale(fmt::format(
          "are at most {:.2g} long, too short for pixels, so they may be normalized", max));
    }
  }

  std::string describe_estimate(const VectorEncoding& encoding) const {
    std::string caveats;
    for (int axis = 0; axis < 2; ++axis) {
      if (!estimate_->is_sign_known[axis])
        caveats += fmt::format(" Too little moves along {} to check that axis.", "xy"[axis]);
    }
    return fmt::format(
        "measured the vectors by warping frame {} onto its neighbor, which explains {:.0f}% of "
        "their difference.{} To pin this: {}",
        estimate_frame_, 100 * (1 - estimate_->residual), caveats, format_options(encoding));
  }

  std::string describe_assumption(const VectorEncoding& encoding) const {
    const char* reason = "no scale warps a frame onto its neighbor, so the blur may be wrong";
    if (luma_fits_.empty()) reason = "no neighboring frame differs";
    if (!statistics_) reason = "nothing moves in the analyzed frames";
    return fmt::format(
        "the vectors could not be measured: {}. Assumed from the {} preset and the values: {}",
        reason, preset_.name, format_options(encoding));
  }

  const VectorPreset& preset_;
  const PinnedEncoding& pinned_;
  const Footage& footage_;
  FootageCache& frames_;
  EncodingPrior prior_;
  std::optional<VectorStatistics> statistics_;  // of the first image with motion
  std::set<int> analyzed_frames_;
  std::vector<PairFit> luma_fits_;
  std::vector<PairFit> depth_fits_;  // for frames whose luma matches no encoding
  std::optional<EncodingEstimate> estimate_;
  int estimate_frame_ = 0;
};

Evidence make_confirmed_evidence(const std::string& preset, const char* pass) {
  return {Basis::Confirmed, fmt::format("the {} preset is confirmed for {}.", preset, pass)};
}

}  // namespace

Calibration calibrate(const Footage& footage, const PinnedEncoding& pinned) {
  if (pinned.near_clip && pinned.far_clip && *pinned.near_clip >= *pinned.far_clip) {
    throw Error(fmt::format(
        "--near {} is not less than --far {}. Swap them, and give the depth's direction "
        "with --depth-meaning.",
        *pinned.near_clip, *pinned.far_clip));
  }
  Calibration result{{.depth = {.near_clip = pinned.near_clip, .far_clip = pinned.far_clip},
                      .premultiplied = pinned.premultiplied,
                      .fov_deg = pinned.fov_deg}};
  FootageCache frames(footage);
  if (footage.vectors && footage.vectors->confirmed) {
    result.convention.vectors = apply_overrides(footage.vectors->encoding, pinned);
    result.vectors = make_confirmed_evidence(footage.vectors->name, "vectors");
  } else if (footage.vectors) {
    VectorCalibrator(pinned, footage, frames).run(result);
  }
  if (!footage.depth) return result;
  result.convention.depth.meaning = pinned.depth_meaning.value_or(footage.depth->meaning);
  if (pinned.depth_meaning) {
    result.depth = {Basis::Flags, "the depth is read as the options say."};
  } else if (footage.depth->confirmed) {
    result.depth = make_confirmed_evidence(footage.depth->name, "depth");
  } else {
    calibrate_depth(*footage.depth, frames, result);
  }
  return result;
}

}  // namespace moblur
