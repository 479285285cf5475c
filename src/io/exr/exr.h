#pragma once

#include <OpenEXR/ImfHeader.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/files/atomic_file.h"
#include "moblur/error.h"
#include "moblur/plane.h"

namespace moblur::exr {

struct Channel {
  std::string name;  // as in the file
  Plane plane;
};

// One compressed block of scan lines or one tile, as stored in a single-part file.
using Chunk = std::vector<char>;

// A part to write. Its channel list and data window are taken from `channels`, whose planes share
// one window. A part with `chunks` instead is written as its header says, without recompression.
struct Part {
  Imf::Header header;
  std::vector<Channel> channels;
  std::vector<Chunk> chunks;
};

inline Window to_window(const Imath::Box2i& box) {
  return {box.min.x, box.min.y, box.max.x + 1, box.max.y + 1};
}

inline Imath::Box2i to_box(const Window& window) {
  return {{window.x0, window.y0}, {window.x1 - 1, window.y1 - 1}};
}

// Scan lines in one chunk of a part, or the height of its tiles.
int get_chunk_row_count(const Imf::Header& header);

// Thrown for a file that may be valid, but exceeds a limit or uses an unsupported feature.
class Unsupported : public Error {
 public:
  using Error::Error;
};

class CoreFile;

// An open EXR file. Every failure is an Error that names it. All members are thread-safe, and keep
// reading the same file if its path is replaced meanwhile.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path);

  const std::filesystem::path& path() const;
  const std::vector<Imf::Header>& headers() const { return headers_; }

  // Decodes the channels `names` of `part` in parallel, at the top mip level. If `rows` is not
  // empty, the planes span only the chunks from the first to the last row, and only chunks that
  // contain one of `rows` are defined.
  std::vector<Channel> read(int part, const std::vector<std::string>& names,
                            std::span<const int> rows = {}) const;
  std::vector<Channel> read_all(int part) const;

  // Returns the compressed chunks of `part`, for Part::chunks.
  std::vector<Chunk> read_chunks(int part) const;

 private:
  std::shared_ptr<const CoreFile> file_;
  std::vector<Imf::Header> headers_;
};

// Reads the first part's header, even if the pixel data is damaged. Returns nullopt if the header
// is invalid.
std::optional<Imf::Header> read_first_header(const std::filesystem::path& path);

// Compresses on TBB's threads. Encoded parts keep their tiling but have one level only.
// kBlankChecksum in a header is filled in. Throws Error.
EncodedFile encode(const std::filesystem::path& path, std::vector<Part> parts);

}  // namespace moblur::exr
