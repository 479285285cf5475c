#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/files/file_status.h"
#include "io/sequence/pattern.h"

namespace moblur {

// The versions of one frame's input files, taken before any of them is read.
class SourceSnapshot {
 public:
  SourceSnapshot() = default;
  SourceSnapshot(const std::vector<FilePattern>& inputs, int frame);

  // Adds a file that may be absent.
  void add_reference(const std::filesystem::path& path);

  // Hashes the names and versions of the first `file_count` files. Directories are omitted, since
  // they differ between farm nodes.
  std::uint64_t compute_hash(std::size_t file_count = SIZE_MAX) const;
  // Throws std::runtime_error if a file has changed. An Error would mark the file as damaged.
  void verify() const;

  std::int64_t byte_count = 0;
  std::string error;        // why an input cannot be read, or empty
  bool is_missing = false;  // the input is not rendered yet

 private:
  struct File {
    std::string path;
    std::optional<FileVersion> version;
  };

  std::vector<File> files_;
};

}  // namespace moblur
