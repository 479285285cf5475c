#pragma once

// The byte-level structure of PNG, DPX and Targa files: what OpenImageIO does not expose, or gets
// wrong in some version.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "io/raster/codec.h"

namespace moblur::raster {

// A PNG's cICP chunk, which overrides its other color chunks.
std::optional<CodePoints> read_png_code_points(const std::filesystem::path& path);

// Before 3.1.20, OpenImageIO misreads the last sample in each row of a 10-bit RGBA DPX, if that is
// alone in its word. Does nothing for other files.
void reread_last_dpx_samples(const std::filesystem::path& path, StoredRaster& raster);
// Corrects the header of a file that the codec has encoded.
void patch_encoded_header(const Description& description, std::string& bytes);

// Adds one line of text and a checksum in a block near the file's end. Readers skip the block, and
// so a program that saves the image again drops it.
std::string add_record(std::string image, std::string_view text);

struct RecordedFile {
  std::string image;  // the file without its block
  std::optional<std::string> text;
  // True if the block is present, so the image was not resaved, but the file is truncated or has
  // new runs of zeros.
  bool is_damaged = false;
};

// The inverse of add_record. A file is unchanged if add_record gives its bytes again.
RecordedFile split_record(std::string_view bytes);

}  // namespace moblur::raster
