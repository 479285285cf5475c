#include "moblur/discs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "core/mix/disc_coverage.h"
#include "core/motion/field.h"
#include "moblur/error.h"

namespace moblur {
namespace {

// From a pixel's center to just past its corners.
constexpr double kPixelRadiusPx = 0.71;

// The front disc lies this far away, and each one behind it a tenth of this farther.
constexpr float kFrontDepth = 10;

Sweep make_sweep(const Disc& disc, const Shutter& shutter, double time) {
  const double opening = time + shutter.open_time();
  const double speed = std::hypot(disc.velocity_x, disc.velocity_y);
  Sweep sweep{.x = disc.x + disc.velocity_x * opening,
              .y = disc.y + disc.velocity_y * opening,
              .length_px = speed * shutter.duration(),
              .radius_px = disc.radius_px};
  if (sweep.length_px > 0) {
    sweep.direction_x = disc.velocity_x / speed;
    sweep.direction_y = disc.velocity_y / speed;
  }
  return sweep;
}

// The sweep's coordinates of (x, y), unless the disc stays more than `radius_px` away from it.
std::optional<Crossing> find_crossing(const Sweep& sweep, double x, double y, double radius_px) {
  const double along = (x - sweep.x) * sweep.direction_x + (y - sweep.y) * sweep.direction_y;
  const double across = (y - sweep.y) * sweep.direction_x - (x - sweep.x) * sweep.direction_y;
  const double beyond = along - std::clamp(along, 0.0, sweep.length_px);
  const double limit = sweep.radius_px + radius_px;
  if (beyond * beyond + across * across > limit * limit) return std::nullopt;
  return Crossing{&sweep, static_cast<float>(along), static_cast<float>(across)};
}

// A surface's fraction of one pixel's exposure. Layers count from the front disc, and the
// background comes last.
struct LayerWeight {
  std::size_t layer = 0;
  float weight = 0;
};

using PixelVisitor = std::function<void(int x, int y, std::span<const LayerWeight>)>;

void visit_tile(const Window& tile, std::span<const Sweep> sweeps, const DiscCoverage& coverage,
                bool has_background, const PixelVisitor& visit) {
  const double tile_radius_px = std::hypot(tile.width(), tile.height()) / 2;
  std::vector<const Sweep*> nearby;
  for (const Sweep& sweep : sweeps) {
    if (find_crossing(sweep, tile.x0 + tile.width() / 2.0, tile.y0 + tile.height() / 2.0,
                      tile_radius_px)) {
      nearby.push_back(&sweep);
    }
  }
  std::vector<Crossing> crossings;
  std::vector<float> covered(nearby.size());
  std::vector<LayerWeight> weights;
  for_each_pixel(tile, [&](int x, int y) {
    crossings.clear();
    for (const Sweep* sweep : nearby) {
      if (const auto crossing = find_crossing(*sweep, x + 0.5, y + 0.5, kPixelRadiusPx))
        crossings.push_back(*crossing);
    }
    if (!crossings.empty()) coverage.measure(crossings, covered);
    weights.clear();
    float total = 0;
    for (std::size_t i = 0; i < crossings.size(); ++i) {
      if (covered[i] <= total) continue;
      const auto layer = static_cast<std::size_t>(crossings[i].sweep - sweeps.data());
      weights.push_back({layer, covered[i] - std::exchange(total, covered[i])});
    }
    if (has_background && total < 1) weights.push_back({sweeps.size(), 1 - total});
    visit(x, y, weights);
  });
}

// The discs from front to back, and the background as a static one.
std::vector<Disc> list_layers(const DiscScene& scene) {
  std::vector<Disc> layers(scene.discs.rbegin(), scene.discs.rend());
  if (scene.background) layers.push_back({.color = *scene.background});
  return layers;
}

// Renders R, G, B and A, and calls `visit` with the weights of each pixel.
std::vector<Plane> render_discs(const DiscScene& scene, const Shutter& shutter, double time,
                                const PixelVisitor& visit) {
  const std::vector<Disc> layers = list_layers(scene);
  std::vector<Sweep> sweeps;
  for (const Disc& disc : std::span(layers).first(scene.discs.size())) {
    sweeps.push_back(make_sweep(disc, shutter, time));
  }
  std::vector<Plane> rgba(4);
  for (Plane& plane : rgba) plane = Plane(scene.window, SampleType::Float);
  const PixelVisitor shade = [&](int x, int y, std::span<const LayerWeight> weights) {
    std::array<float, 4> pixel{};
    for (const auto& [layer, weight] : weights) {
      for (int c = 0; c < 3; ++c) pixel[c] += weight * layers[layer].color[c];
      pixel[3] += weight;
    }
    if (scene.background) pixel[3] = 1;
    for (int c = 0; c < 4; ++c) *rgba[c].at<float>(x, y) = pixel[c];
    if (visit) visit(x, y, weights);
  };
  const DiscCoverage coverage(shutter);
  const TileGrid grid{scene.window};
  parallel_for(grid.count(), [&](int index) {
    visit_tile(grid.tile(index), sweeps, coverage, scene.background.has_value(), shade);
  });
  return rgba;
}

bool is_finite(const Rgb& color) {
  return std::ranges::all_of(color, [](float value) { return std::isfinite(value); });
}

}  // namespace

void validate(const DiscScene& scene) {
  if (scene.window.empty())
    throw Error(fmt::format("the size is {}x{}; expected at least 1x1", scene.window.width(),
                            scene.window.height()));
  if (scene.background && !is_finite(*scene.background)) {
    throw Error("the background's color is not finite; expected three numbers");
  }
  for (std::size_t i = 0; i < scene.discs.size(); ++i) {
    const Disc& disc = scene.discs[i];
    const bool bounded = std::ranges::all_of(
        std::array{disc.x, disc.y, disc.radius_px, disc.velocity_x, disc.velocity_y},
        [](double value) { return std::abs(value) <= DiscScene::kMaxPx; });
    if (!bounded || disc.radius_px <= 0 || !is_finite(disc.color)) {
      throw Error(fmt::format(
          "disc {} is out of range: give a radius above 0, a finite color, and no more than {} "
          "pixels for any length",
          i + 1, DiscScene::kMaxPx));
    }
  }
}

DiscScene disc_chart(int width, int height) {
  // Radii are in rows' heights and speeds in columns' widths, so the chart fits any size.
  constexpr std::array kRadii{0.015, 0.04, 0.08, 0.16, 0.3};
  constexpr std::array kSpeeds{0.0, 0.02, 0.07, 0.16, 0.32, 0.56};
  constexpr std::array<Rgb, kRadii.size()> kColors{
      {{1, 1, 1}, {1, 0.7F, 0.1F}, {1, 0.15F, 0.1F}, {0.15F, 0.8F, 0.3F}, {0.1F, 0.4F, 1}}};
  const double cell_width = width / double{kSpeeds.size()};
  const double cell_height = height / double{kRadii.size()};
  DiscScene scene{.window = {0, 0, width, height}};
  for (std::size_t row = 0; row < kRadii.size(); ++row) {
    double x = cell_width / 2;
    for (const double speed : kSpeeds) {
      scene.discs.push_back({.x = x,
                             .y = (static_cast<double>(row) + 0.5) * cell_height,
                             .radius_px = kRadii[row] * std::min(cell_width, cell_height),
                             .velocity_x = speed * cell_width,
                             .color = kColors[row]});
      x += cell_width;
    }
  }
  return scene;
}

std::vector<Plane> blurred_discs(const DiscScene& scene, const Shutter& shutter, double time) {
  validate(scene);
  validate(shutter);
  return render_discs(scene, shutter, time, {});
}

Frame sharp_discs(const DiscScene& scene, double time) {
  validate(scene);
  const auto make_filled = [&](float value) {
    return filled_plane(scene.window, SampleType::Float, value);
  };
  MotionField motion{make_filled(0), make_filled(0), make_filled(0), make_filled(0),
                     make_filled(INFINITY)};
  const std::vector<Disc> layers = list_layers(scene);
  const auto rgba = render_discs(scene, {.angle_deg = 0}, time, [&](int x, int y, auto weights) {
    if (weights.empty()) return;
    const std::size_t layer = std::ranges::max(weights, {}, &LayerWeight::weight).layer;
    const Vec2 velocity{static_cast<float>(layers[layer].velocity_x),
                        static_cast<float>(layers[layer].velocity_y)};
    set_vector(motion, Side::Previous, {x, y}, -velocity);
    set_vector(motion, Side::Next, {x, y}, velocity);
    *motion.depth.at<float>(x, y) = kFrontDepth + static_cast<float>(layer) * kFrontDepth / 10;
  });
  return {.motion = motion,
          .beauty = {{rgba[0], Component::Red},
                     {rgba[1], Component::Green},
                     {rgba[2], Component::Blue},
                     {rgba[3], Component::Coverage}}};
}

}  // namespace moblur
