#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

namespace moblur {

// Identifies a file's contents. It is the same on every node of a farm, unlike an inode.
struct FileVersion {
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;

  bool operator==(const FileVersion&) const = default;
};

// The device and the inode, which hard and symbolic links share.
using FileId = std::pair<std::uint64_t, std::uint64_t>;

struct FileStatus {
  FileId id;
  FileVersion version;
  bool is_regular = false;

  bool operator==(const FileStatus&) const = default;
};

// Both follow links. If they return nullopt, errno has the cause.
std::optional<FileStatus> get_file_status(const std::filesystem::path& path);
std::optional<FileVersion> get_file_version(const std::filesystem::path& path);

// Throws Error if the file cannot be read.
std::string read_whole_file(const std::filesystem::path& path);

// Call this right after opening `path` has failed. If errno says that no file descriptor was free,
// it throws std::runtime_error. That is not an Error, so no caller skips the file as damaged.
void throw_if_out_of_descriptors(const std::filesystem::path& path);

}  // namespace moblur
