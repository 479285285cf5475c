#pragma once

#include <cctype>
#include <optional>
#include <string>
#include <vector>

#include "io/raster/raster_image.h"

// The interface between the program and its OpenImageIO plug-in. The two are built together.
namespace moblur::raster {

// The value for premultiplied alpha in a Targa's extension area.
inline constexpr char kTargaPremultiplied = 4;

// An image as it is stored, in any orientation.
struct StoredRaster {
  Window window;
  int channels = 0;
  std::vector<float> samples;  // interleaved, in rows from the top
  Description description;
};

// The functions throw std::runtime_error with the cause of a failure.
struct Codec {
  // Leaves the samples empty.
  StoredRaster (*read_header)(const std::string& path);
  StoredRaster (*read)(const std::string& path);
  // Encodes `raster` in the format of the extension of `name`.
  std::string (*encode)(const std::string& name, const StoredRaster& raster);
};

// Returns the transfer function of the lower-case color space name `space`, in the naming of
// OpenImageIO 2 or 3, such as g22_rec709_scene.
inline std::optional<Transfer> parse_transfer(const std::string& space) {
  if (space == "kodaklog") return Transfer{Curve::Cineon};
  if (space == "rec709" || space.contains("itu709")) return Transfer{Curve::Rec709};
  if (space.starts_with("lin") || space == "scene_linear") return Transfer{Curve::Linear};
  if (space.size() > 3 && space[0] == 'g' && std::isdigit(space[1] & 0xff) != 0 &&
      std::isdigit(space[2] & 0xff) != 0) {
    return Transfer{Curve::Gamma, static_cast<float>(std::stoi(space.substr(1, 2))) / 10};
  }
  return std::nullopt;
}

// The plug-in's one symbol, a Codec.
inline constexpr const char* kCodecSymbol = "moblur_raster_codec";

}  // namespace moblur::raster
