#include "io/exr/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "io/exr/core_file.h"
#include "moblur/window.h"

namespace moblur::exr {
namespace {

Window read_checked_window(const CoreFile& file, int part, const char* name,
                           decltype(exr_get_data_window) get) {
  exr_attr_box2i_t box{};
  file.check(get(file.context(), part, &box));
  const std::string violation =
      find_limit_violation(name, box.min.x, box.min.y, std::int64_t{box.max.x} - box.min.x + 1,
                           std::int64_t{box.max.y} - box.min.y + 1);
  if (!violation.empty()) file.throw_unsupported(violation);
  return {box.min.x, box.min.y, box.max.x + 1, box.max.y + 1};
}

// Tiles may overhang a small image, but OpenEXR allocates them in full.
void check_tiles(const CoreFile& file, int part, const Window& data) {
  constexpr int kAnyImageTilePx = 4096;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  int count = 0;
  file.check(exr_get_tile_descriptor(file.context(), part, &width, &height, nullptr, nullptr));
  file.check(exr_get_chunk_count(file.context(), part, &count));
  if (std::int64_t{width} > std::max(data.width(), kAnyImageTilePx) ||
      std::int64_t{height} > std::max(data.height(), kAnyImageTilePx) || count > kMaxTiles) {
    file.throw_unsupported(fmt::format(
        "its tiles of {} x {} pixels are past the limits for its size. Save it with scan lines.",
        width, height));
  }
}

int count_channels(const CoreFile& file, int part) {
  const exr_attr_chlist_t* list = nullptr;
  file.check(exr_get_channels(file.context(), part, &list));
  for (const auto& channel : std::span(list->entries, list->num_channels)) {
    if (channel.x_sampling == 1 && channel.y_sampling == 1) continue;
    file.throw_unsupported(fmt::format(
        "channel {} is subsampled (luminance-chroma). Save it as RGB.", channel.name.str));
  }
  return list->num_channels;
}

}  // namespace

void check_limits(const CoreFile& file) {
  int parts = 0;
  int channels = 0;
  file.check(exr_get_count(file.context(), &parts));
  for (int part = 0; part < parts; ++part) {
    exr_storage_t storage{};
    file.check(exr_get_storage(file.context(), part, &storage));
    if (storage != EXR_STORAGE_SCANLINE && storage != EXR_STORAGE_TILED) {
      file.throw_unsupported("it holds deep data. Flatten it first.");
    }
    read_checked_window(file, part, "display window", exr_get_display_window);
    const Window data = read_checked_window(file, part, "data window", exr_get_data_window);
    channels += count_channels(file, part);
    if (channels > kMaxChannels) {
      file.throw_unsupported(fmt::format(
          "it is past the limit of {} channels. Split it into several files.", kMaxChannels));
    }
    // An interrupted writer omits the first or last scan lines, or any tile.
    if (storage == EXR_STORAGE_TILED) {
      check_tiles(file, part, data);
      if (file.can_locate_tiles(part)) file.locate_all_tiles(part);
    } else {
      file.locate_scan_lines(part, data.y0);
      file.locate_scan_lines(part, data.y1 - 1);
    }
  }
}

}  // namespace moblur::exr
