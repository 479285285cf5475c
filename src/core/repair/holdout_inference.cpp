#include "core/repair/steps.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/decode/decode.h"
#include "core/image/sampling.h"

namespace moblur {
namespace {

// Tuned on Cycles renders of holdouts in front of and behind moving objects.
// How far inside a hole a surface must land, for anti-aliasing and for errors in its vector.
constexpr int kMarginPx = 2;
// From there, how far the image may be for the hole to cut into it.
constexpr int kBoundaryDistancePx = kMarginPx + 2;
constexpr std::size_t kMinSampleCount = 24;
// Of a holdout's pixels, those that may show something from behind it in some frame.
constexpr double kMaxOutlierFraction = 0.03;
// A holdout's depth as a fraction of what it occludes. Any that is clearly nearer would do.
constexpr float kDepthFraction = 0.85F;

struct FrameView {
  const AnalyzedFrame* frame;
  int time;
  Plane alpha = find_alpha(frame->beauty);

  float get_depth(Pixel pixel) const {
    return contains(frame->window(), pixel) ? moblur::get_depth(frame->motion, pixel) : INFINITY;
  }
  bool is_opaque(Pixel pixel) const {
    return get_depth(pixel) < INFINITY && alpha.get(pixel.x, pixel.y) > 0.99F;
  }
  bool is_hole(Pixel pixel) const {
    return get_depth(pixel) == INFINITY && contains(frame->display, pixel) &&
           sample_or_zero(alpha, pixel.x, pixel.y) < 0.5F;
  }
  // A bit for each of the eight directions in which the pixel at `distance` passes `test`.
  unsigned test_ring(Pixel pixel, int distance, bool (FrameView::*test)(Pixel) const) const {
    unsigned bits = 0;
    for (const Pixel offset : kNeighborOffsets)
      bits = bits * 2 + ((this->*test)(pixel + offset * distance) ? 1 : 0);
    return bits;
  }
};

// A pixel of `view` that should show a surface at `depth`, and shows a hole.
struct OccludedSample {
  Pixel pixel;
  float depth = 0;
  const FrameView* view = nullptr;

  unsigned find_opaque_directions(int distance) const {
    return view->test_ring(pixel, distance, &FrameView::is_opaque);
  }
};

using Samples = std::vector<OccludedSample>;

// Warps every `step`th pixel of `source` into `target`, which lies one frame away.
void find_occluded_samples(const FrameView& source, const FrameView& target, int step,
                           Samples& samples) {
  const MotionField& motion = source.frame->motion;
  const Side side = target.time > source.time ? Side::Next : Side::Previous;
  if (motion.is_instant || !has_vector(motion, side)) return;
  const TileGrid bands = make_bands(motion.window());
  const auto search_band = [&](int band) {
    Samples found;
    for_each_step(bands.tile(band), step, [&](int x, int y) {
      if (get_depth(motion, {x, y}) == INFINITY) return;
      const Pixel pixel = Pixel{x, y} + round_to_pixel(get_vector(motion, side, {x, y}));
      if (target.is_hole(pixel) && source.is_opaque({x, y}) &&
          target.test_ring(pixel, kMarginPx, &FrameView::is_hole) == 0xFF &&
          source.test_ring({x, y}, 1, &FrameView::is_opaque) == 0xFF)
        found.push_back({pixel, get_depth(motion, {x, y}), &target});
    });
    return found;
  };
  for (const Samples& found : parallel_map(bands.count(), search_band)) samples.append_range(found);
}

// The connected components of the samples of all frames, on a coarse grid.
std::vector<Samples> cluster_samples(const Samples& samples, const Window& display) {
  // About how far a holdout may move in a frame and stay in one cluster.
  const int cell_px = std::max(display.width() / 40, 16);
  std::map<std::pair<int, int>, Samples> cells;
  for (const OccludedSample& sample : samples)
    cells[{(sample.pixel.x - display.x0) / cell_px, (sample.pixel.y - display.y0) / cell_px}]
        .push_back(sample);
  std::vector<Samples> clusters;
  while (!cells.empty()) {
    Samples& cluster = clusters.emplace_back();
    for (std::vector stack{cells.begin()->first}; !stack.empty();) {
      const auto cell = cells.extract(stack.back());
      stack.pop_back();
      if (!cell) continue;
      cluster.append_range(cell.mapped());
      for (const Pixel offset : kNeighborOffsets)
        stack.emplace_back(cell.key().first + offset.x, cell.key().second + offset.y);
    }
  }
  return clusters;
}

// An occluded sample beside the image.
struct BoundarySample {
  Pixel pixel;
  int time = 0;
  unsigned opaque_directions = 0;
};

// A Hough vote for the translation from each frame's boundary to the next one's. It is zero without
// a clear winner. Along a straight boundary it is arbitrary, and has no effect.
Pixel estimate_velocity(const std::vector<BoundarySample>& boundary) {
  constexpr std::size_t kMaxVoters = 400;
  constexpr int kMinVotes = 8;
  std::vector<BoundarySample> voters = boundary;
  subsample(voters, kMaxVoters);
  std::map<std::pair<int, int>, int> votes;
  for (const BoundarySample& earlier : voters) {
    for (const BoundarySample& later : boundary) {
      if (later.time == earlier.time + 1 && later.opaque_directions == earlier.opaque_directions)
        ++votes[{later.pixel.x - earlier.pixel.x, later.pixel.y - earlier.pixel.y}];
    }
  }
  const int static_votes = votes[{0, 0}];
  const auto& [shift, count] =
      *std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  return count >= kMinVotes && count > 2 * static_votes ? Pixel{shift.first, shift.second}
                                                        : Pixel();
}

struct Holdout {
  float depth = 0;
  Pixel velocity;
  std::vector<Pixel> pixels;  // at time 0

