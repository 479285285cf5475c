// OpenEXR writes the headers and compresses; this file spreads the compression over TBB's threads
// and lays the chunks out behind their offset tables.

#include <OpenEXR/IexBaseExc.h>
#include <OpenEXR/ImfChannelList.h>
#include <OpenEXR/ImfMultiPartOutputFile.h>
#include <OpenEXR/ImfOutputPart.h>
#include <OpenEXR/ImfPartType.h>
#include <OpenEXR/ImfStdIO.h>
#include <OpenEXR/ImfTiledOutputPart.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <span>

#include "io/exr/compression.h"
#include "io/exr/exr.h"
#include "io/exr/framebuffer.h"
#include "io/exr/zip.h"
#include "io/files/checksum.h"
#include "moblur/error.h"

namespace moblur::exr {
namespace {

static_assert(std::endian::native == std::endian::little, "EXR's integers are copied as they are");

// A chunk starts with 32-bit fields: y and size, or a tile's x, y, level x, level y and size.
constexpr int kTileRowField = 1;

std::int32_t read_field(const char* chunk, int index) {
  std::int32_t value = 0;
  std::memcpy(&value, chunk + index * sizeof value, sizeof value);
  return value;
}

Imf::Header make_part_header(const Part& part) {
  Imf::Header header = part.header;
  header.erase("chunkCount");
  header.setType(header.hasTileDescription() ? Imf::TILEDIMAGE : Imf::SCANLINEIMAGE);
  if (part.channels.empty()) return header;
  header.dataWindow() = to_box(part.channels.front().plane.window());
  header.channels() = {};
  for (const auto& [name, plane] : part.channels) {
    const Imf::Channel* before = part.header.channels().findChannel(name);
    const bool perceptually_linear = before != nullptr && before->pLinear;
    header.channels().insert(name, {to_pixel_type(plane.type()), 1, 1, perceptually_linear});
  }
  if (header.hasTileDescription()) header.tileDescription().mode = Imf::ONE_LEVEL;
  return header;
}

// Encodes `band` as an in-memory file and splits that into its chunks.
std::vector<Chunk> encode_band(Imf::Header header, const Imf::FrameBuffer& buffer,
                               const Window& band) {
  const bool tiled = header.hasTileDescription();
  const int tile_rows_above = (band.y0 - header.dataWindow().min.y) / get_chunk_row_count(header);
  header.dataWindow() = to_box(band);
  header.lineOrder() = Imf::INCREASING_Y;
  Imf::StdOSStream stream;
  std::uint64_t position = 0;
  {
    Imf::MultiPartOutputFile file(stream, &header, 1, false, 0);
    position = stream.tellp();
    if (tiled) {
      Imf::TiledOutputPart output(file, 0);
      output.setFrameBuffer(buffer);
      output.writeTiles(0, output.numXTiles() - 1, 0, output.numYTiles() - 1);
    } else {
      Imf::OutputPart output(file, 0);
      output.setFrameBuffer(buffer);
      output.writePixels(band.height());
    }
  }
  const std::string bytes = stream.str();
  const int fields = tiled ? 5 : 2;
  std::vector<Chunk> chunks;
  while (position < bytes.size()) {
    const char* start = bytes.data() + position;
    const std::size_t size = fields * sizeof(std::int32_t) + read_field(start, fields - 1);
    Chunk& chunk = chunks.emplace_back(start, start + size);
    if (tiled) {
      const std::int32_t row = read_field(start, kTileRowField) + tile_rows_above;
      std::memcpy(chunk.data() + kTileRowField * sizeof row, &row, sizeof row);
    }
    position += size;
  }
  // OpenEXR drops a chunk without an exception if its codec fails.
  const int chunk_width = tiled ? static_cast<int>(header.tileDescription().xSize) : band.width();
  const int expected_count = TileGrid{band, chunk_width, get_chunk_row_count(header)}.count();
  if (std::ssize(chunks) != expected_count) {
    throw Iex::IoExc(fmt::format(
        "the {} codec gave {} chunks from row {}; expected {}. Choose another --compression.",
        get_compression_name(header.compression()), chunks.size(), band.y0, expected_count));
  }
  return chunks;
}

std::vector<Chunk> encode_part(const Imf::Header& header, const std::vector<Channel>& channels) {
  const Imf::FrameBuffer buffer = make_frame_buffer(channels);
  const TileGrid grid = make_chunk_bands(header);
  std::vector<std::vector<Chunk>> by_band(grid.count());
  parallel_for(grid.count(), [&](int band) {
    by_band[band] = is_zip_scan_lines(header) ? encode_zip(header, grid.tile(band), channels)
                                              : encode_band(header, buffer, grid.tile(band));
  });
  std::vector<Chunk> chunks;
  for (auto& band : by_band) std::ranges::move(band, std::back_inserter(chunks));
  return chunks;
}

// The headers, followed by blank offset tables.
std::string encode_headers(const std::vector<Imf::Header>& headers) {
  Imf::StdOSStream stream;
  const Imf::MultiPartOutputFile file(stream, headers.data(), static_cast<int>(headers.size()),
                                      false, 0);
  return stream.str();
}

// Offset tables are always in increasing y, but the chunks are stored in the header's line order.
std::vector<std::size_t> compute_storage_order(const Imf::Header& header,
                                               std::span<const Chunk> chunks) {
  std::vector<std::size_t> order(chunks.size());
  std::ranges::iota(order, 0);
  if (header.lineOrder() != Imf::DECREASING_Y) return order;
  std::ranges::stable_sort(order, {}, [&](std::size_t index) {
    const char* chunk = chunks[index].data();
    return header.hasTileDescription() ? std::tuple(read_field(chunk, 3), read_field(chunk, 2),
                                                    -read_field(chunk, kTileRowField))
                                       : std::tuple(0, 0, -read_field(chunk, 0));
  });
  return order;
}

EncodedFile encode_parts(const std::filesystem::path& path, std::vector<Part>& parts) {
  std::vector<Imf::Header> headers;
  std::size_t chunk_count = 0;
  for (Part& part : parts) {
    headers.push_back(make_part_header(part));
    if (!part.channels.empty()) part.chunks = encode_part(headers.back(), part.channels);
    chunk_count += part.chunks.size();
  }

  EncodedFile file = make_encoded_file(path, encode_headers(headers));
  std::uint64_t position = file.pieces[0].size();
  char* table = file.pieces[0].data() + position - chunk_count * sizeof position;
  for (std::int32_t part = 0; part < std::ssize(parts); ++part) {
    std::vector<Chunk>& chunks = parts[part].chunks;
    for (const std::size_t index : compute_storage_order(headers[part], chunks)) {
      std::memcpy(table + index * sizeof position, &position, sizeof position);
      if (parts.size() > 1)
        position += file.pieces.emplace_back(make_chunk({part}, nullptr, 0)).size();
      position += file.pieces.emplace_back(std::move(chunks[index])).size();
    }
    table += chunks.size() * sizeof position;
  }
  embed_checksum(file);
  return file;
}

}  // namespace

EncodedFile encode(const std::filesystem::path& path, std::vector<Part> parts) {
  try {
    return encode_parts(path, parts);
  } catch (const Iex::BaseExc& failure) {
    throw Error(fmt::format("{}: cannot encode it: {}", path.string(), failure.what()));
  }
}

}  // namespace moblur::exr
