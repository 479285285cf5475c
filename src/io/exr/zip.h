#pragma once

// A fast path for ZIP scan lines, which most renderers write. OpenEXR's scalar predictor and its
// copies take a quarter of a run, so this converts directly between compressed data and planes.

#include <span>

#include "io/exr/exr.h"

namespace moblur::exr {

bool is_zip_scan_lines(const Imf::Header& header);

// Decodes one chunk into `rows` of `channels`, a subset of the header's. Returns false if `data` is
// corrupt.
bool decode_zip(const Imf::Header& header, const Window& rows, std::span<const char> data,
                std::vector<Channel>& channels);

// Encodes the chunks of `band`. `channels` must hold all of the header's channels.
std::vector<Chunk> encode_zip(const Imf::Header& header, const Window& band,
                              const std::vector<Channel>& channels);

}  // namespace moblur::exr
