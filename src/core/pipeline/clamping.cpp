#include "core/pipeline/stages.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/image/sampling.h"
#include "core/image/transform.h"
#include "core/pipeline/linear_dependencies.h"

namespace moblur {
namespace {

// A fraction that a renderer has summed from samples may exceed 1 by its rounding.
constexpr float kMaxUnitValue = 1.002F;
// Dependencies are found from this many pixels of a grid, and as many that are out of range.
constexpr std::size_t kSampleCount = 1500;
// For several dependencies. A single one gets two sweeps.
constexpr int kProjectionSweeps = 6;

struct Channel {
  Plane* plane = nullptr;
  float min = 0;
  float max = INFINITY;
  std::vector<Range> band_ranges;
  bool is_dependent = false;  // it is part of a sum, which clamping must preserve

  bool is_below_min(int band) const { return band_ranges[band].min < min; }
};

// The channels of one component, of which the first is the beauty's.
using ComponentChannels = std::vector<Channel*>;

// The columns of a row, from its left end, at which any of `channels` is below its minimum.
std::vector<int> find_low_columns(const ComponentChannels& channels, int band, const Window& row) {
  std::vector<float> values(row.width());
  std::vector<int> columns(row.width());
  for (const Channel* channel : channels) {
    if (!channel->is_below_min(band)) continue;
    read_floats(*channel->plane, row, values.data(), 0);
    const float min = channel->min;
    for (std::size_t x = 0; x < values.size(); ++x) columns[x] |= static_cast<int>(values[x] < min);
  }
  int count = 0;
  for (int x = 0; x < row.width(); ++x) {
    const int is_low = columns[x];
    columns[count] = x;
    count += is_low;
  }
  columns.resize(count);
  return columns;
}

// By band and row of it.
using LowColumns = std::vector<std::vector<std::vector<int>>>;

LowColumns find_low_pixels(const ComponentChannels& channels, const TileGrid& bands) {
  return parallel_map(bands.count(), [&](int index) {
    const Window band = bands.tile(index);
    std::vector<std::vector<int>> rows;
    if (std::ranges::none_of(channels,
                             [&](const Channel* channel) { return channel->is_below_min(index); }))
      return rows;
    for (int y = band.y0; y < band.y1; ++y)
      rows.push_back(find_low_columns(channels, index, {band.x0, y, band.x1, y + 1}));
    return rows;
  });
}

// The filter preserves sums, so its result shows them, and at the very pixels that need clamping.
std::vector<LinearDependency> find_dependencies(const ComponentChannels& channels,
                                                const TileGrid& bands, const LowColumns& low) {
  std::vector<Pixel> pixels;
  for (int index = 0; index < bands.count(); ++index) {
    Pixel start{bands.window.x0, bands.tile(index).y0};
    for (const std::vector<int>& columns : low[index]) {
      for (const int x : columns) pixels.push_back(start + Pixel{x, 0});
      ++start.y;
    }
  }
  subsample(pixels, kSampleCount);
  for_each_grid_pixel(bands.window, kSampleCount, [&](int x, int y) { pixels.push_back({x, y}); });
  return find_linear_dependencies(parallel_map(static_cast<int>(channels.size()), [&](int c) {
    std::vector<float> samples;
    for (const auto [x, y] : pixels) samples.push_back(channels[c]->plane->get(x, y));
    return samples;
  }));
}

// By channel and pixel.
using Values = std::vector<std::vector<float>>;

// Clamps negative values to zero, and scales the layers of each dependency until its sum is what it
// was. The first channel is the beauty's, which must not depend on the layers.
void project_onto_constraints(const std::vector<LinearDependency>& dependencies, Values& values) {
  const std::size_t count = values[0].size();
  const auto compute_sums = [&](const LinearDependency& dependency) {
    std::vector<float> sums(count);
    for (const auto [pass, factor] : dependency) {
      for (std::size_t i = 0; i < count; ++i) sums[i] += factor * values[pass][i];
    }
    return sums;
  };
  const Values targets(std::from_range, dependencies | std::views::transform(compute_sums));
  for (std::vector<float>& channel : values) {
    for (float& value : channel) value = std::max(value, 0.0F);
  }
  for (int sweep = 0; sweep < (dependencies.size() > 1 ? kProjectionSweeps : 2); ++sweep) {
    for (std::size_t d = 0; d < dependencies.size(); ++d) {
      std::vector<float> derivatives(count);
      for (const auto [pass, factor] : dependencies[d]) {
        for (std::size_t i = 0; pass != 0 && i < count; ++i)
          derivatives[i] += factor * factor * values[pass][i];
      }
      std::vector<float> steps = compute_sums(dependencies[d]);
      for (std::size_t i = 0; i < count; ++i) {
        const float step = (targets[d][i] - steps[i]) / derivatives[i];
        steps[i] = std::abs(step) < INFINITY ? step : 0;
      }
      for (const auto [pass, factor] : dependencies[d]) {
        for (std::size_t i = 0; pass != 0 && i < count; ++i)
          values[pass][i] *= std::max(1 + steps[i] * factor, 0.0F);
      }
    }
  }
}

// `rows` and `values` are scratch.
void clamp_row(const ComponentChannels& channels, const std::vector<LinearDependency>& dependencies,
               Pixel start, const std::vector<int>& columns, Values& rows, Values& values) {
  const Window span{start.x + columns.front(), start.y, start.x + columns.back() + 1, start.y + 1};
  for (std::size_t c = 0; c < channels.size(); ++c) {
    read_floats(*channels[c]->plane, span, &rows[c][columns.front()], 0);
    values[c].resize(columns.size());
    std::ranges::transform(columns, values[c].begin(),
                           [&, min = channels[c]->min](int x) { return rows[c][x] - min; });
  }
  project_onto_constraints(dependencies, values);
  for (std::size_t c = 0; c < channels.size(); ++c) {
    const Channel& channel = *channels[c];
    for (std::size_t i = 0; i < columns.size(); ++i) {
      float& sample = rows[c][columns[i]];
      sample = c > 0 && channel.is_dependent ? values[c][i] + channel.min
                                             : std::max(sample, channel.min);
    }
    write_floats(*channel.plane, span, &rows[c][columns.front()], 0);
  }
}

void clamp_preserving_sums(const ComponentChannels& channels, const TileGrid& bands) {
  const LowColumns low = find_low_pixels(channels, bands);
  const std::vector<LinearDependency> dependencies = find_dependencies(channels, bands, low);
  for (const LinearDependency& dependency : dependencies) {
    for (const Term& term : dependency) channels[term.pass]->is_dependent = true;
  }
  if (std::ranges::all_of(low, &LowColumns::value_type::empty)) return;
  for (const Channel* channel : channels) unshare(*channel->plane);
  parallel_for(bands.count(), [&](int index) {
    if (low[index].empty()) return;
    Values rows(channels.size(), std::vector<float>(bands.window.width()));
    Values values(channels.size());
    Pixel start{bands.window.x0, bands.tile(index).y0};
    for (const std::vector<int>& columns : low[index]) {
      if (!columns.empty()) clamp_row(channels, dependencies, start, columns, rows, values);
      ++start.y;
    }
  });
  for (Channel* channel : channels) {
    for (Range& range : channel->band_ranges) range.min = channel->min;
  }
}

}  // namespace

void clamp_channels(const ChannelStore& store, const ChannelSelection& selection,
                    std::span<Plane> planes) {
  const TileGrid bands = make_bands(planes[0].window());
  const auto& entries = store.entries();
  const std::size_t beauty_count = store.get_beauty_count();
  std::vector<Channel> channels(planes.size());
  for (std::size_t c = 0; c < planes.size(); ++c) {
    const Range stored = entries[c].finite.range;
    const Range filtered = selection.filtered_ranges[c];
    const bool is_beauty_color = c < beauty_count && entries[c].component != Component::Coverage;
    channels[c] = {&planes[c],
                   std::min(store.modulators().contains(c) ? filtered.min : stored.min, 0.0F),
                   filtered.max > kMaxUnitValue ? INFINITY : std::max(stored.max, 1.0F),
                   std::vector(bands.count(), filtered), is_beauty_color};
  }
  parallel_for(bands.count(), [&](int band) {
    for (const ChannelRequest& request : selection.requests)
      channels[*request.channel].band_ranges[band] =
          compute_range(planes[*request.channel], bands.tile(band));
  });
  for (std::size_t first = 0; first < beauty_count; ++first) {
    ComponentChannels component{&channels[first]};
    for (std::size_t c = beauty_count; c < planes.size() && channels[first].is_dependent; ++c) {
      // A layer that is zero throughout is part of no sum.
      if (entries[c].component == entries[first].component &&
          selection.filtered_ranges[c].get_constant() != 0)
        component.push_back(&channels[c]);
    }
    if (component.size() > 1) clamp_preserving_sums(component, bands);
  }
  parallel_for(bands.count(), [&](int band) {
    for (const ChannelRequest& request : selection.requests) {
      const Channel& channel = channels[*request.channel];
      const float max = channel.is_dependent ? INFINITY : channel.max;
      if (!channel.is_below_min(band) && channel.band_ranges[band].max <= max) continue;
      const auto clamp_sample = [min = channel.min, max](float value) {
        return std::clamp(value, min, max);
      };
      transform_region(bands.tile(band), *channel.plane, clamp_sample, *channel.plane);
    }
  });
}

}  // namespace moblur
