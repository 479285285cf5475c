#include "io/exr/framebuffer.h"

#include <OpenEXR/OpenEXRConfig.h>

#include "core/image/memory.h"

namespace moblur::exr {

Imf::PixelType to_pixel_type(SampleType type) {
  if (type == SampleType::Half) return Imf::HALF;
  return type == SampleType::Float ? Imf::FLOAT : Imf::UINT;
}

SampleType to_sample_type(Imf::PixelType type) {
  if (type == Imf::HALF) return SampleType::Half;
  return type == Imf::FLOAT ? SampleType::Float : SampleType::Uint;
}

Imf::FrameBuffer make_frame_buffer(const std::vector<Channel>& channels) {
  Imf::FrameBuffer buffer;
  for (const auto& [name, plane] : channels) {
    const Window& window = plane.window();
    buffer.insert(name, Imf::Slice::Make(to_pixel_type(plane.type()),
                                         plane.at<std::byte>(window.x0, window.y0), to_box(window),
                                         sample_bytes(plane.type()), plane.stride_bytes()));
  }
  return buffer;
}

Chunk make_chunk(std::initializer_list<std::int32_t> fields, const char* data, int size) {
  const auto* head = reinterpret_cast<const char*>(fields.begin());
  Chunk chunk(head, head + fields.size() * sizeof(std::int32_t));
  chunk.insert(chunk.end(), data, data + size);
  return chunk;
}

int get_chunk_row_count(const Imf::Header& header) {
  if (header.hasTileDescription()) return static_cast<int>(header.tileDescription().ySize);
#if OPENEXR_VERSION_MINOR >= 3
  return Imf::getCompressionNumScanlines(header.compression());
#else
  constexpr int kRowsByCompression[] = {1, 1, 1, 16, 32, 16, 32, 32, 32, 256};
  return kRowsByCompression[header.compression()];
#endif
}

TileGrid make_chunk_bands(const Imf::Header& header) {
  constexpr int kMinRows = 64;  // amortizes the codec setup
  const Window window = to_window(header.dataWindow());
  // Before OpenEXR 3.4.16, a DWA codec fails on its second chunk if that has many samples.
  const bool is_dwa = header.compression() == Imf::DWAA_COMPRESSION ||
                      header.compression() == Imf::DWAB_COMPRESSION;
  return {window, window.width(), round_up(is_dwa ? 1 : kMinRows, get_chunk_row_count(header))};
}

}  // namespace moblur::exr
