#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "commands/options/options.h"
#include "passes/output.h"

namespace moblur {

// The input and output options of trail and average.
struct PlateOptions {
  // With camera motion and no depth, the planner searches for neither vectors nor depth.
  passes::InputOptions input{.layers = {.depth = "none", .motion = "camera"}};
  std::filesystem::path output;
  passes::ExrOptions exr;
  passes::ColorOptions color;
};

// Declares all options except the input and output, in their own groups.
void declare_plates(Options& options, PlateOptions& plates);

// One file in linear radiance: the color and coverage channels of an EXR, or a whole raster image.
class Plate {
 public:
  virtual ~Plate() = default;

  // Encodes the plate with `mixed` instead of `radiance`, keeping all else that the format
  // supports.
  virtual EncodeStep rewrite_with(std::span<const Plane> mixed, const passes::OutputFile& file,
                                  Log& log) const = 0;

  std::filesystem::path path;
  Window display;
  std::vector<Plane> radiance;
  std::vector<std::string> channel_names;
};

// If `rewrite` is true, also decodes the channels that rewrite_with will need.
std::unique_ptr<Plate> load_plate(const passes::Input& input, int frame,
                                  const PlateOptions& options, bool rewrite);

}  // namespace moblur
