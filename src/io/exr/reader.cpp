#include <OpenEXR/IexBaseExc.h>
#include <OpenEXR/ImfChannelList.h>
#include <OpenEXR/ImfInputPart.h>
#include <OpenEXR/ImfMultiPartInputFile.h>
#include <OpenEXR/ImfStdIO.h>
#include <OpenEXR/ImfTiledInputPart.h>
#include <OpenEXR/ImfVersion.h>
#include <OpenEXR/OpenEXRConfig.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <map>

#include "core/image/memory.h"
#include "io/exr/core_file.h"
#include "io/exr/exr.h"
#include "io/exr/framebuffer.h"
#include "io/exr/limits.h"
#include "io/exr/zip.h"
#include "io/files/file_status.h"

namespace moblur::exr {
namespace {

// Calls use(file) with a MultiPartInputFile, which parses all headers again.
template <class Use>
void with_input_file(const CoreFile& file, Use use) {
  try {
    errno = 0;
    Imf::MultiPartInputFile opened(file.get_descriptor_path().c_str(), 0);
    use(opened);
  } catch (const Iex::BaseExc& failure) {
    throw_if_out_of_descriptors(file.path());
    const std::string message = failure.what();
    const std::size_t conflict = std::min(message.find("Conflicting attributes"),
                                          message.find("non-conforming shared attributes"));
    if (conflict == std::string::npos) file.throw_damaged(message);
    file.throw_attribute_conflict(message.substr(conflict));
  }
}

Chunk read_chunk(const CoreFile& file, int part, const exr_chunk_info_t& info,
                 std::initializer_list<std::int32_t> fields) {
  Chunk chunk = make_chunk(fields, nullptr, 0);
  chunk.resize(chunk.size() + info.packed_size);
  file.check(
      exr_read_chunk(file.context(), part, &info, chunk.data() + chunk.size() - info.packed_size));
  return chunk;
}

// The fallback for parts where CoreFile::can_locate_tiles is false.
std::vector<Chunk> read_tile_chunks(Imf::TiledInputPart part) {
  std::map<std::array<int, 4>, Chunk> chunks_by_position;
  for (int level_y = 0; level_y < part.numYLevels(); ++level_y) {
    for (int level_x = 0; level_x < part.numXLevels(); ++level_x) {
      if (!part.isValidLevel(level_x, level_y)) continue;
      const int columns = part.numXTiles(level_x);
      for (int tile = 0; tile < columns * part.numYTiles(level_y); ++tile) {
        // In a single-part file, OpenEXR 3.1 reads the next stored tile and returns its coordinates
        // here.
        auto [x, y, lx, ly] = std::array{tile % columns, tile / columns, level_x, level_y};
        const char* data = nullptr;
        int size = 0;
        part.rawTileData(x, y, lx, ly, data, size);
        chunks_by_position[{ly, lx, y, x}] = make_chunk({x, y, lx, ly, size}, data, size);
      }
    }
  }
  std::vector<Chunk> chunks;
  for (auto& [position, chunk] : chunks_by_position) chunks.push_back(std::move(chunk));
  return chunks;
}

// The core's decoder, which keeps its buffers from one chunk to the next.
class Decoder {
 public:
  Decoder(const CoreFile& file, int part) : file_(file), part_(part) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { exr_decoding_destroy(file_.context(), &pipeline_); }

  void decode(const exr_chunk_info_t& chunk, const Window& window, std::vector<Channel>& channels) {
    const auto start =
        pipeline_.channels == nullptr ? exr_decoding_initialize : exr_decoding_update;
    file_.check(start(file_.context(), part_, &chunk, &pipeline_));
    for (auto& stored : std::span(pipeline_.channels, pipeline_.channel_count)) {
      const auto channel = std::ranges::find(channels, stored.channel_name, &Channel::name);
      if (channel == channels.end()) continue;
      stored.decode_to_ptr = channel->plane.at<std::uint8_t>(window.x0, window.y0);
      stored.user_pixel_stride = sample_bytes(channel->plane.type());
      stored.user_line_stride = static_cast<std::int32_t>(channel->plane.stride_bytes());
    }
    file_.check(exr_decoding_choose_default_routines(file_.context(), part_, &pipeline_));
    file_.check(exr_decoding_run(file_.context(), part_, &pipeline_));
  }

