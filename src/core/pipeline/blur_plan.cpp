#include "core/pipeline/blur_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/motion/shutter_scale.h"
#include "moblur/dilate.h"
#include "moblur/error.h"

namespace moblur {
namespace {

void require_equal_count(const char* name, std::size_t actual, std::size_t expected) {
  if (actual != expected)
    throw Error(fmt::format("a neighbor has {} {}; expected {}", actual, name, expected));
}

bool has_any_motion(const RepairedFrames& frames) {
  return frames.triplet.current().has_motion() || std::ranges::any_of(kSides, [&](Side side) {
           return frames.neighbors[side] != nullptr &&
                  frames.triplet.find_neighbor(side)->has_motion();
         });
}

}  // namespace

bool has_nonzero_exposure(const BlurSettings& settings) {
  constexpr double kMinAngleDeg = 1e-3;
  return settings.shutter.angle_deg >= kMinAngleDeg && settings.max_radius_px > 0;
}

RepairedFrames repair_frames(const PreparedFrame& frame, const Neighbors& neighbors,
                             const BlurSettings& settings) {
  validate(settings);
  if (!frame) throw Error("the frame to blur is null");
  RepairedFrames frames{&frame.prepared(), {}, FrameTriplet(frame.prepared().analyzed)};
  if (settings.shutter.duration() == 0) return frames;
  for (const Side side : kSides) {
    if (!neighbors[side] || neighbors[side].frame().motion.window().empty()) continue;
    const Frame& neighbor = neighbors[side].frame();
    require_equal_count("beauty channels", neighbor.beauty.size(), frame.frame().beauty.size());
    require_equal_count("layers", neighbor.layers.size(), frame.frame().layers.size());
    require_equal_count("Cryptomattes", neighbor.cryptomattes.size(),
                        frame.frame().cryptomattes.size());
    frames.triplet.set_neighbor(side, neighbors[side].prepared().analyzed);
  }
  frames.report = repair_motion(frames.triplet, settings);
  for (const Side side : kSides) {
    if (frames.triplet.pairs()[side]) frames.neighbors[side] = &neighbors[side].prepared();
  }
  return frames;
}

std::vector<SourceFrame> segment_sources(const RepairedFrames& frames,
                                         const BlurSettings& settings) {
  const Plane& amount = frames.current->frame.amount;
  const AnalyzedFrame& current = frames.triplet.current();
  std::vector<SourceFrame> sources{
      {amount ? current.with_motion(scale_motion(current.motion, amount)) : current, nullptr,
       amount}};
  if (settings.method != Method::Layered || !has_nonzero_exposure(settings) ||
      !has_any_motion(frames))
    return sources;
  const float depth_scale = settings.depth_scale;
  if (const AnalyzedFrame& scaled = sources[0].frame; amount) {
    // An amount makes edges of its own.
    const auto matting = std::make_shared<const Matting>(compute_matting(scaled, depth_scale));
    sources[0].segmentation =
        std::make_shared<const Segmentation>(segment_frame(scaled, matting, depth_scale));
  } else {
    sources[0].segmentation = frames.current->get_segmentation(current, depth_scale);
  }
  for (const Side side : kSides) {
    if (!frames.is_aligned(side)) continue;
    const AnalyzedFrame& neighbor = *frames.triplet.find_neighbor(side);
    sources.push_back({neighbor, frames.neighbors[side]->get_segmentation(neighbor, depth_scale),
                       frames.neighbors[side]->frame.amount, static_cast<float>(time_of(side)),
                       static_cast<int>(sources.size()), &*frames.triplet.pairs()[side]});
  }
  return sources;
}

std::optional<IlluminationFlow> estimate_illumination_flow(const RepairedFrames& frames,
                                                           const BlurSettings& settings) {
  const auto& pairs = frames.triplet.pairs();
  if (settings.light_motion == LightMotion::Off || (!pairs.previous && !pairs.next))
    return std::nullopt;
  const AnalyzedFrame& current = frames.triplet.current();
  const ProxyTransform& transform = current.proxy.luma.transform;
  // An image that is nothing but a moving shadow is unlike both of its neighbors.
  const bool uses_unaligned_neighbors =
      !current.has_motion() && !frames.is_aligned(Side::Previous) && !frames.is_aligned(Side::Next);
  Sides<std::optional<NeighborProxy>> neighbors;
  for (const Side side : kSides) {
    if (!frames.is_aligned(side) && !(uses_unaligned_neighbors && pairs[side])) continue;
    neighbors[side] = {frames.neighbors[side]->get_pyramid(pairs[side]->target(), transform),
                       pairs[side]->get_alignment().value_or(GlobalAlignment()).gain};
  }
  return estimate_illumination_flow(frames.current->get_pyramid(current, transform), neighbors,
                                    settings);
}

BlurPlan::BlurPlan(const RepairedFrames& frames, std::vector<SourceFrame> sources,
                   const BlurSettings& settings, const Progress& progress)
    : frames_(frames), sources_(std::move(sources)), settings_(settings) {
  if (!has_nonzero_exposure(settings) || frames.triplet.current().window().empty()) return;
  if (sources_[0].segmentation) {
    layered_.emplace(sources_, settings);
  } else if (has_any_motion(frames)) {
    classic_.emplace(dilate(sources_[0].frame.motion, settings.dilate_px), settings);
  }
  report_progress(progress, 0.4);
  illumination_ = estimate_illumination_flow(frames, settings);
  report_progress(progress, 1);
}

void BlurPlan::apply_filter(const GroupReader& read, const TileGrid& bands, std::span<Plane> output,
                            const Progress& progress) const {
  if (layered_) return layered_->apply(read, bands, output, progress);
  // Classic's taps may lie anywhere, so it takes whole planes of a few channels at a time.
  const std::size_t step = kColorLanes * (bands.count() > 1 ? 1 : ClassicFilter::kMaxGroups);
  for (std::size_t first = 0; first < output.size(); first += step) {
    const std::span<Plane> part = output.subspan(first, std::min(step, output.size() - first));
    const std::vector<ChannelGroup> groups = read(0, first, part.size(), bands.window);
    if (classic_) {
      classic_->apply(groups, part,
                      make_step_range(progress, first / step, (output.size() + step - 1) / step));
    } else {
      for_each_band(bands.window, [&](const Window& band) { copy_groups(groups, band, part); });
    }
  }
}

}  // namespace moblur
