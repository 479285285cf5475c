#pragma once

// A Cryptomatte's manifest: the IDs of its names.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "passes/layout.h"

namespace moblur::passes {

// An ID is the bits of a float.
using Manifest = std::map<std::string, std::uint32_t>;

// The ID that the specification gives a name.
std::uint32_t compute_id(std::string_view name);

// Whether the header attribute holds the path of a manifest, relative to its image.
bool is_manifest_file_attribute(std::string_view attribute);

// The JSON of a manifest file, or nothing if it is absent or empty. Throws Error if it is invalid.
std::optional<std::string> read_manifest_file(const std::filesystem::path& path);

// One Cryptomatte in one view.
struct CryptomatteLayers {
  std::string name;
  std::vector<Layer> ranks;          // each has one or two pairs of ID and coverage
  std::optional<Manifest> manifest;  // unset if it is missing or invalid
};

std::vector<CryptomatteLayers> list_cryptomattes(const FileLayout& file);

}  // namespace moblur::passes
