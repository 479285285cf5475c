#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/analysis/warp_cost.h"
#include "core/decode/encoding.h"
#include "moblur/sides.h"

namespace moblur {

// The mapping of a frame's stored vectors that best warps it onto one neighbor.
struct PairFit {
  int frame = 0;
  Side side = Side::Next;
  WarpCost cost;
  VectorMapping mapping;
  double residual = 1;
  bool is_unit_scale = false;  // the scale is 1 in some unit, and that is a local minimum

  bool is_match() const { return residual < kMaxResidual; }
};

// What is known before the images are compared.
struct EncodingPrior {
  VectorEncoding expected;      // it wins wherever the images do not determine the encoding
  std::vector<double> offsets;  // the likeliest first
  bool allows_any_offset = false;
  Window display;
};

// Toward the same side, which rules out that an acceleration mimics the scale.
bool has_two_unit_scale_fits(std::span<const PairFit> fits);

void fit_mappings(std::span<PairFit> fits, const EncodingPrior& prior);

struct EncodingEstimate {
  VectorEncoding encoding;
  double residual = 1;  // the fraction of the frames' difference that warping leaves
  std::array<bool, 2> is_sign_known{};  // by axis
  bool is_precise = false;              // the motion is large enough to determine the scale
};

// The simplest encoding that matches the frames about as well as any, if one matches.
std::optional<EncodingEstimate> select_encoding(const std::vector<PairFit>& fits,
                                                const EncodingPrior& prior);

inline constexpr const char* kTransferCurveMessage =
    "have been through a transfer curve, such as sRGB. Save them as raw, linear data";

// A message that says why the values are not linear in screen motion, or null.
const char* diagnose_nonlinear_values(const std::vector<PairFit>& fits, bool is_in_unit_range,
                                      const Window& display);

}  // namespace moblur
