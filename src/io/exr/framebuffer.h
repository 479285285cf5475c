#pragma once

#include <OpenEXR/ImfFrameBuffer.h>

#include <initializer_list>
#include <vector>

#include "core/image/tiles.h"
#include "io/exr/exr.h"

namespace moblur::exr {

Imf::PixelType to_pixel_type(SampleType type);
SampleType to_sample_type(Imf::PixelType type);

// Returns a frame buffer whose slices point into the planes of `channels`.
Imf::FrameBuffer make_frame_buffer(const std::vector<Channel>& channels);

// Concatenates the chunk header `fields` and `data`.
Chunk make_chunk(std::initializer_list<std::int32_t> fields, const char* data, int size);

// Splits the data window into bands of whole chunks, one per TBB task. OpenEXR's thread pool is
// disabled, since it would compete with TBB for the cores.
TileGrid make_chunk_bands(const Imf::Header& header);

}  // namespace moblur::exr
