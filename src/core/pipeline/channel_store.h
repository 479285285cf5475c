#pragma once

#include <compare>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/image/nonfinite.h"
#include "core/image/proxy.h"

namespace moblur {

// Channel indices count through the beauty and then the layers.

// The channel that the comp multiplies a divided pass by.
struct Modulator {
  std::size_t channel = 0;
  bool is_inverse_alpha = false;

  auto operator<=>(const Modulator&) const = default;
  // A modulation below this shows nothing of a pass.
  float get_min_factor() const { return is_inverse_alpha ? 1e-4F : 0; }
};

struct ChannelRequest {
  std::optional<std::size_t> channel;  // none gives zeros
  std::optional<Modulator> modulator;

  auto operator<=>(const ChannelRequest&) const = default;
};

// A frame's channels. It holds the beauty, and either holds the layers or reads them on demand.
class ChannelStore {
 public:
  struct Entry {
    Component component;
    FinitePlane finite;  // without pixels, if the channel is not held
    Plane original;      // set if it is held and has samples that are not finite
  };

  // Fits the channels of `frame` to its motion's window and makes them finite, in `frame` too.
  explicit ChannelStore(Frame& frame);
  // Frees the layers' pixels. From then on they come from `read_layers`.
  void release_layers(LayerReader read_layers);

  const std::vector<Entry>& entries() const { return entries_; }
  // The divided passes, by channel.
  const std::map<std::size_t, Modulator>& modulators() const { return modulators_; }
  std::size_t get_beauty_count() const { return beauty_count_; }
  // The regions in which to read many channels: only one, if all are held.
  TileGrid get_read_regions() const;

  // The planes cover at least the rows of `region`. They are finite, unless `keeps_nonfinite` is
  // set.
  std::map<std::size_t, Plane> read_planes(std::span<const std::size_t> channels,
                                           const Window& region,
                                           bool keeps_nonfinite = false) const;
  std::vector<ChannelGroup> read_groups(std::span<const ChannelRequest> requests,
                                        const Window& region) const;
  // The proxy of each group of `requests`. Those at half the size of the frame's own proxy are
  // cached.
  std::vector<Image<Color>> get_proxies(std::span<const ChannelRequest> requests,
                                        const ProxyTransform& transform) const;

 private:
  Window window_;
  std::size_t beauty_count_;
  std::vector<Entry> entries_;
  std::map<std::size_t, Modulator> modulators_;
  LayerReader read_layers_;
  ProxyTransform cached_transform_;
  mutable std::mutex mutex_;
  mutable std::map<std::vector<ChannelRequest>, Image<Color>> proxies_;
};

}  // namespace moblur
