#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "io/color/primaries.h"
#include "passes/frame_files.h"

namespace moblur::passes {

// The color space that a file declares. Any field may be empty.
struct ColorSpace {
  std::string name;
  std::optional<Imf::Chromaticities> primaries;
  std::filesystem::path path;  // for a config's file rules
  // Whether a view transform is already applied, as in an sRGB image.
  bool is_display_referred = false;
};

// An interop ID without its leftmost namespace, which is looked up if the whole ID is unknown.
std::string remove_namespace(const std::string& name);

// Of a raster image, after linearization.
ColorSpace get_color_space(const raster::Description& description);
// Of the first group's beauty.
ColorSpace get_color_space(const FrameFiles& render);

}  // namespace moblur::passes
