// A chunk stores its rows in order, and each row its channels sorted by name. Before deflating, the
// even bytes are moved ahead of the odd ones, and each byte is replaced by its delta from the
// previous one, plus 128. An incompressible chunk is stored raw.

#include "io/exr/zip.h"

#include <OpenEXR/ImfChannelList.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>

#include <algorithm>
#include <cstring>

#include "core/image/memory.h"
#include "io/exr/framebuffer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/exr/zip.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace moblur::exr::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<std::uint8_t, 16> kBytes;
constexpr std::size_t kLaneCount = hn::MaxLanes(kBytes);

// In place. `bytes` needs one SIMD vector of padding at its end.
void decode_deltas(std::uint8_t* bytes, std::size_t size) {
  const auto bias = hn::Set(kBytes, 128);
  auto carry = bias;
  for (std::size_t i = 0; i < size; i += kLaneCount) {
    auto sums = hn::LoadU(kBytes, bytes + i) - bias;
#if HWY_TARGET == HWY_SCALAR
    const auto total = sums;
#else
    sums = sums + hn::ShiftLeftBytes<1>(sums);
    sums = sums + hn::ShiftLeftBytes<2>(sums);
    sums = sums + hn::ShiftLeftBytes<4>(sums);
    sums = sums + hn::ShiftLeftBytes<8>(sums);
    const auto total = hn::TableLookupBytes(sums, hn::Set(kBytes, kLaneCount - 1));
#endif
    hn::StoreU(sums + carry, kBytes, bytes + i);
    carry = carry + total;
  }
}

// Both buffers need one SIMD vector of padding at their ends.
void encode_deltas(const std::uint8_t* bytes, std::size_t size, std::uint8_t* deltas) {
  deltas[0] = bytes[0];
  for (std::size_t i = 1; i < size; i += kLaneCount) {
    hn::StoreU(
        hn::LoadU(kBytes, bytes + i) - hn::LoadU(kBytes, bytes + i - 1) + hn::Set(kBytes, 128),
        kBytes, deltas + i);
  }
}

// Both round `pairs` up to a whole SIMD vector, which a plane's row padding allows.
void interleave(const std::uint8_t* even, const std::uint8_t* odd, std::size_t pairs,
                std::uint8_t* row) {
  for (std::size_t i = 0; i < pairs; i += kLaneCount) {
    hn::StoreInterleaved2(hn::LoadU(kBytes, even + i), hn::LoadU(kBytes, odd + i), kBytes,
                          row + 2 * i);
  }
}

void deinterleave(const std::uint8_t* row, std::size_t pairs, std::uint8_t* even,
                  std::uint8_t* odd) {
  for (std::size_t i = 0; i < pairs; i += kLaneCount) {
    auto first = hn::Zero(kBytes);
    auto second = first;
    hn::LoadInterleaved2(kBytes, row + 2 * i, first, second);
    hn::StoreU(first, kBytes, even + i);
    hn::StoreU(second, kBytes, odd + i);
  }
}

}  // namespace moblur::exr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace moblur::exr {

HWY_EXPORT(decode_deltas);
HWY_EXPORT(encode_deltas);
HWY_EXPORT(interleave);
HWY_EXPORT(deinterleave);

namespace {

constexpr std::size_t kPaddingBytes = 16;

class Buffer {
 public:
  explicit Buffer(std::size_t size) : memory_(allocate_pixels(size + kPaddingBytes)) {}
  std::uint8_t* data() const { return reinterpret_cast<std::uint8_t*>(memory_.get()); }

 private:
  std::shared_ptr<std::byte> memory_;
};

// The byte ranges of the requested channels in a chunk.
class RowLayout {
 public:
  RowLayout(const Imf::Header& header, const std::vector<Channel>& channels) {
    const std::size_t width = to_window(header.dataWindow()).width();
    for (auto stored = header.channels().begin(); stored != header.channels().end(); ++stored) {
      const std::size_t bytes = width * sample_bytes(to_sample_type(stored.channel().type));
      for (std::size_t c = 0; c < channels.size(); ++c) {
        if (channels[c].name == stored.name()) runs_.push_back({c, row_bytes_, bytes});
      }
      row_bytes_ += bytes;
    }
  }

  std::size_t size(const Window& rows) const { return row_bytes_ * rows.height(); }

  // Calls visit(plane_row, chunk_offset, byte_count) in storage order.
  template <class Channels, class Visit>
  void for_each_run(const Window& rows, Channels& channels, Visit visit) const {
    for (int y = rows.y0; y < rows.y1; ++y) {
      for (const auto& [channel, offset, bytes] : runs_) {
        visit(channels[channel].plane.template at<std::uint8_t>(rows.x0, y),
              (y - rows.y0) * row_bytes_ + offset, bytes);
      }
    }
  }

