#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace moblur {

// A file in memory. Its contents are the pieces in order.
struct EncodedFile {
  std::filesystem::path path;
  std::vector<std::vector<char>> pieces;
};

inline EncodedFile make_encoded_file(std::filesystem::path path, std::string_view bytes) {
  EncodedFile file{std::move(path)};
  file.pieces.emplace_back(bytes.begin(), bytes.end());
  return file;
}

// Writes the file and creates missing directories. The path holds its earlier contents or all of
// the new, even after a power cut, and keeps its permissions. `before_rename` runs once the data is
// on disk, and cancels the write by throwing. Commands write through OutputGuard. Throws Error.
void write_atomically(const EncodedFile& file, const std::function<void()>& before_rename = [] {});

// Removes the partial files that killed processes left for `paths`. Active writes are not affected.
void remove_abandoned_writes(std::span<const std::filesystem::path> paths);

}  // namespace moblur
