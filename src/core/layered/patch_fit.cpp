#include "core/layered/segmentation.h"

#include <array>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/layered/patch_fit.cpp"
#include <hwy/foreach_target.h>

#include "core/motion/field-inl.h"

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {
namespace {

// Tuned on the plain shots. A residual of 1 is this velocity error, in pixels a frame plus as a
// fraction of the speed.
constexpr float kUnitResidualPx = 0.15F;
constexpr float kRelativeUnitResidual = 0.015F;
// A pixel with a larger residual under all patches starts a new one.
constexpr float kMaxInlierResidual = 2.5F;
// These bound the cost of a tile.
constexpr int kMaxPatches = 20;
constexpr int kMaxAreaPx = 5 * kTilePx * kTilePx;
constexpr int kMaxFittedAreaPx = 3 * kTilePx * kTilePx;  // of the bounds of well-fitted pixels
// Keeps the gradients of a patch of a few pixels near zero. It is in square pixels.
constexpr float kRidgeWeight = 1;

enum Quantity : std::uint8_t {
  kVelocityX,
  kVelocityY,
  kAccelerationX,
  kAccelerationY,
  kInverseDepth,
  kQuantityCount
};

using TileValues = std::array<float, std::size_t{kTilePx} * kTilePx>;

struct Samples {
  std::array<TileValues, kQuantityCount> values;
  TileValues residual_scale;  // 1 / the velocity error of a unit residual

  Floats operator()(int quantity, int x, int y) const {
    return load(&values[quantity][y * kTilePx + x]);
  }
};

// Each quantity as a plane over the tile.
struct Model {
  Vec2 center;
  std::array<float, kQuantityCount> mean{};
  std::array<Vec2, kQuantityCount> gradient{};
};

// Calls visit(x, y, lanes) for each vector that holds pixels of `mask`.
template <class Visit>
HWY_INLINE void for_each_vector(const TileBitmask& mask, Visit visit) {
  for (int y = 0; y < kTilePx; ++y) {
    if (mask.rows[y] == 0) continue;
    for (int x = 0; x < kTilePx; x += kLanes) {
      const std::uint32_t lanes = mask.rows[y] >> x & ((1U << kLanes) - 1);
      if (lanes != 0) visit(x, y, from_bits(lanes));
    }
  }
}

void read_samples(const MotionField& motion, const Window& tile, const TileBitmask& pixels,
                  Samples& samples) {
  for_each_vector(pixels, [&](int x, int y, Bools) {
    const Vectors previous = load_previous(motion, tile.x0 + x, tile.y0 + y);
    const Vectors next = load_next(motion, tile.x0 + x, tile.y0 + y);
    const Vectors velocity = (next - previous) * splat(0.5F);
    const Vectors half_acceleration = (next + previous) * splat(0.5F);
    const int index = y * kTilePx + x;
    store(velocity.x, &samples.values[kVelocityX][index]);
    store(velocity.y, &samples.values[kVelocityY][index]);
    store(half_acceleration.x, &samples.values[kAccelerationX][index]);
    store(half_acceleration.y, &samples.values[kAccelerationY][index]);
    store(invert_depth(load_pixels(motion.depth, tile.x0 + x, tile.y0 + y)),
          &samples.values[kInverseDepth][index]);
    store(splat(1) / (l1_norm(velocity) * splat(kRelativeUnitResidual) + splat(kUnitResidualPx)),
          &samples.residual_scale[index]);
  });
}

Model make_constant_model(const Samples& samples, Pixel pixel) {
  Model model{to_vec2(pixel.x, pixel.y)};
  for (int q = 0; q < kQuantityCount; ++q)
    model.mean[q] = samples.values[q][pixel.y * kTilePx + pixel.x];
  return model;
}

Pixel find_first_pixel(const TileBitmask& set) {
  const int y =
      static_cast<int>(std::ranges::find_if(set.rows, std::identity()) - set.rows.begin());
  return {std::countr_zero(set.rows[y]), y};
}

// A sum over a tile, kept by column and then added up in one order whatever the vectors' width.
struct ColumnSums {
  float reduce() const {
    std::array<float, kTilePx / 4> sums;
    for (int x = 0; x < std::ssize(sums); ++x)
      sums[x] = (values[x] + values[x + 16]) + (values[x + 8] + values[x + 24]);
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
           ((sums[1] + sums[5]) + (sums[3] + sums[7]));
  }

  std::array<float, kTilePx> values;
};

// Least squares over a set that is not empty. Sums are taken from one of its pixels, so that a
// constant comes out exactly.
Model fit_model(const Samples& samples, const TileBitmask& set) {
  const Model base = make_constant_model(samples, find_first_pixel(set));
  // Each quantity is summed plain, times x and times y. So are 1 and y, for the covariance of the
  // positions.
  constexpr int kOne = kQuantityCount;
  constexpr int kY = kQuantityCount + 1;
  constexpr int kTermCount = kQuantityCount + 2;
  std::array<ColumnSums, kTermCount> plain_sums;
  std::array<ColumnSums, kTermCount> times_x;
  std::array<ColumnSums, kTermCount> times_y;
  ColumnSums x_squared;
  for (int x = 0; x < kTilePx; x += kLanes) {
    std::array<Floats, kTermCount> sums{};
    std::array<Floats, kTermCount> y_sums{};
    for (int y = static_cast<int>(base.center.y); y < kTilePx; ++y) {
      const std::uint32_t bits = set.rows[y] >> x & ((1U << kLanes) - 1);
      if (bits == 0) continue;
      const Bools lanes = from_bits(bits);
      const Floats offset_y = splat(y - base.center.y);
      const auto add = [&](int term, Floats value) {
        sums[term] = sums[term] + hn::IfThenElseZero(lanes, value);
        y_sums[term] = y_sums[term] + hn::IfThenElseZero(lanes, value) * offset_y;
      };
      for (int q = 0; q < kQuantityCount; ++q) add(q, samples(q, x, y) - splat(base.mean[q]));
      add(kOne, splat(1));
      add(kY, offset_y);
    }
    const Floats offset_x = ramp(x - base.center.x);
    for (int term = 0; term < kTermCount; ++term) {
      store(sums[term], &plain_sums[term].values[x]);
      store(sums[term] * offset_x, &times_x[term].values[x]);
      store(y_sums[term], &times_y[term].values[x]);
    }
    store(sums[kOne] * offset_x * offset_x, &x_squared.values[x]);
  }
  const auto get_moments = [&](int term) {
    return Vec2{times_x[term].reduce(), times_y[term].reduce()};
  };
  const float count = plain_sums[kOne].reduce();
  const Vec2 offset_sum = get_moments(kOne);
  const Vec2 mean_offset = offset_sum * (1 / count);
  const float covariance_xx = x_squared.reduce() - offset_sum.x * mean_offset.x;
  const Vec2 covariance_y = get_moments(kY) - offset_sum * mean_offset.y;
  const Matrix2 inverse = Matrix2{{covariance_xx + kRidgeWeight, covariance_y.x},
                                  {covariance_y.x, covariance_y.y + kRidgeWeight}}
                              .inverse();
  Model model{base.center + mean_offset};
  for (int q = 0; q < kQuantityCount; ++q) {
    const float mean = plain_sums[q].reduce() / count;
    model.mean[q] = base.mean[q] + mean;
    model.gradient[q] = inverse * (get_moments(q) - offset_sum * mean);
  }
  return model;
}

// The larger of the residuals in motion and in depth. `tolerance_px` is subtracted, for a model
// whose gradients are not known yet.
HWY_INLINE Floats compute_residual(const Samples& samples, const Model& model,
                                   DepthTolerance tolerance, int x, int y, float tolerance_px = 0) {
  const Vectors offset{ramp(x) - splat(model.center.x), splat(y - model.center.y)};
  const auto predict = [&](int q) {
    return offset.x * splat(model.gradient[q].x) +
           (offset.y * splat(model.gradient[q].y) + splat(model.mean[q]));
  };
  const auto get_error = [&](int q) { return hn::Abs(samples(q, x, y) - predict(q)); };
  const Floats motion_error =
      (get_error(kAccelerationX) + get_error(kAccelerationY)) * splat(0.5F) +
      (get_error(kVelocityX) + get_error(kVelocityY) - splat(tolerance_px));
  const Floats depth_tolerance = compute_depth_tolerance(tolerance, samples(kInverseDepth, x, y),
                                                         hn::Abs(predict(kInverseDepth)));
  return hn::Max(
      motion_error * load(&samples.residual_scale[y * kTilePx + x]),
      get_error(kInverseDepth) / depth_tolerance * splat(kMaxInlierResidual / (1 + tolerance_px)));
}

TileBitmask find_inliers(const Samples& samples, const Model& model, DepthTolerance tolerance,
                         const TileBitmask& candidates, float limit, float tolerance_px = 0) {
  TileBitmask set;
  for_each_vector(candidates, [&](int x, int y, Bools lanes) {
    const Bools fits =
        compute_residual(samples, model, tolerance, x, y, tolerance_px) <= splat(limit);
    set.rows[y] |= to_bits(hn::And(lanes, fits)) << x;
  });
  return set;
}

// Region growing from one pixel, with the model fitted again at each radius.
Model grow_model(const Samples& samples, Pixel seed, const TileBitmask& candidates,
                 DepthTolerance tolerance) {
  struct Stage {
    int radius_px;
    float tolerance_px;
  };
  Model model = make_constant_model(samples, seed);
  TileBitmask members;
  for (const auto [radius, tolerance_px] :
       {Stage{2, 1.5F}, {6, 0.5F}, {kTilePx, 0}, {kTilePx, 0}}) {
    const TileBitmask near = TileBitmask::from_window(get_neighborhood(seed, radius));
    TileBitmask inliers =
        find_inliers(samples, model, tolerance, candidates & near, 1, tolerance_px);
    inliers.insert(seed.x, seed.y);
    if (inliers.rows == members.rows) break;
    members = inliers;
    model = fit_model(samples, members);
  }
  return model;
}

Patch make_patch(const Samples& samples, const Model& model, const TileBitmask& pixels,
                 const Window& tile) {
  const auto make_field = [&](int x, int y) {
    return AffineField{
        {model.mean[x], model.mean[y]},
        {{model.gradient[x].x, model.gradient[y].x}, {model.gradient[x].y, model.gradient[y].y}}};
  };
  Floats min_inverse_depth = splat(std::numeric_limits<float>::max());
  for_each_vector(pixels, [&](int x, int y, Bools lanes) {
    min_inverse_depth = hn::IfThenElse(
        lanes, hn::Min(min_inverse_depth, samples(kInverseDepth, x, y)), min_inverse_depth);
  });
  return {pixels,
          {},
          {to_vec2(tile.x0, tile.y0) + model.center, make_field(kVelocityX, kVelocityY),
           make_field(kAccelerationX, kAccelerationY)},
          reduce_min(min_inverse_depth)};
}

// Pixels that remain outliers end up scattered over all patches, each of which then costs as much
// as a whole tile. So there may be many patches only while outliers are few, as among sparks.
bool may_add_patch(int patch_count, int outlier_count, std::int64_t fitted_area_px) {
  return patch_count < kMaxPatches && patch_count * outlier_count < kMaxAreaPx &&
         fitted_area_px < kMaxFittedAreaPx;
}

// Each new patch starts from the pixel with the largest residual.
SegmentedTile segment_pixels(const Samples& samples, const Window& tile, const TileBitmask& pixels,
                             DepthTolerance tolerance) {
  std::vector<std::pair<Model, TileBitmask>> groups;
  TileValues min_residuals;
  min_residuals.fill(std::numeric_limits<float>::infinity());
  TileBitmask outliers = pixels;
  Pixel seed = find_first_pixel(pixels);
  float max_residual = 0;
  std::int64_t fitted_area_px = 0;
  do {
    const Model model = grow_model(samples, seed, outliers, tolerance);
    const TileBitmask before = outliers;
    TileBitmask taken;
    taken.insert(seed.x, seed.y);
    outliers.erase(seed.x, seed.y);
    max_residual = 0;
    for_each_vector(outliers, [&](int x, int y, Bools lanes) {
      float* best = &min_residuals[y * kTilePx + x];
      const Floats residual =
          hn::Min(compute_residual(samples, model, tolerance, x, y), splat(1e30F));
      taken.rows[y] |= to_bits(hn::And(lanes, residual < load(best))) << x;
      const Floats updated = hn::IfThenElseZero(lanes, hn::Min(residual, load(best)));
      store(updated, best);
      outliers.rows[y] &= ~(to_bits(updated <= splat(1)) << x);
      if (!any(updated > splat(max_residual))) return;
      max_residual = reduce_max(updated);
      seed = {x + static_cast<int>(hn::FindFirstTrue(kF, updated == splat(max_residual))), y};
    });
    fitted_area_px += (before - outliers).get_bounds().area();
    for (auto& group : groups) group.second = group.second - taken;
    groups.emplace_back(model, taken);
  } while (max_residual > kMaxInlierResidual &&
           may_add_patch(static_cast<int>(groups.size()), outliers.size(), fitted_area_px));

  std::int64_t area_px = 0;
  for (const auto& group : groups) area_px += group.second.get_bounds().area();
  SegmentedTile result{{}, max_residual > kMaxInlierResidual || area_px > kMaxAreaPx};
  result.patches.reserve(groups.size());
  for (const auto& [model, members] : groups)
    result.patches.push_back(make_patch(
        samples, result.exceeds_patch_limit ? model : fit_model(samples, members), members, tile));
  return result;
}

SegmentedTile fit_tile(const MotionField& motion, const Window& tile, const TileBitmask& pixels,
                       DepthTolerance tolerance) {
  Samples samples;
  read_samples(motion, tile, pixels, samples);
  const Model model = fit_model(samples, pixels);
  if (find_inliers(samples, model, tolerance, pixels, kMaxInlierResidual).rows != pixels.rows)
    return segment_pixels(samples, tile, pixels, tolerance);
  return {{make_patch(samples, model, pixels, tile)}};
}

}  // namespace
}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace moblur {

HWY_EXPORT(fit_tile);

SegmentedTile fit_patches(const MotionField& motion, const Window& tile, const TileBitmask& pixels,
                          DepthTolerance tolerance) {
  return HWY_DYNAMIC_DISPATCH(fit_tile)(motion, tile, pixels, tolerance);
}

}  // namespace moblur
#endif
