#pragma once

// The header attributes of an output: those inherited from the input, and moblur's own.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "batch/provenance.h"
#include "moblur/shutter.h"
#include "passes/pass_file.h"

namespace moblur::passes {

// When the shutter of a blur opened and closed, in frames from the frame's time.
struct RecordedBlur {
  float open = 0;
  float close = 0;
};

// An output's metadata, apart from its provenance. A raster image stores only the shutter interval.
struct OutputMetadata {
  int frame = 0;
  std::optional<Shutter> shutter;            // if the command applied a shutter
  std::map<std::string, std::string> texts;  // further attributes
  std::optional<RecordedBlur> earlier_blur;  // of the input
};

// Keeps those attributes of `input` in `parts` that remain valid for `output`. Call it before
// add_metadata. Throws Error for an invalid manifest.
void carry_over_attributes(const exr::Reader& input, std::vector<exr::Part>& parts,
                           const std::filesystem::path& output, int frame, Log& log);

void add_metadata(const OutputMetadata& metadata, const Provenance& provenance,
                  std::vector<exr::Part>& parts);
// Formats `metadata` for a raster image's Software field, which may be limited to 40 characters.
std::string format_software(const OutputMetadata& metadata);

// The attributes that add_metadata stores in the first header. Absent ones are empty.
struct StoredMetadata {
  std::string fingerprint;
  std::string checksum;
  std::string provenance;
  bool has_same_attributes = false;  // the attribute hash in `checksum` still matches
};
StoredMetadata read_metadata(const Imf::Header& header);

// Reads the moblur:shutter attributes, or a Software field from format_software.
std::optional<RecordedBlur> find_recorded_blur(const Imf::Header& header);
// Throws Error if the header records a blur.
void reject_if_blurred(const PassFile& file);

}  // namespace moblur::passes
