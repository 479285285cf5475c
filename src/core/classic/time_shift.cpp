#include "core/classic/time_shift.h"

#include "core/motion/flow_inversion.h"

namespace moblur {
namespace {

struct ShiftFlow {
  Vec2 get_displacement(Pixel pixel) const {
    return interval.limit_speed(get_trajectory(motion, pixel)).velocity *
           interval.get_nearest_time();
  }
  float get_depth(Pixel pixel) const { return moblur::get_depth(motion, pixel); }

  const MotionField& motion;
  ShutterInterval interval;
  Window window = motion.window();
};

// The surface at `pixel` has left, so the pixel one displacement back is likely to be background.
Pixel find_background(const ShiftFlow& flow, Pixel pixel) {
  const Pixel offset = round_to_pixel(flow.get_displacement(pixel));
  const Pixel back = clamp_to_window(pixel - offset, flow.window);
  const bool is_nearer =
      flow.get_depth(back) < flow.get_depth(pixel) * (1 - DepthTolerance::kRelative);
  return is_nearer ? clamp_to_window(back - offset, flow.window) : back;
}

}  // namespace

Image<Pixel> compute_time_shift(const MotionField& motion, const ShutterInterval& interval) {
  const ShiftFlow flow{motion, interval};
  const TileGrid grid{flow.window};
  const auto bounds = parallel_map(grid.count(), [&](int index) {
    VectorBounds tile{{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for_each_pixel(grid.tile(index),
                   [&](int x, int y) { tile.include(flow.get_displacement({x, y})); });
    return tile;
  });
  Image<Pixel> sources(flow.window);
  const auto resolve_tile = [&](int index, const InverseFlow<ShiftFlow>& inverse) {
    for_each_pixel(grid.tile(index), [&](int x, int y) {
      const std::optional<Pixel> source = inverse.find_source({x, y});
      sources(x - grid.window.x0, y - grid.window.y0) =
          source ? *source : find_background(flow, {x, y});
    });
  };
  invert_flow(
      flow, [&](int index) { return bounds[index]; }, grid, [](int) { return true; }, resolve_tile);
  return sources;
}

Plane gather_pixels(const Plane& plane, const Image<Pixel>& sources) {
  const Window& window = plane.window();
  Plane result(window, plane.type());
  const auto gather = [&]<class Sample>(Sample) {
    parallel_for_pixels(sources.window(), [&](int x, int y) {
      *result.at<Sample>(window.x0 + x, window.y0 + y) =
          *plane.at<Sample>(sources(x, y).x, sources(x, y).y);
    });
  };
  plane.type() == SampleType::Half ? gather(std::uint16_t{}) : gather(std::uint32_t{});
  return result;
}

}  // namespace moblur
