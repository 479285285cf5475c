// Vector loads from a motion field, for Highway kernels.

#if defined(MOBLUR_MOTION_FIELD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MOBLUR_MOTION_FIELD_INL_H
#undef MOBLUR_MOTION_FIELD_INL_H
#else
#define MOBLUR_MOTION_FIELD_INL_H
#endif

#include "core/image/simd-inl.h"
#include "core/motion/field.h"

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {

// The lanes from `x` on that lie before `end`. A plane's padding may be loaded, but is undefined.
HWY_INLINE Bools mask_lanes_before(int x, int end) { return hn::Iota(kF, 0) < splat(end - x); }

// Zero past the end of the row.
HWY_INLINE Floats load_pixels(const Plane& plane, int x, int y) {
  return hn::IfThenElseZero(mask_lanes_before(x, plane.window().x1), load(plane.at<float>(x, y)));
}

HWY_INLINE Vectors load_previous(const MotionField& field, int x, int y) {
  return {load_pixels(field.previous_x, x, y), load_pixels(field.previous_y, x, y)};
}

HWY_INLINE Vectors load_next(const MotionField& field, int x, int y) {
  return {load_pixels(field.next_x, x, y), load_pixels(field.next_y, x, y)};
}

HWY_INLINE Vectors load_velocity(const MotionField& field, int x, int y) {
  return (load_next(field, x, y) - load_previous(field, x, y)) * splat(0.5F);
}

// Bounded, so that products of two stay finite.
HWY_INLINE Floats invert_depth(Floats depth) { return splat(1) / hn::Max(depth, splat(1e-12F)); }

// The largest difference between inverse depths `a` and `b` on one surface. It is never zero.
HWY_INLINE Floats compute_depth_tolerance(const DepthTolerance& tolerance, Floats a, Floats b) {
  return hn::Max(a, b) * splat(tolerance.relative) +
         (a * b * splat(tolerance.absolute) + splat(1e-30F));
}

}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
