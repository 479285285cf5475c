#include "core/pipeline/channel_store.h"

#include <fmt/format.h>

#include <algorithm>

#include "moblur/error.h"

namespace moblur {
namespace {

// More bands take less memory, but each is read again as far as the streaks extend beyond it.
constexpr int kBandCount = 12;

}  // namespace

ChannelStore::ChannelStore(Frame& frame)
    : window_(frame.motion.window()),
      beauty_count_(frame.beauty.size()),
      cached_transform_(make_proxy_transform(window_, frame.display).downsample_2x()) {
  for (auto* channels : {&frame.beauty, &frame.layers}) {
    for (LightChannel& channel : *channels) {
      const Plane fitted = reframed(channel.plane, window_);
      Entry& entry = entries_.emplace_back(channel.component, replace_nonfinite(fitted));
      if (entry.finite.nonfinite_samples > 0) entry.original = fitted;
      channel.plane = entry.finite.plane;
    }
  }
  const auto alpha = static_cast<std::size_t>(
      std::ranges::find(frame.beauty, Component::Coverage, &LightChannel::component) -
      frame.beauty.begin());
  for (const auto& [layer, color] : frame.divided) {
    if (const std::size_t index = std::max(layer, color.value_or(0));
        index >= frame.layers.size()) {
      throw Error(fmt::format("a divided pass refers to layer {}; expected an index below {}",
                              index, frame.layers.size()));
    }
    if (color) {
      modulators_[beauty_count_ + layer] = {beauty_count_ + *color};
    } else if (alpha < beauty_count_ && entries_[alpha].finite.range.get_constant() != 1) {
      modulators_[beauty_count_ + layer] = {alpha, true};
    }
  }
}

void ChannelStore::release_layers(LayerReader read_layers) {
  for (Entry& entry : std::span(entries_).subspan(beauty_count_)) {
    entry.finite.plane = Plane(Window(), entry.finite.plane.type());
    entry.original = {};
  }
  read_layers_ = std::move(read_layers);
}

TileGrid ChannelStore::get_read_regions() const {
  const int count = read_layers_ ? kBandCount : 1;
  return {window_, window_.width(), round_up(window_.height() / count + 1, kTilePx)};
}

std::map<std::size_t, Plane> ChannelStore::read_planes(std::span<const std::size_t> channels,
                                                       const Window& region,
                                                       bool keeps_nonfinite) const {
  std::map<std::size_t, Plane> planes;
  std::vector<std::size_t> layers;
  for (const std::size_t c : channels) {
    const Entry& entry = entries_[c];
    const bool is_new =
        planes.emplace(c, keeps_nonfinite && entry.original ? entry.original : entry.finite.plane)
            .second;
    if (is_new && read_layers_ && c >= beauty_count_) layers.push_back(c - beauty_count_);
  }
  // A sample that is not finite is replaced from the adjacent rows.
  const Window rows = intersection({window_.x0, region.y0 - 1, window_.x1, region.y1 + 1}, window_);
  if (layers.empty() || rows.empty()) return planes;
  std::ranges::sort(layers);
  std::vector<Plane> read = read_layers_(layers, rows);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Plane stored = std::move(read.at(i));
    const std::size_t c = beauty_count_ + layers[i];
    if (stored.type() != planes[c].type())
      throw Error(fmt::format("read_layers returned layer {} as another type; expected {}",
                              layers[i], planes[c].type() == SampleType::Half ? "half" : "float"));
    planes[c] = reframed(stored, intersection(bounding(rows, stored.window()), window_));
    if (!keeps_nonfinite && entries_[c].finite.nonfinite_samples > 0)
      planes[c] = replace_nonfinite(planes[c]).plane;
  }
  return planes;
}

std::vector<ChannelGroup> ChannelStore::read_groups(std::span<const ChannelRequest> requests,
                                                    const Window& region) const {
  std::vector<std::size_t> channels;
  for (const auto& [channel, modulator] : requests) {
    if (channel) channels.push_back(*channel);
    if (modulator) channels.push_back(modulator->channel);
  }
  const std::map<std::size_t, Plane> planes = read_planes(channels, region);
  std::vector<ChannelGroup> groups(count_groups(requests.size()));
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const auto& [channel, modulator] = requests[i];
    if (!channel) continue;
    groups[i / kColorLanes][i % kColorLanes] = {planes.at(*channel), entries_[*channel].component,
                                                modulator ? planes.at(modulator->channel) : Plane(),
                                                modulator && modulator->is_inverse_alpha};
  }
  return groups;
}

std::vector<Image<Color>> ChannelStore::get_proxies(std::span<const ChannelRequest> requests,
                                                    const ProxyTransform& transform) const {
  const std::scoped_lock lock(mutex_);
  decltype(proxies_) uncached;
  auto& cache = transform == cached_transform_ ? proxies_ : uncached;
  std::vector<Image<Color>> proxies;
  std::vector<ChannelRequest> missing;
  std::vector<Image<Color>> targets;
  for (std::size_t group = 0; group < count_groups(requests.size()); ++group) {
    std::vector key(std::from_range, get_group_items(requests, group));
    key.resize(kColorLanes);
    const auto found = cache.find(key);
    proxies.push_back(found != cache.end() ? found->second
                                           : targets.emplace_back(transform.get_proxy_window()));
    if (found == cache.end()) missing.append_range(key);
  }
  const Window window = transform.get_proxy_window();
  const TileGrid bands{window, window.width(), window.height() / get_read_regions().count() + 1};
  for (int index = 0; index < bands.count(); ++index) {
    const std::vector<ChannelGroup> groups =
        read_groups(missing, transform.to_frame(bands.tile(index)));
    for_each_band(bands.tile(index), [&](const Window& rows) {
      for (std::size_t i = 0; i < groups.size(); ++i)
        downsample_box(groups[i], window_, transform, rows, targets[i]);
    });
  }
  for (std::size_t i = 0; i < targets.size(); ++i)
    cache[std::vector(std::from_range, get_group_items(std::span(missing), i))] = targets[i];
  return proxies;
}

}  // namespace moblur