  // Whether any frame shows something from behind the holdout at this pixel of it.
  bool is_contradicted(Pixel pixel, std::span<const FrameView> views) const {
    return std::ranges::any_of(views, [&](const FrameView& view) {
      const Pixel moved = pixel + velocity * view.time;
      return view.is_opaque(moved) && view.get_depth(moved) > depth;
    });
  }
};

// Grows the holdout over the margin that the samples left, as far as no frame contradicts that.
void dilate_holdout(Holdout& holdout, std::span<const FrameView> views) {
  Window bounds;
  for (const Pixel pixel : holdout.pixels)
    bounds = bounding(bounds, get_neighborhood(pixel, kBoundaryDistancePx));
  const Pixel origin{bounds.x0, bounds.y0};
  FlagImage is_near(bounds, 0);
  for (const Pixel pixel : std::exchange(holdout.pixels, {})) {
    for_each_pixel(get_neighborhood(pixel - origin, kBoundaryDistancePx),
                   [&](int x, int y) { is_near(x, y) = 1; });
  }
  for_each_pixel(bounds, [&](int x, int y) {
    if (is_near[Pixel{x, y} - origin] != 0 && !holdout.is_contradicted({x, y}, views))
      holdout.pixels.push_back({x, y});
  });
}

// None for an object that only vanishes, which leaves no boundary, or if no velocity fits.
std::optional<Holdout> fit_holdout(const Samples& cluster, std::span<const FrameView> views) {
  std::vector<BoundarySample> boundary;
  for (const OccludedSample& sample : cluster) {
    if (const unsigned directions = sample.find_opaque_directions(kBoundaryDistancePx);
        directions != 0)
      boundary.push_back({sample.pixel, sample.view->time, directions});
  }
  if (cluster.size() < kMinSampleCount || boundary.size() < kMinSampleCount / 2)
    return std::nullopt;
  const float depth = kDepthFraction * std::ranges::min(cluster, {}, &OccludedSample::depth).depth;
  for (const Pixel velocity : {estimate_velocity(boundary), Pixel()}) {
    Holdout holdout{depth, velocity};
    for (const OccludedSample& sample : cluster)
      holdout.pixels.push_back(sample.pixel - velocity * sample.view->time);
    const auto outlier_count = std::ranges::count_if(
        holdout.pixels, [&](Pixel pixel) { return holdout.is_contradicted(pixel, views); });
    if (static_cast<double>(outlier_count) >
        kMaxOutlierFraction * static_cast<double>(cluster.size()))
      continue;
    dilate_holdout(holdout, views);
    return holdout;
  }
  return std::nullopt;
}

// The view's motion, with the holdouts' depth and vectors in its holes.
MotionField insert_holdouts(const FrameView& view, std::span<const Holdout> holdouts) {
  MotionField motion = clone_field(view.frame->motion);
  for (const Holdout& holdout : holdouts) {
    for (Pixel pixel : holdout.pixels) {
      pixel = pixel + holdout.velocity * view.time;
      if (!contains(motion.window(), pixel) || !view.is_hole(pixel)) continue;
      *motion.depth.at<float>(pixel.x, pixel.y) = holdout.depth;
      for (const Side side : kSides)
        set_vector(motion, side, pixel, to_vec2(holdout.velocity * time_of(side)));
    }
  }
  return motion;
}

}  // namespace

void infer_holdouts(FrameTriplet& frames) {
  if (frames.current().is_opaque) return;
  std::vector<FrameView> views{{&frames.current(), 0}};
  for (const Side side : kSides) {
    const AnalyzedFrame* neighbor = frames.find_neighbor(side);
    if (neighbor != nullptr && find_alpha(neighbor->beauty))
      views.push_back({neighbor, time_of(side)});
  }
  const auto collect_samples = [&](int step) {
    Samples samples;
    for (const FrameView& neighbor : std::span(views).subspan(1)) {
      find_occluded_samples(views[0], neighbor, step, samples);
      find_occluded_samples(neighbor, views[0], step, samples);
    }
    return samples;
  };
  // A sparse search shows that most frames have no boundary.
  constexpr int kSparseStepPx = 4;
  if (std::ranges::none_of(collect_samples(kSparseStepPx), [](const OccludedSample& sample) {
        return sample.find_opaque_directions(kBoundaryDistancePx + kSparseStepPx) != 0;
      }))
    return;
  std::vector<Holdout> holdouts;
  for (const Samples& cluster : cluster_samples(collect_samples(1), frames.current().display)) {
    if (auto holdout = fit_holdout(cluster, views)) holdouts.push_back(std::move(*holdout));
  }
  if (holdouts.empty()) return;
  for (const FrameView& view : std::span(views).subspan(1))
    frames.set_neighbor_motion(view.time > 0 ? Side::Next : Side::Previous,
                               insert_holdouts(view, holdouts));
  frames.set_motion(insert_holdouts(views[0], holdouts));
}

}  // namespace moblur
