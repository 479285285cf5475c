// An ID is never averaged: its coverage is drawn into a plane, which is blurred as any matte is.
// IDs whose streaks cannot overlap share a plane, so the cost follows their density and not their
// number.

#include "core/pipeline/stages.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <unordered_map>

#include "core/image/preload.h"
#include "moblur/error.h"

namespace moblur {
namespace {

using Id = std::uint32_t;  // a float's bits

// Each pass of the filter has a fixed cost, and each plane in it takes memory in three frames.
constexpr int kPlanesPerPass = 12;
// The cost is linear in the planes, so an ID in every pixel would take hours a frame.
constexpr std::size_t kMaxPlanes = 4096;
constexpr int kMarginPx = 8;  // for interpolation and the repair of edges
constexpr float kMinCoverage = 1e-6F;

// Calls visit(run, id, coverages) for every run of pixels in a row that have one ID in one rank.
template <class Visit>
void for_each_run(const Cryptomatte& ranks, const Window& band, Visit visit) {
  for (const auto& [id_plane, coverage_plane] : ranks) {
    const Window inside =
        intersection(band, intersection(id_plane.window(), coverage_plane.window()));
    for (int y = inside.y0; y < inside.y1 && !inside.empty(); ++y) {
      const float* ids = id_plane.template at<float>(inside.x0, y);
      const float* coverages = coverage_plane.template at<float>(inside.x0, y);
      for (int end = 0, width = inside.width(); end < width;) {
        const int first = end++;
        if (!(coverages[first] > 0)) continue;
        const Id id = std::bit_cast<Id>(ids[first]);
        while (end < width && coverages[end] > 0 && std::bit_cast<Id>(ids[end]) == id) ++end;
        visit(Window{inside.x0 + first, y, inside.x0 + end, y + 1}, id, coverages + first);
      }
    }
  }
}

void add_bounds(const Cryptomatte& ranks, const Window& window, std::map<Id, Window>& bounds) {
  std::mutex mutex;
  for_each_band(window, [&](const Window& band) {
    std::unordered_map<Id, Window> band_bounds;
    for_each_run(ranks, band, [&](const Window& run, Id id, const float* /*coverages*/) {
      Window& box = band_bounds[id];
      box = bounding(box, run);
    });
    const std::scoped_lock lock(mutex);
    for (const auto& [id, box] : band_bounds) bounds[id] = bounding(bounds[id], box);
  });
}

// Which ID each plane holds in each tile.
struct Packing {
  TileGrid grid;
  std::vector<std::vector<std::optional<Id>>> owners;
  std::unordered_map<Id, int> plane_indices;

