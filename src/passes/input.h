#pragma once

// Resolves the user's input paths to sequences on disk.

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/sequence/shot.h"
#include "moblur/calibrate.h"
#include "moblur/transfer.h"
#include "passes/plan.h"

namespace moblur::passes {

// The user's options for a render.
struct InputOptions {
  ShotRequest shot;
  // Further sequences, files or directories of the same render.
  std::vector<std::filesystem::path> extra_paths;
  bool accepts_directories = false;
  std::filesystem::path output;  // excluded when an input directory is scanned
  std::string fraction;          // see split_by_fraction
  std::optional<Transfer> transfer;
  std::filesystem::path depth_file;
  std::filesystem::path motion_file;
  std::string views = "left,right";  // for %V and %v
  LayerChoices layers;
  std::string renderer;
  PinnedEncoding encoding;
};

// One sequence of a render that is saved as one sequence per pass.
struct PassSequence {
  FilePattern files;
  std::filesystem::path subdirectory;  // relative to an output directory
  PassName name;
};

struct Patterns {
  FilePattern main;
  std::optional<FilePattern> depth;
  std::optional<FilePattern> motion;
  std::vector<PassSequence> sequences;  // if there are any, the first is the main one
  std::optional<Transfer> transfer;
};

class ReadAhead;

// An input sequence, and the settings for reading its frames.
struct Input {
  std::string view;  // empty unless the input's name has %V or %v
  std::string fraction;
  Shot shot;
  Patterns patterns;
  LayerChoices layers;
  Convention convention;  // see passes/encoding_detection.h
  // One message per kind of file that was excluded from the input directories.
  std::vector<std::string> exclusion_messages;
  std::shared_ptr<ReadAhead> read_ahead;  // may be null

  // Returns the frame number plus the subframe fraction.
  double get_time(int frame) const { return std::stod(std::to_string(frame) + fraction); }
};

// Returns a copy of `options` for each subframe fraction on disk (see io/sequence/fractions.h), or
// `options` alone if there are only whole frames.
std::vector<InputOptions> split_by_fraction(const InputOptions& options);

// Returns one input, or one per view for a path with %V or %v, with its layer statistics.
std::vector<Input> find_inputs(const InputOptions& options);

// The files of all of them.
std::vector<FilePattern> list_patterns(const std::vector<Input>& inputs);

// Returns the pattern of a file that accompanies each input frame. A numbered file expands to its
// sequence if the input is one too. Any other single file applies to every frame.
FilePattern resolve_auxiliary_pattern(const Input& input, const std::filesystem::path& name);

// Throws Error if `input` has a view or a fraction and `name` lacks the token for it.
FilePattern make_output_pattern(const Input& input, const std::filesystem::path& name);

// Whether `name` denotes a directory, in which the input files keep their names.
bool is_output_directory(const InputOptions& options, const std::filesystem::path& name);
// Returns a pattern in `directory` for each of the input's main sequences.
std::vector<FilePattern> make_directory_outputs(const Input& input,
                                                const std::filesystem::path& directory);

}  // namespace moblur::passes
