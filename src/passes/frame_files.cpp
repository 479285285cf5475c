#include "passes/frame_files.h"

#include <OpenEXR/ImfRationalAttribute.h>
#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <numeric>
#include <ranges>

#include "core/decode/guided_upsampling.h"
#include "moblur/error.h"

namespace moblur::passes {

FrameFiles::FrameFiles(const Patterns& patterns, int frame) {
  const auto open = [&](FileRole role, const FilePattern& pattern) {
    return files_[role].emplace_back(pattern.path(frame), patterns.transfer).layout();
  };
  std::vector<FileLayout> members;
  for (const PassSequence& sequence : patterns.sequences) {
    members.push_back(open(FileRole::Main, sequence.files));
    members.back().name = sequence.name;
  }
  layout.main =
      members.empty() ? open(FileRole::Main, patterns.main) : merge_layouts(std::move(members));
  if (patterns.depth) layout.depth = open(FileRole::Depth, *patterns.depth);
  if (patterns.motion) layout.motion = open(FileRole::Motion, *patterns.motion);
  for (const auto& [role, files] : files_) {
    if (role != FileRole::Main) check_alignment(main(), files[0], true);
  }
}

FrameFiles::FrameFiles(const Input& input, int frame) : FrameFiles(input.patterns, frame) {
  plan = make_plan(layout, input.layers);
  convention = input.convention;
  for (const Group& group : plan.groups) {
    for (const auto& layer : {group.depth, group.vectors}) {
      // With Scope::Motion the vectors are rewritten and not resampled, so the sizes must match.
      if (layer)
        check_alignment(main(), locate_part(layer->channels[0].id).file,
                        input.layers.scope != Scope::Motion);
    }
  }
}

std::vector<std::optional<FileVersion>> FrameFiles::list_versions() const {
  return {std::from_range, files_ | std::views::values | std::views::join |
                               std::views::transform(&PassFile::get_version)};
}

const std::vector<CryptomatteLayers>& FrameFiles::get_cryptomattes() const {
  const std::scoped_lock lock(cache_->mutex);
  if (!cache_->cryptomattes) cache_->cryptomattes = list_cryptomattes(layout.main);
  return *cache_->cryptomattes;
}

FrameFiles::PartLocation FrameFiles::locate_part(const ChannelId& channel) const {
  if (channel.file != FileRole::Main) return {files_.at(channel.file)[0], channel.part};
  const PartLayout& part = layout.main.parts[channel.part];
  return {files()[part.member_index], part.index_in_member};
}

Window FrameFiles::get_data_window(const ChannelId& channel) const {
  const auto [file, part] = locate_part(channel);
  return exr::to_window(file.headers()[part].dataWindow());
}

std::array<double, 2> FrameFiles::get_scale_factors(const Layer& layer) const {
  const PassFile& file = locate_part(layer.channels[0].id).file;
  if (is_aligned(main(), file)) return {1, 1};
  const Window layer_display = exr::to_window(file.headers()[0].displayWindow());
  return {static_cast<double>(layout.main.display.width()) / layer_display.width(),
          static_cast<double>(layout.main.display.height()) / layer_display.height()};
}

Channels FrameFiles::read(const std::set<ChannelId>& requested, std::span<const int> rows) const {
  Channels result;
  std::map<std::pair<FileRole, int>, std::vector<std::string>> by_part;
  for (const ChannelId& id : requested) {
    if (channels.contains(id)) {
      result[id] = channels.at(id);
    } else {
      by_part[{id.file, id.part}].push_back(id.name);
    }
  }
  for (const auto& [location, names] : by_part) {
    const ChannelId first{location.first, location.second, names[0]};
    const auto is_in_part = [&](const std::optional<Layer>& layer) {
      return layer && layer->channels[0].id.file == first.file &&
             layer->channels[0].id.part == first.part;
    };
    const bool is_motion = std::ranges::any_of(plan.groups, [&](const Group& group) {
      return is_in_part(group.depth) || is_in_part(group.vectors);
    });
    const auto [file, part] = locate_part(first);
    for (auto& [name, plane] : file.read(
             part, names,
             is_motion ? PassFile::Interpretation::Data : PassFile::Interpretation::Radiance, rows))
      result[{first.file, first.part, name}] = std::move(plane);
  }
  return result;
}

Channels FrameFiles::read_rows(const std::set<ChannelId>& requested, const Window& region) const {
  std::vector<int> rows(std::max(region.height(), 0));
  std::ranges::iota(rows, region.y0);
  return read(requested, rows);
}

std::set<ChannelId> FrameFiles::expand_to_whole_parts(std::set<ChannelId> ids) const {
  std::set<int> parts;
  for (const ChannelId& channel : ids) {
    if (channel.file == FileRole::Main) parts.insert(channel.part);
  }
  for (const int part : parts) {
    for (const auto& [name, type] : layout.main.parts[part].channels)
      ids.insert({FileRole::Main, part, name});
  }
  return ids;
}

StoredFrame FrameFiles::make_stored_frame(const Group& group) const {
  StoredFrame frame{.display = layout.main.display,
                    .camera = layout.camera(),
                    .far_clip = layout.depth_file().far_clip};
  for (const auto& channel : group.beauty)
    frame.beauty.push_back({channels.at(channel.id), channel.component});
  for (const auto& channel : group.layers)
    frame.layers.push_back({channels.at(channel.id), channel.component});
  const auto resample_to_beauty = [&](const Layer& layer, double empty) {
    std::vector<Plane> planes;
    for (const LayerChannel& channel : layer.channels) planes.push_back(channels.at(channel.id));
    const PassFile& file = locate_part(layer.channels[0].id).file;
    if (is_aligned(main(), file)) return planes;
    return upsample_guided(planes, exr::to_window(file.headers()[0].displayWindow()), frame.display,
                           frame.beauty, static_cast<float>(empty));
  };
  if (group.vectors) frame.vectors = resample_to_beauty(*group.vectors, convention.vectors.offset);
  if (group.depth) frame.depth = resample_to_beauty(*group.depth, 0)[0];
  for (const CryptomatteRanks& ranks : group.cryptomattes) {
    Cryptomatte& matte = frame.cryptomattes.emplace_back();
    for (const auto& [id, coverage] : ranks)
      matte.push_back({channels.at(id), channels.at(coverage)});
  }
  return frame;
}

FrameFiles open_first_readable(const Input& input) {
  const Shot& shot = input.shot;
  std::exception_ptr first_failure;
  // For a single file, ignore its siblings, which may be unrelated.
  for (const int frame : shot.is_single_file || shot.on_disk.empty() ? shot.frames : shot.on_disk) {
    try {
      return {input.patterns, frame};
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

double read_frame_rate(const Input& input, const std::string& option) {
  const FrameFiles first = open_first_readable(input);
  const PassFile& file = first.main();
  double rate = file.get_description().frames_per_second;
  for (const Imf::Header& header : file.headers()) {
    const auto* attribute = header.findTypedAttribute<Imf::RationalAttribute>("framesPerSecond");
    if (attribute != nullptr && attribute->value().d != 0) rate = attribute->value();
  }
  if (rate > 0) return rate;
  throw Error(fmt::format("{}: its header has no frame rate, which {} needs. Give --fps.",
                          file.path().string(), option));
}

std::int64_t compute_decoded_bytes(const std::vector<FilePattern>& files, int frame) {
  std::int64_t bytes = 0;
  for (const FilePattern& file : files) {
    const PassFile opened(file.path(frame));
    const FileLayout layout = opened.layout();
    for (std::size_t part = 0; part < layout.parts.size(); ++part) {
      const std::int64_t area = exr::to_window(opened.headers()[part].dataWindow()).area();
      for (const auto& [name, type] : layout.parts[part].channels)
        bytes += area * sample_bytes(type);
    }
  }
  return bytes;
}

}  // namespace moblur::passes
