#include "io/exr/core_file.h"

#include <OpenEXR/ImfVersion.h>
#include <OpenEXR/OpenEXRConfig.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "io/exr/compression.h"
#include "io/exr/exr.h"
#include "io/exr/limits.h"
#include "io/files/file_status.h"

namespace moblur::exr {
namespace {

// OpenEXRCore's first message for this thread's current failure, which is the most specific.
thread_local std::string first_error_message;
// Precedes the offending value in such a message.
constexpr std::string_view kInvalidValue = "Invalid value ";

void record_error_message(exr_const_context_t /*context*/, exr_result_t /*code*/,
                          const char* message) {
  if (first_error_message.empty()) first_error_message = message;
}

}  // namespace

CoreFile::CoreFile(const std::filesystem::path& path)
    : path_(path), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status{};
  std::array<char, 4> magic{};
  if (!descriptor_ || ::fstat(descriptor_.get(), &status) != 0 ||
      ::pread(descriptor_.get(), magic.data(), magic.size(), 0) < 0) {
    throw_if_out_of_descriptors(path);
    throw_error(fmt::format("cannot open it: {}. Check the path and its permissions.",
                            std::strerror(errno)));
  }
  size_ = status.st_size;
  if (size_ < magic.size()) throw_truncated();
  if (!Imf::isImfMagic(magic.data())) {
    throw_error("it is not an EXR file. Render to OpenEXR, with vector and depth passes.");
  }

  exr_context_initializer_t options = EXR_DEFAULT_CONTEXT_INITIALIZER;
  options.error_handler_fn = record_error_message;
  // Chunk reconstruction would let a truncated file appear complete.
  options.flags = EXR_CONTEXT_FLAG_DISABLE_CHUNK_RECONSTRUCTION;
  options.user_data = this;
  options.size_fn = [](exr_const_context_t, void* self) {
    return static_cast<std::int64_t>(static_cast<CoreFile*>(self)->size_);
  };
  options.read_fn = [](exr_const_context_t, void* self, void* out, std::uint64_t count,
                       std::uint64_t offset, exr_stream_error_func_ptr_t) -> std::int64_t {
    auto& file = *static_cast<CoreFile*>(self);
    if (offset + count > file.readable_bytes_) {
      file.header_too_long_ = true;
      return 0;
    }
    const auto read_count = ::pread(file.descriptor_.get(), out, count, static_cast<off_t>(offset));
    if (read_count < 0) first_error_message = std::strerror(errno);
    return read_count;
  };
  readable_bytes_ = kMaxHeaderBytes;
  first_error_message.clear();
  const exr_result_t result = exr_start_read(&context_, path.c_str(), &options);
  readable_bytes_ = UINT64_MAX;
  const auto error_contains = [](std::string_view text) {
    return first_error_message.contains(text);
  };
  // OpenEXR 3.4 would continue, and decode the pixels as ZIP.
  if (error_contains("type 'compression'") && error_contains(kInvalidValue)) {
    if (result == EXR_ERR_SUCCESS) exr_finish(&context_);
    const std::string number =
        first_error_message.substr(first_error_message.find(kInvalidValue) + kInvalidValue.size());
    throw_unsupported(describe_unsupported_compression(std::stoi(number)));
  }
  if (result == EXR_ERR_SUCCESS) return;
  if (header_too_long_)
    throw_unsupported(fmt::format("its header is past the limit of {} MB. Remove large attributes.",
                                  kMaxHeaderBytes >> 20));
  if (error_contains("Invalid data window"))
    throw_unsupported(
        fmt::format("its window is empty or past the limit of OpenEXR ({}). Render it again.",
                    first_error_message));
  if (error_contains("shared attributes")) throw_attribute_conflict(first_error_message);
  throw_error(
      fmt::format("it is incomplete or damaged in its header ({}). Render or copy it again.",
                  first_error_message));
}

exr_chunk_info_t CoreFile::locate_scan_lines(int part, int y) const {
  exr_chunk_info_t chunk{};
  return validate_chunk(exr_read_scanline_chunk_info(context_, part, y, &chunk), chunk);
}

exr_chunk_info_t CoreFile::locate_tile(int part, int column, int row, int level_x,
                                       int level_y) const {
  exr_chunk_info_t chunk{};
  return validate_chunk(
      exr_read_tile_chunk_info(context_, part, column, row, level_x, level_y, &chunk), chunk);
}

bool CoreFile::can_locate_tiles(int part) const {
  exr_tile_level_mode_t mode{};
  check(exr_get_tile_descriptor(context_, part, nullptr, nullptr, &mode, nullptr));
  return OPENEXR_VERSION_MINOR >= 2 || mode != EXR_TILE_RIPMAP_LEVELS;
}

std::vector<exr_chunk_info_t> CoreFile::locate_all_tiles(int part) const {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  exr_tile_level_mode_t mode{};
  int x_level_count = 0;
  int y_level_count = 0;
  check(exr_get_tile_descriptor(context_, part, &width, &height, &mode, nullptr));
  check(exr_get_tile_levels(context_, part, &x_level_count, &y_level_count));
  std::vector<exr_chunk_info_t> chunks;
  for (int level = 0; level < x_level_count * y_level_count; ++level) {
    const int level_x = level % x_level_count;
    const int level_y = level / x_level_count;
    if (mode != EXR_TILE_RIPMAP_LEVELS && level_x != level_y) continue;
    int level_width = 0;
    int level_height = 0;
    check(exr_get_level_sizes(context_, part, level_x, level_y, &level_width, &level_height));
    for (int row = 0; row * std::int64_t{height} < level_height; ++row) {
      for (int column = 0; column * std::int64_t{width} < level_width; ++column) {
        chunks.push_back(locate_tile(part, column, row, level_x, level_y));
      }
    }
  }
  return chunks;
}

exr_chunk_info_t CoreFile::validate_chunk(exr_result_t result,
                                          const exr_chunk_info_t& chunk) const {
  if (result == EXR_ERR_OUT_OF_MEMORY) throw std::bad_alloc();
  if (result != EXR_ERR_SUCCESS || chunk.data_offset + chunk.packed_size > size_) throw_truncated();
  return chunk;
}

void CoreFile::check(exr_result_t result) const {
  const std::string detail = std::exchange(first_error_message, {});
  if (result == EXR_ERR_OUT_OF_MEMORY) throw std::bad_alloc();
  if (result == EXR_ERR_SUCCESS) return;
  throw_damaged(detail.empty() ? exr_get_default_error_message(result) : detail);
}

void CoreFile::throw_unsupported(const std::string& cause) const {
  throw Unsupported(fmt::format("{}: {}", path_.string(), cause));
}

void CoreFile::throw_attribute_conflict(const std::string& detail) const {
  throw_unsupported(fmt::format(
      "its parts differ in an attribute that must be shared ({}). Give them one value.", detail));
}

void CoreFile::throw_error(const std::string& cause) const {
  first_error_message.clear();
  throw Error(fmt::format("{}: {}", path_.string(), cause));
}

void CoreFile::throw_damaged(const std::string& detail) const {
  throw_error(fmt::format("it is damaged ({}). Render or copy it again.", detail));
}

void CoreFile::throw_truncated() const {
  throw_error(fmt::format(
      "it is incomplete: truncated at {} bytes, or still being written. Render or copy it again.",
      size_));
}

}  // namespace moblur::exr
