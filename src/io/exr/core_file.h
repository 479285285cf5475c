#pragma once

#include <OpenEXR/openexr.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "io/files/descriptor.h"

namespace moblur::exr {

// A file opened with OpenEXRCore, which parses the headers once and reads chunks concurrently.
// Every failure is an Error that names the file and the cause.
class CoreFile {
 public:
  explicit CoreFile(const std::filesystem::path& path);
  CoreFile(const CoreFile&) = delete;
  CoreFile& operator=(const CoreFile&) = delete;
  ~CoreFile() { exr_finish(&context_); }

  exr_const_context_t context() const { return context_; }
  const std::filesystem::path& path() const { return path_; }
  // Returns a path to the open file that stays valid if path() is replaced.
  std::string get_descriptor_path() const {
    return "/proc/self/fd/" + std::to_string(descriptor_.get());
  }

  // Both throw Error unless the chunk is valid and lies inside the file.
  exr_chunk_info_t locate_scan_lines(int part, int y) const;
  exr_chunk_info_t locate_tile(int part, int column, int row, int level_x = 0,
                               int level_y = 0) const;
  // False for rip-maps before OpenEXR 3.2, where the core computes wrong level offsets.
  bool can_locate_tiles(int part) const;
  // Of all levels, in the order of the offset table.
  std::vector<exr_chunk_info_t> locate_all_tiles(int part) const;

  // Throws unless `result` is EXR_ERR_SUCCESS.
  void check(exr_result_t result) const;
  // These two throw Unsupported.
  [[noreturn]] void throw_unsupported(const std::string& cause) const;
  [[noreturn]] void throw_attribute_conflict(const std::string& detail) const;
  [[noreturn]] void throw_truncated() const;
  [[noreturn]] void throw_damaged(const std::string& detail) const;

 private:
  exr_chunk_info_t validate_chunk(exr_result_t result, const exr_chunk_info_t& chunk) const;
  [[noreturn]] void throw_error(const std::string& cause) const;

  std::filesystem::path path_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
  std::uint64_t readable_bytes_ = 0;
  bool header_too_long_ = false;
  exr_context_t context_ = nullptr;
};

}  // namespace moblur::exr