 private:
  const CoreFile& file_;
  int part_;
  exr_decode_pipeline_t pipeline_{};
};

void read_band(const CoreFile& file, int part, const Imf::Header& header, const Window& band,
               std::vector<Channel>& channels) {
  // Before OpenEXR 3.2 the core does not support DWA, and its other codecs are immature.
  if (OPENEXR_VERSION_MINOR < 2 && !is_zip_scan_lines(header)) {
    with_input_file(file, [&](Imf::MultiPartInputFile& opened) {
      Imf::InputPart input(opened, part);
      input.setFrameBuffer(make_frame_buffer(channels));
      input.readPixels(band.y0, band.y1 - 1);
    });
    return;
  }
  const bool tiled = header.hasTileDescription();
  const int width = tiled ? static_cast<int>(header.tileDescription().xSize) : band.width();
  const TileGrid chunks{to_window(header.dataWindow()), width, get_chunk_row_count(header)};
  Decoder decoder(file, part);
  chunks.for_each_touching(band, [&](int index) {
    const Window window = chunks.tile(index);
    const exr_chunk_info_t info =
        tiled ? file.locate_tile(part, index % chunks.columns(), index / chunks.columns())
              : file.locate_scan_lines(part, window.y0);
    if (!is_zip_scan_lines(header)) {
      decoder.decode(info, window, channels);
      return;
    }
    const auto packed = allocate_pixels(info.packed_size + 1);
    file.check(exr_read_chunk(file.context(), part, &info, packed.get()));
    if (!decode_zip(header, window, {reinterpret_cast<const char*>(packed.get()), info.packed_size},
                    channels))
      file.throw_damaged(fmt::format("in the scan lines from {}", window.y0));
  });
}

// Returns the bands of chunks that contain any of `rows`, or all chunks if `rows` is empty, from
// the top down. Adjacent chunks are merged.
std::vector<Window> find_bands_for_rows(const Imf::Header& header, std::span<const int> rows) {
  const TileGrid largest = make_chunk_bands(header);
  const Window& window = largest.window;
  const TileGrid chunks{window, window.width(), get_chunk_row_count(header)};
  std::vector<bool> is_requested(chunks.count(), rows.empty());
  for (const int y : rows)
    chunks.for_each_touching({window.x0, y, window.x1, y + 1},
                             [&](int index) { is_requested[index] = true; });
  std::vector<Window> bands;
  for (int index = 0; index < chunks.count(); ++index) {
    if (!is_requested[index]) continue;
    if (index > 0 && is_requested[index - 1] && bands.back().height() < largest.tile_height) {
      bands.back().y1 = chunks.tile(index).y1;
    } else {
      bands.push_back(chunks.tile(index));
    }
  }
  return bands;
}

}  // namespace

std::optional<Imf::Header> read_first_header(const std::filesystem::path& path) try {
  errno = 0;
  Imf::StdIFStream stream(path.c_str());
  std::array<char, 4> magic{};
  int version = 0;
  stream.read(magic.data(), magic.size());
  stream.read(reinterpret_cast<char*>(&version), sizeof version);
  if (!Imf::isImfMagic(magic.data())) return std::nullopt;
  Imf::Header header;
  header.readFrom(stream, version);
  return header;
} catch (const std::exception&) {
  throw_if_out_of_descriptors(path);
  return std::nullopt;
}

Reader::Reader(const std::filesystem::path& path) : file_(std::make_shared<CoreFile>(path)) {
  check_limits(*file_);
  with_input_file(*file_, [&](Imf::MultiPartInputFile& opened) {
    for (int part = 0; part < opened.parts(); ++part) headers_.push_back(opened.header(part));
  });
  for (int part = 0; part < std::ssize(headers_); ++part) {
    if (!headers_[part].hasTileDescription() || file_->can_locate_tiles(part)) continue;
    try {
      read_chunks(part);
    } catch (const Error&) {
      file_->throw_truncated();
    }
  }
}

const std::filesystem::path& Reader::path() const { return file_->path(); }

std::vector<Channel> Reader::read(int part, const std::vector<std::string>& names,
                                  std::span<const int> rows) const {
  const Imf::Header& header = headers_.at(part);
  const std::vector<Window> bands = find_bands_for_rows(header, rows);
  const Window span = bands.empty() ? Window() : bounding(bands.front(), bands.back());
  std::vector<Channel> channels;
  for (const std::string& name : names)
    channels.push_back({name, Plane(span, to_sample_type(header.channels()[name].type))});
  if (channels.empty()) return channels;
  parallel_for(static_cast<int>(bands.size()),
               [&](int index) { read_band(*file_, part, header, bands[index], channels); });
  return channels;
}

std::vector<Channel> Reader::read_all(int part) const {
  std::vector<std::string> names;
  const Imf::ChannelList& list = headers_.at(part).channels();
  for (auto channel = list.begin(); channel != list.end(); ++channel) {
    names.emplace_back(channel.name());
  }
  return read(part, names);
}

std::vector<Chunk> Reader::read_chunks(int part) const {
  const Imf::Header& header = headers_.at(part);
  std::vector<Chunk> chunks;
  const auto get_packed_size = [](const exr_chunk_info_t& info) {
    return static_cast<int>(info.packed_size);
  };
  if (header.hasTileDescription() && !file_->can_locate_tiles(part)) {
    with_input_file(*file_, [&](Imf::MultiPartInputFile& opened) {
      chunks = read_tile_chunks({opened, part});
    });
    return chunks;
  }
  if (header.hasTileDescription()) {
    for (const exr_chunk_info_t& info : file_->locate_all_tiles(part)) {
      chunks.push_back(read_chunk(
          *file_, part, info,
          {info.start_x, info.start_y, info.level_x, info.level_y, get_packed_size(info)}));
    }
    return chunks;
  }
  const Window window = to_window(header.dataWindow());
  for (int y = window.y0; y < window.y1; y += get_chunk_row_count(header)) {
    const exr_chunk_info_t info = file_->locate_scan_lines(part, y);
    chunks.push_back(read_chunk(*file_, part, info, {y, get_packed_size(info)}));
  }
  return chunks;
}

}  // namespace moblur::exr
