#pragma once

// Chooses the view transform for an output: from an OpenColorIO config, or else sRGB.

#include <memory>
#include <string>

#include "batch/log.h"
#include "moblur/wedge.h"
#include "passes/color_space.h"

namespace moblur::passes {

// Empty entries default to $OCIO and to the config's defaults.
struct ColorOptions {
  std::string config;  // "none" disables OpenColorIO
  std::string display;
  std::string view;
};

// Cheap to copy, and thread-safe.
class Viewer {
 public:
  // Has no config, for outputs that need no view transform.
  Viewer() = default;
  // Loads OpenColorIO if there is a config. Throws Error. The log must outlive the viewer.
  Viewer(const ColorOptions& options, Log& log);

  // Identifies the config, its LUTs, the display and the view in Job::settings.
  const std::string& settings() const { return settings_; }

  // Throws Error if the config has no transform from `space` to the view.
  Viewing make_viewing(const ColorSpace& space, const Window& window) const;

 private:
  color::DisplayView choose_target(const ColorOptions& options) const;
  std::optional<color::InputSpace> find_space_by_header(const ColorSpace& space) const;
  color::InputSpace choose_input_space(const ColorSpace& space) const;
  // Calls use(), and adds the config's name and a remedy to the message of an OpenColorIO failure.
  template <class Use>
  auto with_error_context(Use use) const;

  Log* log_ = nullptr;
  std::string label_;  // of the config, in messages
  std::shared_ptr<const color::Config> config_;
  color::DisplayView target_;
  std::string settings_;
};

// Returns the viewer for writing the beauty of `input` to `output`. It has no config for an EXR
// output, or for a raster output in the input's format, which keeps its encoding.
Viewer make_viewer(const Input& input, const std::filesystem::path& output,
                   const ColorOptions& options, Log& log);

}  // namespace moblur::passes