  void add_id(Id id, const Window& region) {
    const auto is_free = [&](const auto& plane) {
      bool result = true;
      grid.for_each_touching(region, [&](int tile) { result = result && !plane[tile]; });
      return result;
    };
    auto plane = std::ranges::find_if(owners, is_free);
    if (plane == owners.end()) plane = owners.emplace(plane, grid.count());
    if (owners.size() > kMaxPlanes) {
      throw Error(fmt::format("a Cryptomatte is past the limit of {} IDs whose streaks can overlap",
                              kMaxPlanes));
    }
    grid.for_each_touching(region, [&](int tile) { (*plane)[tile] = id; });
    plane_indices[id] = static_cast<int>(plane - owners.begin());
  }
};

// For each tile, the largest speed of what is in it or passes near it within `frame_count` frames.
std::vector<float> compute_max_speeds(std::span<const SourceFrame> sources, const TileGrid& grid,
                                      float frame_count) {
  std::vector<float> speeds(grid.count());
  for (const SourceFrame& source : sources) {
    const auto& [tiles, bounds] = *source.frame.bounds;
    for (int index = 0; index < tiles.count(); ++index) {
      float speed = 0;
      for (const Side side : kSides) {
        const auto [min, max] = bounds[index].vectors[side];
        speed = std::max(speed, length(Vec2{std::max(-min.x, max.x), std::max(-min.y, max.y)}));
      }
      const int radius = ceil_int(speed * frame_count) + kMarginPx;
      grid.for_each_touching(grown(tiles.tile(index), radius, radius),
                             [&](int tile) { speeds[tile] = std::max(speeds[tile], speed); });
    }
  }
  return speeds;
}

Packing pack_ids(const BlurPlan& plan, std::size_t index) {
  std::map<Id, Window> bounds;
  TileGrid all_tiles;
  for (const SourceFrame& source : plan.sources()) {
    add_bounds(plan.get_prepared(source.index).frame.cryptomattes[index], source.frame.window(),
               bounds);
    all_tiles.window = bounding(all_tiles.window, source.frame.window());
  }
  // A hole is filled from as far away as it is wide, and a neighbor's pixels from a frame away.
  const BlurSettings settings = plan.frames().current->scale_to_max_amount(plan.settings());
  const float time = ShutterInterval(settings.shutter, settings.max_radius_px).get_max_offset();
  const float swept_frames = 2 * std::max(time, time * time);
  const float frame_count = swept_frames + (plan.sources().size() > 1 ? 1.0F : 0.0F);
  const std::vector<float> speeds = compute_max_speeds(plan.sources(), all_tiles, swept_frames);
  Packing packing{{plan.sources()[0].frame.window()}};
  for (const auto& [id, box] : bounds) {
    float speed = 0;
    all_tiles.for_each_touching(box, [&](int tile) { speed = std::max(speed, speeds[tile]); });
    const int radius = ceil_int(speed * frame_count) + kMarginPx;
    packing.add_id(id, grown(box, radius, radius));
  }
  return packing;
}

// The `count` coverage planes from `first` on, over `window`.
std::vector<ChannelGroup> draw_coverage(const Cryptomatte& ranks, const Window& window,
                                        const Packing& packing, int first, int count) {
  std::vector<Plane> planes(count);
  for (Plane& plane : planes) plane = filled_plane(window, SampleType::Float, 0);
  for_each_band(window, [&](const Window& band) {
    for_each_run(ranks, band, [&](const Window& run, Id id, const float* coverages) {
      const int plane = packing.plane_indices.at(id) - first;
      if (plane < 0 || plane >= count) return;
      float* sums = planes[plane].at<float>(run.x0, run.y0);
      for (int x = 0; x < run.width(); ++x) sums[x] += std::min(coverages[x], kMaxHalf);
    });
  });
  std::vector<ChannelGroup> groups(count_groups(count));
  for (int i = 0; i < count; ++i)
    groups[i / kColorLanes][i % kColorLanes] = {planes[i], Component::Coverage};
  return groups;
}

// Inserts an entry in the order of falling coverage. The last one is dropped.
void insert_rank(Cryptomatte& ranks, int x, int y, float id, float coverage) {
  for (auto& [ids, coverages] : ranks) {
    if (coverage <= *coverages.at<float>(x, y)) continue;
    std::swap(id, *ids.at<float>(x, y));
    std::swap(coverage, *coverages.at<float>(x, y));
    if (coverage == 0) return;
  }
}

void rank_ids(const std::vector<Plane>& blurred, const Packing& packing, int first,
              Cryptomatte& result) {
  for_each_tile(packing.grid, std::array{result[0].id, result[0].coverage}, 0, [&](int index) {
    const Window tile = packing.grid.tile(index);
    for (std::size_t plane = 0; plane < blurred.size(); ++plane) {
      const std::optional<Id> id = packing.owners[first + plane][index];
      if (!id) continue;
      preload(blurred[plane], tile);
      for (int y = tile.y0; y < tile.y1; ++y) {
        const float* row = blurred[plane].at<float>(tile.x0, y);
        for (int x = tile.x0; x < tile.x1; ++x) {
          const float coverage = row[x - tile.x0];
          if (coverage > kMinCoverage)
            insert_rank(result, x, y, std::bit_cast<float>(*id), coverage);
        }
      }
    }
  });
}

}  // namespace

Cryptomatte blur_cryptomatte(const BlurPlan& plan, std::size_t index, const Progress& progress) {
  const Packing packing = pack_ids(plan, index);
  const Window& window = packing.grid.window;
  Cryptomatte result(plan.frames().current->frame.cryptomattes[index].size());
  for (CryptomatteRank& rank : result)
    rank = {filled_plane(window, SampleType::Float, 0), filled_plane(window, SampleType::Float, 0)};
  const int plane_count = static_cast<int>(packing.owners.size());
  for (int first = 0; first < plane_count; first += kPlanesPerPass) {
    std::vector<Plane> blurred(std::min(kPlanesPerPass, plane_count - first));
    for (Plane& plane : blurred) plane = Plane(window, SampleType::Float);
    const auto read = [&](int source, std::size_t offset, std::size_t count, const Window&) {
      const Frame& frame = plan.get_prepared(source).frame;
      return draw_coverage(frame.cryptomattes[index], frame.motion.window(), packing,
                           first + static_cast<int>(offset), static_cast<int>(count));
    };
    plan.apply_filter(
        read, {window, window.width(), window.height()}, blurred,
        make_step_range(progress, first / kPlanesPerPass, (plane_count - 1) / kPlanesPerPass + 1));
    rank_ids(blurred, packing, first, result);
  }
  return result;
}

}  // namespace moblur