 private:
  struct Run {
    std::size_t channel;
    std::size_t offset;
    std::size_t bytes;
  };

  std::vector<Run> runs_;
  std::size_t row_bytes_ = 0;
};

// ISA-L deflates three times as fast as libdeflate, which inflates faster. Its output is 1% to 8%
// larger, and least so for noisy renders.
class Deflater {
 public:
  // Returns the compressed size, or 0 if that is not below `size`.
  std::size_t deflate(std::uint8_t* from, std::size_t size, std::uint8_t* to) const {
    isal_zstream& stream = *reinterpret_cast<isal_zstream*>(stream_.data());
    isal_deflate_stateless_init(&stream);
    stream.level = 2;
    stream.level_buf = tables_.data();
    stream.level_buf_size = kTableBytes;
    stream.gzip_flag = IGZIP_ZLIB;
    stream.next_in = from;
    stream.avail_in = size;
    stream.next_out = to;
    stream.avail_out = size - 1;
    return isal_deflate_stateless(&stream) == COMP_OK ? stream.total_out : 0;
  }

 private:
  // A small level buffer gives short blocks, each with its own Huffman code.
  static constexpr std::size_t kTableBytes = ISAL_DEF_LVL2_SMALL;

  Buffer stream_{sizeof(isal_zstream)};
  Buffer tables_{kTableBytes};
};

}  // namespace

bool is_zip_scan_lines(const Imf::Header& header) {
  return !header.hasTileDescription() && (header.compression() == Imf::ZIP_COMPRESSION ||
                                          header.compression() == Imf::ZIPS_COMPRESSION);
}

bool decode_zip(const Imf::Header& header, const Window& rows, std::span<const char> data,
                std::vector<Channel>& channels) {
  const RowLayout layout(header, channels);
  const std::size_t size = layout.size(rows);
  if (data.size() == size) {
    layout.for_each_run(rows, channels,
                        [&](std::uint8_t* row, std::size_t offset, std::size_t bytes) {
                          std::memcpy(row, &data[offset], bytes);
                        });
    return true;
  }
  const Buffer buffer(size);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  if (libdeflate_zlib_decompress(inflater.get(), data.data(), data.size(), buffer.data(), size,
                                 nullptr) != LIBDEFLATE_SUCCESS) {
    return false;
  }
  HWY_DYNAMIC_DISPATCH(decode_deltas)(buffer.data(), size);
  layout.for_each_run(
      rows, channels, [&](std::uint8_t* row, std::size_t offset, std::size_t bytes) {
        HWY_DYNAMIC_DISPATCH(interleave)(buffer.data() + offset / 2,
                                         buffer.data() + (size + offset) / 2, bytes / 2, row);
      });
  return true;
}

std::vector<Chunk> encode_zip(const Imf::Header& header, const Window& band,
                              const std::vector<Channel>& channels) {
  const RowLayout layout(header, channels);
  const TileGrid grid{band, band.width(), get_chunk_row_count(header)};
  const std::size_t largest = layout.size(grid.tile(0));
  const Buffer split(largest + kPaddingBytes);
  const Buffer deltas(largest);
  const Deflater deflater;
  std::vector<Chunk> chunks;
  for (int index = 0; index < grid.count(); ++index) {
    const Window rows = grid.tile(index);
    const std::size_t size = layout.size(rows);
    // Offset the odd bytes by kPaddingBytes, so that SIMD stores of the even bytes cannot overrun
    // them. The memmove below closes the gap.
    std::uint8_t* odd = split.data() + size / 2 + kPaddingBytes;
    layout.for_each_run(rows, channels,
                        [&](const std::uint8_t* row, std::size_t offset, std::size_t bytes) {
                          HWY_DYNAMIC_DISPATCH(deinterleave)(
                              row, bytes / 2, split.data() + offset / 2, odd + offset / 2);
                        });
    std::memmove(odd - kPaddingBytes, odd, size / 2);
    HWY_DYNAMIC_DISPATCH(encode_deltas)(split.data(), size, deltas.data());
    std::size_t stored = deflater.deflate(deltas.data(), size, split.data());
    if (stored == 0) {
      layout.for_each_run(rows, channels,
                          [&](const std::uint8_t* row, std::size_t offset, std::size_t bytes) {
                            std::memcpy(split.data() + offset, row, bytes);
                          });
      stored = size;
    }
    const auto count = static_cast<int>(stored);
    chunks.push_back(
        make_chunk({rows.y0, count}, reinterpret_cast<const char*>(split.data()), count));
  }
  return chunks;
}

}  // namespace moblur::exr
#endif
