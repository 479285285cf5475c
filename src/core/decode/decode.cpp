#include "core/decode/decode.h"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <numbers>

#include "core/decode/camera.h"
#include "core/decode/encoding.h"
#include "core/image/range.h"
#include "core/image/sampling.h"
#include "core/image/transform.h"
#include "core/motion/field.h"
#include "moblur/error.h"

namespace moblur {
namespace {

constexpr float kMinEmptyDepth = 1e9F;
// For tests that need only the typical value of a plane.
constexpr int kProbeCount = 2000;

using VectorPlanes = std::array<Plane, 2>;

// As `reframed`, but leaves the plane unshared where it can, so that it is decoded in place.
Plane fit_to_window(Plane plane, const Window& window, float outside = 0) {
  return plane.window() == window ? std::move(plane) : reframed(plane, window, outside);
}

DepthCurve get_depth_curve(const DepthEncoding& encoding, const std::optional<Camera>& camera) {
  // Without the clipping planes, depth is right up to a factor.
  const double near = encoding.near_clip.value_or(1);
  const double near_over_far = near / encoding.far_clip.value_or(INFINITY);
  switch (encoding.meaning) {
    case DepthMeaning::Inverse:
      return {0, 1, 1, 0};
    case DepthMeaning::Reversed: {
      const double far = encoding.far_clip.value_or(1);
      return {encoding.near_clip.value_or(far / 1000) - far, far, 0, 1};
    }
    case DepthMeaning::Device:
    case DepthMeaning::DeviceReversed:
      if (camera && !encoding.near_clip && !encoding.far_clip)
        return invert_projection(*camera, encoding.meaning == DepthMeaning::DeviceReversed);
      if (encoding.meaning == DepthMeaning::Device) return {0, near, near_over_far - 1, 1};
      return {0, near, 1 - near_over_far, near_over_far};
    default:
      return {};
  }
}

// Some renderers put the background on the far clipping plane.
float get_min_empty_depth(const DepthEncoding& encoding, std::optional<float> header_far_clip) {
  if (encoding.meaning == DepthMeaning::Device) return 1;
  if (encoding.meaning != DepthMeaning::Z && encoding.meaning != DepthMeaning::Distance)
    return kMinEmptyDepth;
  const auto far = static_cast<float>(encoding.far_clip.value_or(header_far_clip.value_or(0)));
  return far > 0 ? std::min(far * 0.999F, kMinEmptyDepth) : kMinEmptyDepth;
}

// With no known lens the slopes are zero, and distance is used as z: both order a ray alike.
RaySlopes find_ray_slopes(const StoredFrame& stored, std::optional<double> fov_deg) {
  const Window& display = stored.display;
  if (!fov_deg) return stored.camera ? compute_ray_slopes(*stored.camera, display) : RaySlopes();
  const double per_pixel = 2 * std::tan(*fov_deg * std::numbers::pi / 360) / display.width();
  return {(display.x0 + display.x1) / 2.0, (display.y0 + display.y1) / 2.0, per_pixel, per_pixel};
}

Plane decode_depth(StoredFrame& stored, const Convention& convention, const Window& window) {
  const DepthCurve curve = get_depth_curve(convention.depth, stored.camera);
  const auto linearize = [a = static_cast<float>(curve.a), b = static_cast<float>(curve.b),
                          c = static_cast<float>(curve.c), d = static_cast<float>(curve.d),
                          limit = get_min_empty_depth(convention.depth, stored.far_clip)](float v) {
    v = std::abs(v);
    const float linear = std::abs((v * a + b) / (v * c + d));
    return is_empty_depth(v) || v >= limit ? INFINITY : linear;
  };
  Plane depth = transform_planes(SampleType::Float, linearize,
                                 fit_to_window(std::move(stored.depth), window));
  if (convention.depth.meaning != DepthMeaning::Distance) return depth;
  parallel_for_pixels(
      window, [&, rays = find_ray_slopes(stored, convention.fov_deg)](int x, int y) {
        const double slope_x = (x + 0.5 - rays.center_x) * rays.per_pixel_x;
        const double slope_y = (y + 0.5 - rays.center_y) * rays.per_pixel_y;
        *depth.at<float>(x, y) /=
            std::sqrt(static_cast<float>(1 + slope_x * slope_x + slope_y * slope_y));
      });
  return depth;
}

float estimate_median(const Plane& plane) {
  std::vector<float> values;
  for_each_grid_pixel(plane.window(), kProbeCount, [&](int x, int y) {
    if (std::isfinite(plane.get(x, y))) values.push_back(plane.get(x, y));
  });
  return select_quantile(values, 0.5);
}

// True of the fourth channel of a vector pass that was saved as a color.
bool is_all_ones(const Plane& plane) {
  bool result = true;
  for_each_grid_pixel(plane.window(), kProbeCount,
                      [&](int x, int y) { result = result && plane.get(x, y) == 1; });
  return result;
}

// Most of an image is background, so the more a vector differs from the median, the nearer its
// surface is likely to be. A static pixel with zero alpha is empty.
Plane estimate_depth(const VectorPlanes& vectors, const Plane& alpha) {
  const Vec2 median{estimate_median(vectors[0]), estimate_median(vectors[1])};
  const auto estimate = [median, has_alpha = bool{alpha}](float x, float y, float coverage) {
    const bool is_empty = has_alpha && coverage == 0 && x == 0 && y == 0;
    return is_empty ? INFINITY : 1 / (4 + length(Vec2{x, y} - median));
  };
  return transform_planes(SampleType::Float, estimate, vectors[0], vectors[1], alpha);
}

// The number of pixels with a component at 0 or 1, or zero if any lies outside that range.
std::int64_t count_clamped_pixels(const VectorPlanes& stored) {
  std::atomic<std::int64_t> clamped_count = 0;
  std::atomic<bool> exceeds_range = false;
  for_each_band(stored[0].window(), [&](const Window& band) {
    int at_limit = 0;
    int outside = 0;
    for_each_pixel(band, [&](int x, int y) {
      const float distance = std::max(std::abs(*stored[0].at<float>(x, y) - 0.5F),
                                      std::abs(*stored[1].at<float>(x, y) - 0.5F));
      at_limit += distance == 0.5F ? 1 : 0;
      outside += distance > 0.5F ? 1 : 0;
    });
    clamped_count += at_limit;
    if (outside > 0) exceeds_range = true;
  });
  return exceeds_range ? 0 : clamped_count.load();
}

// Gives the value for no motion to pixels that hold the encoding's `unwritten` marker, and to the
// zeros that renderers leave where depth is empty, whatever the offset.
VectorPlanes replace_unwritten(const VectorPlanes& stored, const Plane& depth,
                               const VectorEncoding& encoding) {
  const auto replace = [marker = static_cast<float>(encoding.unwritten.value_or(NAN)),
                        offset = static_cast<float>(encoding.offset),
                        has_depth = bool{depth}](float value, float other, float z) {
    const bool is_empty = value == 0 && (!has_depth || z == INFINITY);
    return value == other && (value == marker || is_empty) ? offset : value;
  };
  return {transform_planes(SampleType::Float, replace, stored[0], stored[1], depth),
          transform_planes(SampleType::Float, replace, stored[1], stored[0], depth)};
}

// (value - offset) * scale
Plane rescale_plane(Plane plane, float offset, double scale) {
  if (offset == 0 && scale == 1 && plane.type() == SampleType::Float) return plane;
  const auto rescale = [offset, factor = static_cast<float>(scale)](float value) {
    return (value - offset) * factor;
  };
  return transform_planes(SampleType::Float, rescale, std::move(plane));
}

// Consumes the first two planes of `stored`. `findings` may be null.
VectorPlanes decode_pair(std::span<Plane> stored, const Plane& depth, const Window& window,
                         const VectorEncoding& encoding, std::array<double, 2> scale,
                         DecodeFindings* findings) {
  const auto offset = static_cast<float>(encoding.offset);
  VectorPlanes pair{fit_to_window(std::move(stored[0]), window, offset),
                    fit_to_window(std::move(stored[1]), window, offset)};
  if (offset != 0 || encoding.unwritten) pair = replace_unwritten(pair, depth, encoding);
  if (offset != 0 && findings != nullptr) findings->clamped_pixels = count_clamped_pixels(pair);
  return {rescale_plane(std::move(pair[0]), offset, scale[0]),
          rescale_plane(std::move(pair[1]), offset, scale[1])};
}

}  // namespace

Plane find_alpha(std::span<const LightChannel> beauty) {
  const auto alpha = std::ranges::find(beauty, Component::Coverage, &LightChannel::component);
  return alpha == beauty.end() ? Plane() : alpha->plane;
}

bool is_empty_depth(float stored) {
  return stored == 0 || std::abs(stored) == kMaxHalf || std::abs(stored) >= kMinEmptyDepth;
}

MotionField decode_motion(StoredFrame& stored, const Convention& convention, const Window& window,
                          DecodeFindings& findings) {
  const VectorEncoding& encoding = convention.vectors;
  const std::span<Plane> vectors = stored.vectors;
  if (vectors.size() % 2 != 0 || vectors.size() > 4)
    throw Error(fmt::format("the vectors have {} planes; expected two or four", vectors.size()));
  const Plane alpha = find_alpha(stored.beauty);
  MotionField field{.is_instant = encoding.direction == Direction::Instant};
  if (stored.depth) {
    // Depth is seldom filtered even where vectors are, so it is divided only on evidence.
    findings.depth_premultiplied =
        convention.premultiplied != false &&
        undo_premultiplication({&stored.depth, 1}, alpha, 0, std::nullopt);
    field.depth = decode_depth(stored, convention, window);
  }
  if (vectors.empty()) {
    field.previous_x = field.previous_y = field.next_x = field.next_y =
        filled_plane(window, SampleType::Float, 0);
    if (!field.depth) field.depth = filled_plane(window, SampleType::Float, INFINITY);
    field.has_previous = field.has_next = false;
    return field;
  }

  const bool has_two_pairs =
      vectors.size() == 4 && !is_all_ones(vectors[3]) &&
      (encoding.second_pair == SecondPair::Opposed || encoding.second_pair == SecondPair::Aligned);
  const auto [x, y] = get_pixel_scale(encoding, stored.display);
  if (vectors[0].type() == SampleType::Half) {
    field.rounding_px =
        static_cast<float>(std::abs(encoding.offset) / 1024 * std::max(std::abs(x), std::abs(y)));
  }
  findings.vectors_premultiplied =
      undo_premultiplication(vectors.first(has_two_pairs ? 4 : 2), alpha,
                             static_cast<float>(encoding.offset), convention.premultiplied);
  VectorPlanes first = decode_pair(vectors, field.depth, window, encoding, {x, y}, &findings);
  if (vectors.size() == 4 && encoding.second_pair == SecondPair::Validity) {
    const auto keep_valid = [](float value, float validity) {
      return validity < 0.999F ? 0 : value;
    };
    for (Plane& plane : first)
      plane = transform_planes(SampleType::Float, keep_valid, std::move(plane), vectors[3]);
  }
  const double sign = encoding.second_pair == SecondPair::Aligned ? -1 : 1;
  const VectorPlanes second =
      has_two_pairs ? decode_pair(vectors.subspan(2), field.depth, window, encoding,
                                  {sign * x, sign * y}, nullptr)
                    : VectorPlanes{rescale_plane(first[0], 0, -1), rescale_plane(first[1], 0, -1)};
  if (!field.depth) field.depth = estimate_depth(first, alpha);
  const Side first_side = encoding.direction == Direction::Backward ? Side::Previous : Side::Next;
  for (const int axis : {0, 1}) {
    *get_vector_planes(field, first_side)[axis] = first[axis];
    *get_vector_planes(field, opposite(first_side))[axis] = second[axis];
  }
  field.has_previous = has_two_pairs || first_side == Side::Previous;
  field.has_next = has_two_pairs || first_side == Side::Next;
  return field;
}

Frame decode(StoredFrame stored, const Convention& convention, DecodeFindings* findings) {
  Window window;
  for (const auto* channels : {&stored.beauty, &stored.layers}) {
    for (const LightChannel& channel : *channels) window = bounding(window, channel.plane.window());
  }
  if (window.empty() && !stored.vectors.empty()) window = stored.vectors[0].window();
  if (stored.display.empty()) stored.display = window;
  DecodeFindings unused;
  MotionField motion =
      decode_motion(stored, convention, window, findings != nullptr ? *findings : unused);
  return {std::move(motion),        std::move(stored.beauty),
          std::move(stored.layers), std::move(stored.cryptomattes),
          stored.display,           stored.camera};
}

}  // namespace moblur
