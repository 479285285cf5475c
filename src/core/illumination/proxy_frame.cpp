#include "core/illumination/proxy_frame.h"

namespace moblur {
namespace {

// Tuned on the lit shots. In proxy pixels a frame.
constexpr float kMinDiscontinuityPx = 0.87F;
// A proxy pixel over which the vectors vary more has a thin object in it.
constexpr float kMaxVariationPx = 1.5F;

// Whether most of the change in the vectors around `pixel` along `axis` is in one step. If not, it
// is the rim of a rotating object, or a defocused edge.
bool is_motion_discontinuity(const Image<Vec2>& vectors, Pixel pixel, Pixel axis) {
  constexpr float kMinStepFraction = 0.52F;
  const auto get_step = [&](int index) {
    const Pixel from = pixel + axis * index;
    return length(vectors.get_clamped(from.x + axis.x, from.y + axis.y) -
                  vectors.get_clamped(from.x, from.y));
  };
  float max_step = 0;
  float total = 0;
  for (const int index : {-2, -1, 0, 1, 2}) {
    max_step = std::max(max_step, get_step(index));
    total += get_step(index);
  }
  // A ramp that starts or ends among those shows its width only farther away.
  for (const int index : {-4, -3, 3, 4}) total += std::min(max_step, get_step(index));
  return max_step > kMinStepFraction * total;
}

// is_connected(pixel, axis) is asked about pairs of valid pixels.
template <class Predicate>
FlagImage compute_connectivity(const FlagImage& is_valid, Predicate is_connected) {
  return make_image(is_valid.window(), [&](int x, int y) -> std::uint8_t {
    if (is_valid(x, y) == 0) return 0;
    const auto test = [&](Pixel axis) {
      const Pixel other = Pixel{x, y} + axis;
      return !contains(is_valid.window(), other) ||
             (is_valid[other] != 0 && is_connected(Pixel{x, y}, axis));
    };
    return kValid | (test({1, 0}) ? kConnectedRight : 0) | (test({0, 1}) ? kConnectedBelow : 0);
  });
}

bool has_uniform_motion(const FlowView& flow, const Window& cell, float max_px) {
  VectorBounds bounds{{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
  for_each_pixel(intersection(cell, flow.window),
                 [&](int x, int y) { bounds.include(flow.get_displacement({x, y})); });
  return bounds.get_extent() <= max_px;
}

ProxyFrame downsample_frame(const ProxyFrame& full) {
  ProxyFrame half{downsample_2x(full.color)};
  for (const Side side : kSides) {
    half.vectors[side] = make_image(half.window(), [&vectors = full.vectors[side]](int x, int y) {
      return (vectors(2 * x, 2 * y) + vectors.get_clamped(2 * x + 1, 2 * y + 1)) * 0.25F;
    });
  }
  // Silhouettes are excluded with a margin, since their anti-aliasing would leave a residual.
  const FlagImage is_valid = make_image(half.window(), [&](int x, int y) -> std::uint8_t {
    int flags = kHasGradient;
    for_each_pixel(intersection(get_neighborhood({2 * x, 2 * y}, 1), full.window()),
                   [&](int column, int row) { flags &= full.connectivity(column, row); });
    return flags == kHasGradient;
  });
  half.connectivity = compute_connectivity(is_valid, [](Pixel, Pixel) { return true; });
  return half;
}

}  // namespace

Color sample_cubic(const Image<Color>& image, Vec2 position) {
  const Pixel base{floor_int(position.x), floor_int(position.y)};
  const Vec2 fraction = position - to_vec2(base);
  if (fraction == Vec2{} || !image.covers(position)) return image.sample_nearest(position);
  const auto get_weights = [](float t) {
    return ((Color{-0.5F, 1.5F, -1.5F, 0.5F} * t + Color{1, -2.5F, 2, -0.5F}) * t +
            Color{-0.5F, 0, 0.5F, 0}) *
               t +
           Color{0, 1, 0, 0};
  };
  const Color x_weights = get_weights(fraction.x);
  const Color y_weights = get_weights(fraction.y);
  Color sum{};
  Color minimum = broadcast(INFINITY);
  for (int y = 0; y < 4; ++y) {
    const Color* row = &image.get_clamped(0, base.y + y - 1);
    const auto get = [&](int x) { return row[std::clamp(base.x + x - 1, 0, image.width() - 1)]; };
    sum += (get(0) * x_weights[0] + get(1) * x_weights[1] +
            (get(2) * x_weights[2] + get(3) * x_weights[3])) *
           y_weights[y];
    if (y == 1 || y == 2) minimum = min(minimum, min(get(1), get(2)));
  }
  return max(sum, minimum * 0.9F);
}

ProxyPyramid make_proxy_pyramid(const AnalyzedFrame& frame, const Plane& amount,
                                const ProxyTransform& transform) {
  const Window window = transform.get_proxy_window();
  const BeautyProxy beauty = frame.proxy.luma.transform == transform
                                 ? frame.proxy
                                 : make_beauty_proxy(frame.beauty, transform);
  ProxyFrame full{beauty.color, {Image<Vec2>(window), Image<Vec2>(window)}};
  Image<float> depth(window);
  FlagImage is_valid(window);
  const float scale = 1 / static_cast<float>(transform.factor);
  const float max_px = kMaxVariationPx * static_cast<float>(transform.factor);
  const FlowView previous(frame.motion, Side::Previous);
  const FlowView next(frame.motion, Side::Next);
  parallel_for_pixels(window, [&, transform, previous, next](int x, int y) {
    const Pixel center = transform.get_center(x, y);
    // Beyond its data window, a frame is empty inside the display window and unknown outside it.
    const bool has_data = contains(next.window, center);
    full.vectors.previous(x, y) = has_data ? previous.get_displacement(center) * scale : Vec2{};
    full.vectors.next(x, y) = has_data ? next.get_displacement(center) * scale : Vec2{};
    depth(x, y) = has_data ? next.get_depth(center) : INFINITY;
    is_valid(x, y) =
        has_data ? frame.bounds->tiles[TileGrid{next.window}.find_tile(center)]
                               .vectors.next.get_extent() <= max_px ||
                       has_uniform_motion(next, transform.to_frame({x, y, x + 1, y + 1}), max_px)
                 : contains(frame.display, center);
  });
  full.connectivity = compute_connectivity(is_valid, [&](Pixel pixel, Pixel axis) {
    const auto is_broken = [&](const Image<Vec2>& vectors) {
      return squared_length(vectors[pixel + axis] - vectors[pixel]) >
                 kMinDiscontinuityPx * kMinDiscontinuityPx &&
             is_motion_discontinuity(vectors, pixel, axis);
    };
    return !is_broken(full.vectors.previous) && !is_broken(full.vectors.next);
  });
  const auto sample_amount = [&](int x, int y) {
    const Pixel center = clamp_to_window(transform.get_center(x, y), amount.window());
    return amount.get(center.x, center.y);
  };
  return {transform, full, downsample_frame(full), depth,
          amount ? make_image(window, sample_amount) : Image<float>()};
}

}  // namespace moblur
