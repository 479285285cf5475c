#include "passes/parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/decode/decode.h"
#include "core/image/nonfinite.h"
#include "core/image/tiles.h"
#include "io/exr/compression.h"
#include "moblur/error.h"

namespace moblur::passes {
namespace {

const Plane* find_plane(const Channels& channels, const ChannelId& id) {
  const auto found = channels.find(id);
  return found == channels.end() ? nullptr : &found->second;
}

// Returns the bounding box of `stored` and all nonzero pixels of `plane`.
Window compute_nonzero_window(const Plane& plane, const Window& stored) {
  const Window& window = plane.window();
  Window bounds = stored;
  if (window == stored) return bounds;
  std::vector<float> row(window.width());
  const auto is_nonzero = [](float value) { return value != 0; };
  for (int y = window.y0; y < window.y1; ++y) {
    read_floats(plane, {window.x0, y, window.x1, y + 1}, row.data(), 0);
    const auto first = std::ranges::find_if(row, is_nonzero) - row.begin();
    if (first == window.width()) continue;
    const auto after = std::find_if(row.rbegin(), row.rend(), is_nonzero) - row.rbegin();
    bounds = bounding(bounds, {window.x0 + static_cast<int>(first), y,
                               window.x1 - static_cast<int>(after), y + 1});
  }
  return bounds;
}

// Returns the empty depth value found in the top or bottom row of `stored`, or else the farthest
// value for `meaning`.
float get_empty_depth(const Plane& stored, DepthMeaning meaning) {
  const Window& window = stored.window();
  for (const int y : {window.y0, window.y1 - 1}) {
    for (int x = window.x0; x < window.x1; ++x) {
      if (is_empty_depth(stored.get(x, y))) return stored.get(x, y);
    }
  }
  if (meaning == DepthMeaning::Device) return 1;
  if (meaning != DepthMeaning::Z && meaning != DepthMeaning::Distance) return 0;
  return stored.type() == SampleType::Half ? kMaxHalf : 1e10F;
}

// Returns the fill value for channel `id` when its data window grows.
float get_padding_value(const FrameFiles& render, const ChannelId& id, const Plane& stored) {
  const VectorEncoding& encoding = render.convention.vectors;
  const bool two_pairs =
      encoding.second_pair == SecondPair::Opposed || encoding.second_pair == SecondPair::Aligned;
  for (const Group& group : render.plan.groups) {
    if (group.depth && group.depth->channels[0].id == id)
      return get_empty_depth(stored, render.convention.depth.meaning);
    for (std::size_t i = 0; group.vectors && i < (two_pairs ? group.vectors->channels.size() : 2);
         ++i) {
      if (group.vectors->channels[i].id == id) return static_cast<float>(encoding.offset);
    }
  }
  return 0;
}

struct Assembler {
  const FrameFiles& render;
  const Changes& changes;
  const ExrOptions& options;
  int frame;
  Log& log;

  const Plane* find_replacement(const ChannelId& id) const {
    const Plane* radiance = find_plane(changes.radiance, id);
    return radiance != nullptr ? radiance : find_plane(changes.data, id);
  }

  std::vector<ChannelId> list_kept_channels(int part) const {
    std::vector<ChannelId> kept;
    for (const auto& [name, type] : render.layout.main.parts[part].channels) {
      const ChannelId id{FileRole::Main, part, name};
      if (options.keep == Keep::All || find_replacement(id) != nullptr) kept.push_back(id);
    }
    return kept;
  }

  // All of `kept` must be in one part.
  bool is_unchanged(const std::vector<ChannelId>& kept) const {
    constexpr int kBandRowCount = 256;
    const Window window = render.get_data_window(kept[0]);
    const auto is_same = [&](const Channels::value_type& before) {
      return has_same_samples(before.second, *find_replacement(before.first));
    };
    std::set<ChannelId> on_disk;
    for (const ChannelId& id : kept) {
      if (find_replacement(id) == nullptr) continue;
      if (find_replacement(id)->window() != window) return false;
      const auto cached = render.channels.find(id);
      if (cached == render.channels.end()) {
        on_disk.insert(id);
      } else if (!is_same(*cached)) {
        return false;
      }
    }
    const TileGrid bands{window, window.width(), kBandRowCount};
    for (int band = 0; band < bands.count(); ++band) {
      if (!std::ranges::all_of(render.read_rows(on_disk, bands.tile(band)), is_same)) return false;
    }
    return true;
  }

  void choose_compression(Imf::Header& header, const std::vector<ChannelId>& kept) const {
    const Imf::Compression requested = options.compression.empty()
                                           ? header.compression()
                                           : exr::parse_compression(options.compression);
    const auto lossy_channel = std::ranges::find_if(kept, [&](const ChannelId& id) {
      const SampleType type = render.layout.main.parts[id.part].channels.at(id.name);
      return !changes.radiance.contains(id) && exr::is_lossy(requested, id.name, type);
    });
    header.compression() = lossy_channel == kept.end() ? requested : Imf::ZIP_COMPRESSION;
    if (lossy_channel != kept.end()) {
      log.note(
          fmt::format("{} compression would degrade the channel {}, so its part is written as ZIP.",
                      exr::get_compression_name(requested), lossy_channel->name));
    }
  }

