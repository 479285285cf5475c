#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/sequence/pattern.h"

namespace moblur {

// Files that differ only in their frame number, or one that has none.
struct Sequence {
  FilePattern files;
  std::vector<int> frames;  // ascending; just 1 for a still
  std::string stem;         // the file name without the number and extension
  std::string fraction;     // see io/sequence/fractions.h
};

// Returns the sequences sorted by name.
std::vector<Sequence> group_into_sequences(const std::vector<std::filesystem::path>& files);

// The files in a directory and its subdirectories, except hidden ones and those under `skipped`.
// Links are followed, and each directory is listed once. Throws Error if one cannot be listed.
std::vector<std::filesystem::path> list_files(const std::filesystem::path& root,
                                              const std::filesystem::path& skipped);

}  // namespace moblur
