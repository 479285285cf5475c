#pragma once

// A render that is saved as one sequence per pass.

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "io/sequence/directory.h"
#include "passes/input.h"
#include "passes/pass_selection.h"

namespace moblur::passes {

struct PassDirectory {
  std::vector<PassSequence> sequences;  // the beauty's is first
  std::vector<std::string> exclusion_messages;
  std::set<int> frames;  // the union over all sequences
  // The beauty's frames, if its files were listed individually.
  std::vector<int> named_frames;
};

// `names` are directories, patterns or files. Throws Error if a pattern or file matches nothing.
std::vector<Sequence> list_named_sequences(const std::vector<std::filesystem::path>& names,
                                           const std::filesystem::path& output);

// Opens a frame of each sequence. Throws Error if one cannot be read, if none is left, or if they
// belong to several shots.
PassDirectory find_pass_sequences(const std::vector<std::filesystem::path>& names,
                                  const InputOptions& options);

}  // namespace moblur::passes
