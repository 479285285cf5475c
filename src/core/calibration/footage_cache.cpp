#include "core/calibration/footage_cache.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/analyzed_frame.h"

namespace moblur {
namespace {

// These bound the time; they are not tuned.
constexpr int kMaxSampleFrames = 12;
constexpr int kPartialRowCount = 16;

MatchingImage make_matching_image(const StoredFrame& stored) {
  Window data;
  for (const LightChannel& channel : stored.beauty) data = bounding(data, channel.plane.window());
  const ProxyTransform transform = make_proxy_transform(data, stored.display);
  return {make_beauty_proxy(stored.beauty, transform).luma, stored.depth};
}

}  // namespace

std::vector<int> FootageCache::list_sample_frames() const {
  const std::vector<int>& frames = footage_.frames;
  std::vector<int> samples;
  for (const std::size_t first : {1, 3}) {
    for (std::size_t index = first; index < frames.size(); index *= 2)
      samples.push_back(frames[index]);
  }
  if (!frames.empty()) samples.push_back(frames.front());
  if (samples.size() > kMaxSampleFrames) samples.resize(kMaxSampleFrames);
  return samples;
}

std::vector<StoredImage> FootageCache::load(int frame) {
  if (!std::ranges::binary_search(footage_.frames, frame)) return {};
  std::erase_if(cache_, [&](const auto& entry) { return std::abs(entry.first - frame) > 2; });
  const auto [entry, is_new] = cache_.try_emplace(frame);
  if (!is_new) return entry->second;
  for (const StoredFrame& stored : footage_.load(frame))
    entry->second.push_back({stored, make_matching_image(stored)});
  return entry->second;
}

std::vector<StoredPair> FootageCache::load_pairs(int frame, Side side) {
  const std::vector<StoredImage> sources = load(frame);
  const std::vector<StoredImage> targets = load(frame + time_of(side));
  std::vector<StoredPair> pairs;
  for (const auto& [source, target] : std::views::zip(sources, targets)) {
    if (source.stored.display == target.stored.display && !source.stored.vectors.empty())
      pairs.push_back({source, target});
  }
  return pairs;
}

std::pair<std::vector<StoredFrame>, std::vector<int>> FootageCache::load_rows(
    int frame, const Window& display) {
  const int height = display.height();
  if (!footage_.skim || cache_.contains(frame) || height <= kPartialRowCount * kPartialRowCount)
    return {{std::from_range, load(frame) | std::views::transform(&StoredImage::stored)}, {}};
  // The golden ratio puts each call's rows between the earlier ones.
  const double phase = std::fmod(0.618 * ++partial_load_count_, 1);
  std::vector<int> rows(kPartialRowCount);
  for (int i = 0; i < kPartialRowCount; ++i)
    rows[i] = display.y0 + static_cast<int>((i + phase) * height / kPartialRowCount);
  return {footage_.skim(frame, rows), rows};
}

}  // namespace moblur