  std::vector<exr::Channel> gather_channels(const std::vector<ChannelId>& kept) const {
    std::set<ChannelId> unchanged_ids;
    Window window = render.get_data_window(kept[0]);
    for (const ChannelId& id : kept) {
      if (const Plane* plane = find_replacement(id)) {
        window = bounding(window, plane->window());
      } else {
        unchanged_ids.insert(id);
      }
    }
    const Channels stored = render.read(unchanged_ids);
    std::vector<exr::Channel> channels;
    for (const ChannelId& id : kept) {
      const Plane* changed = find_replacement(id);
      const Plane& plane = changed != nullptr ? *changed : stored.at(id);
      const bool is_padded = changed == nullptr && plane.window() != window;
      channels.push_back(
          {id.name, reframed(plane, window, is_padded ? get_padding_value(render, id, plane) : 0)});
    }
    return channels;
  }

  exr::Part make_part(int index, const std::vector<ChannelId>& kept) const {
    const auto [file, index_in_file] = render.locate_part(kept[0]);
    const Imf::Header& original = file.headers()[index_in_file];
    exr::Part part{original};
    const bool intact =
        kept.size() == render.layout.main.parts[index].channels.size() && is_unchanged(kept);
    const bool same_codec = options.compression.empty() ||
                            exr::parse_compression(options.compression) == original.compression();
    if (intact && same_codec) {
      part.chunks = file.exr()->read_chunks(index_in_file);
      return part;
    }
    choose_compression(part.header, kept);
    if (original.hasTileDescription() && original.tileDescription().mode != Imf::ONE_LEVEL) {
      log.warn(WarningCode::LevelsDropped, {frame},
               "the input is mip-mapped. Only its full-size level is written.");
    }
    part.channels = gather_channels(kept);
    return part;
  }
};

}  // namespace

bool has_same_samples(const Plane& a, const Plane& b) {
  const Window& window = a.window();
  if (a.type() != b.type()) return false;
  const auto row_bytes = static_cast<std::size_t>(window.width()) * sample_bytes(a.type());
  for (int y = window.y0; y < window.y1; ++y) {
    const std::byte* row_a = a.at<std::byte>(window.x0, y);
    const std::byte* row_b = b.at<std::byte>(window.x0, y);
    if (row_a != row_b && std::memcmp(row_a, row_b, row_bytes) != 0) return false;
  }
  return true;
}

Changes collect_changes(const FrameFiles& render, std::span<const BlurResult> blurred) {
  Changes changes;
  const auto compute_output_window = [&](const ChannelId& id, const Plane& plane) {
    const Window stored = render.get_data_window(id);
    return bounding(
        stored, intersection(compute_nonzero_window(plane, stored), render.layout.main.display));
  };
  const auto add_radiance = [&](const std::vector<BlurredChannel>& channels,
                                const std::vector<Plane>& planes) {
    for (std::size_t i = 0; i < channels.size(); ++i) {
      const ChannelId& id = channels[i].id;
      if (channels[i].written)
        changes.radiance[id] = reframed(planes[i], compute_output_window(id, planes[i]));
    }
  };
  for (std::size_t index = 0; index < blurred.size(); ++index) {
    const Group& group = render.plan.groups[index];
    add_radiance(group.beauty, blurred[index].beauty);
    add_radiance(group.layers, blurred[index].layers);
    for (std::size_t matte = 0; matte < group.cryptomattes.size(); ++matte) {
      const CryptomatteRank* rank = blurred[index].cryptomattes[matte].data();
      for (const auto& [id, coverage] : group.cryptomattes[matte]) {
        const Window window = compute_output_window(coverage, rank->coverage);
        changes.data[id] = reframed(rank->id, window);
        changes.data[coverage] = reframed(rank++->coverage, window);
      }
    }
  }
  return changes;
}

std::vector<exr::Part> assemble_parts(const FrameFiles& render, const PassFile& file,
                                      const Changes& changes, const ExrOptions& options, int frame,
                                      Log& log) {
  const Assembler assembler{render, changes, options, frame, log};
  std::vector<exr::Part> parts;
  parts.reserve(file.headers().size());  // reallocation would copy the chunks
  const std::vector<PartLayout>& all = render.layout.main.parts;
  for (const PartLayout& part : std::ranges::equal_range(all, &file - render.files().data(), {},
                                                         &PartLayout::member_index)) {
    const auto index = static_cast<int>(&part - all.data());
    const std::vector<ChannelId> kept = assembler.list_kept_channels(index);
    if (!kept.empty()) parts.push_back(assembler.make_part(index, kept));
  }
  if (parts.empty()) {
    throw Error(fmt::format("{}: no layer is left to write. Exclude fewer, or use --keep all.",
                            file.path().string()));
  }
  return parts;
}

}  // namespace moblur::passes
