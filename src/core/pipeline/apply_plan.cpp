#include "core/pipeline/blur_plan.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/illumination/correction.h"
#include "core/pipeline/stages.h"

namespace moblur {
namespace {

ChannelSelection select_channels(const RepairedFrames& frames) {
  std::vector<const ChannelStore*> stores{frames.current->channels.get()};
  for (const Side side : kSides) {
    if (frames.neighbors[side] != nullptr) stores.push_back(frames.neighbors[side]->channels.get());
  }
  return ChannelSelection(stores);
}

// By channel. Those that `selection` omits keep their sharp planes.
std::vector<Plane> filter_channels(const BlurPlan& plan, const ChannelSelection& selection,
                                   const Progress& progress) {
  const ChannelStore& store = *plan.frames().current->channels;
  const TileGrid bands = store.get_read_regions();
  const std::span<const ChannelRequest> requests = selection.requests;
  std::vector<Plane> filtered;
  for (const ChannelRequest& request : requests)
    filtered.emplace_back(bands.window, selection.filtered_types[*request.channel]);
  const auto read = [&](int source, std::size_t first, std::size_t count, const Window& region) {
    return plan.get_prepared(source).channels->read_groups(requests.subspan(first, count), region);
  };
  plan.apply_filter(read, bands, filtered, progress);
  std::vector<Plane> planes(store.entries().size());
  for (std::size_t i = 0; i < requests.size(); ++i)
    planes[*requests[i].channel] = std::move(filtered[i]);
  std::vector<std::size_t> unfiltered;
  for (std::size_t c = 0; c < planes.size(); ++c) {
    if (!planes[c]) unfiltered.push_back(c);
  }
  for (auto& [c, plane] : store.read_planes(unfiltered, bands.window)) planes[c] = std::move(plane);
  return planes;
}

void correct_channels(const BlurPlan& plan, const ChannelSelection& selection,
                      std::span<Plane> planes, const Progress& progress) {
  const IlluminationFlow& flow = *plan.illumination();
  const RepairedFrames& frames = plan.frames();
  const ChannelStore& store = *frames.current->channels;
  CorrectionTargets targets;
  // The first group is the beauty in RGBA order, and the layers follow.
  std::vector<LightChannel> beauty = frames.current->frame.beauty;
  for (std::size_t c = 0; c < beauty.size(); ++c) beauty[c].plane = planes[c];
  std::vector<ChannelRequest> requests;
  for (const auto index : find_rgba_indices(beauty)) requests.push_back({index});
  targets.blurred_rgba = make_rgba_group(beauty);
  for (const ChannelRequest& request : selection.requests) {
    const std::size_t c = *request.channel;
    const bool is_layer = c >= store.get_beauty_count();
    (is_layer ? targets.layers : targets.beauty)
        .push_back({&planes[c], store.entries()[c].component});
    if (is_layer) requests.push_back(request);
  }
  if (!targets.layers.empty()) {
    const ProxyTransform transform = flow.pyramid.transform.downsample_2x();
    for (const Image<Color>& proxy : store.get_proxies(requests, transform))
      targets.proxies.push_back({proxy});
    for (const Side side : kSides) {
      if (!flow.full.neighbors[side]) continue;
      const auto proxies = frames.neighbors[side]->channels->get_proxies(requests, transform);
      for (std::size_t i = 0; i < proxies.size(); ++i)
        targets.proxies[i].neighbors[side] = proxies[i];
    }
  }
  correct_illumination(flow, frames.triplet, targets, plan.settings(), progress);
}

std::vector<Plane> blur_channels(const BlurPlan& plan, const Progress& progress) {
  const ChannelStore& store = *plan.frames().current->channels;
  const ChannelSelection selection = select_channels(plan.frames());
  if (selection.requests.empty() || (!plan.has_filter() && !plan.illumination())) {
    std::vector<std::size_t> all(store.entries().size());
    std::ranges::iota(all, 0);
    return store.read_planes(all, store.get_read_regions().window, true) | std::views::values |
           std::ranges::to<std::vector>();
  }
  const double filter_end = plan.illumination() ? 0.5 : 0.9;
  std::vector<Plane> planes =
      filter_channels(plan, selection, make_subrange(progress, 0, filter_end));
  if (plan.illumination())
    correct_channels(plan, selection, planes, make_subrange(progress, filter_end, 0.9));
  clamp_channels(store, selection, planes);
  report_progress(progress, 0.95);
  restore_channels(store, selection, planes);
  return planes;
}

}  // namespace

BlurResult apply_plan(const BlurPlan& plan, const Progress& progress) {
  const RepairedFrames& frames = plan.frames();
  const Frame& frame = frames.current->frame;
  const std::size_t step_count = 1 + frame.cryptomattes.size();
  const std::vector<Plane> planes = blur_channels(plan, make_step_range(progress, 0, step_count));
  BlurResult result{.beauty = {planes.begin(), planes.begin() + std::ssize(frame.beauty)},
                    .layers = {planes.begin() + std::ssize(frame.beauty), planes.end()},
                    .motion = plan.sources()[0].frame.motion,
                    .moves = frames.triplet.current().has_motion() || plan.illumination(),
                    .sky = frames.report.background,
                    .used = frames.report.supplied_motion,
                    .overruled = frames.report.overruled};
  for (const Side side : kSides) {
    const std::optional<FramePair>& pair = frames.triplet.pairs()[side];
    const bool is_used = (plan.has_filter() && frames.is_aligned(side)) ||
                         (plan.illumination() && plan.illumination()->full.neighbors[side]);
    result.used[side] |= is_used;
    result.cut[side] = pair && plan.has_filter() && !is_used;
  }
  for (const auto& entry : frames.current->channels->entries())
    result.nonfinite_samples += entry.finite.nonfinite_samples;
  for (std::size_t index = 0; index < frame.cryptomattes.size(); ++index) {
    result.cryptomattes.push_back(
        has_nonzero_exposure(plan.settings())
            ? blur_cryptomatte(plan, index, make_step_range(progress, 1 + index, step_count))
            : frame.cryptomattes[index]);
  }
  report_progress(progress, 1);
  return result;
}

}  // namespace moblur
