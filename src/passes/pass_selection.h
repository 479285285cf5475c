#pragma once

// Selects the sequences of a directory that are the passes of one render.

#include <filesystem>
#include <string>
#include <vector>

#include "io/raster/raster_image.h"
#include "io/sequence/directory.h"
#include "io/sequence/shot.h"
#include "passes/layout.h"

namespace moblur::passes {

// Whether `name` has an EXR or raster extension.
bool is_image(const std::filesystem::path& name);

struct PassCandidate {
  Sequence sequence;
  std::filesystem::path subdirectory;  // below the directory that holds all candidates
  bool is_named = false;               // by the user, so it is never excluded

  // select_passes sets these from the first frame that opens.
  FileLayout layout;
  std::string error;  // why no frame can be opened
  bool is_whole_render = false;
  bool is_earlier_output = false;

  std::filesystem::path name() const { return sequence.files.text(); }
  bool is_numbered() const { return sequence.files.is_sequence(); }
  bool is_exr() const { return !raster::is_raster_path(name()); }
};

struct PassSelection {
  std::vector<PassCandidate> passes;            // each layout has the name of its pass
  std::vector<std::string> exclusion_messages;  // a message for each kind of excluded file
};

// Excludes only what cannot be a pass of the render. A pass that lacks frames stays, so that those
// frames fail. Throws Error if a pass cannot be read, or if the passes belong to several shots.
PassSelection select_passes(std::vector<PassCandidate> candidates, const ShotRequest& request);

FileLayout join_layouts(const std::vector<PassCandidate>& candidates);

}  // namespace moblur::passes
