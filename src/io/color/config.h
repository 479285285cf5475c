#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

// The interface between the program and its OpenColorIO plug-in.
namespace moblur::color {

// A row-major conversion between linear RGB spaces.
using Matrix = std::array<std::array<float, 3>, 3>;
inline constexpr Matrix kIdentity{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

// One of a config's color spaces, and the matrix from a file's primaries to it.
struct InputSpace {
  std::string space;
  Matrix matrix = kIdentity;
};

struct DisplayView {
  std::string display;
  std::string view;
};

struct Transform {
  std::string id;  // a cache ID, which also covers the contents of LUT files
  // Works in place on one row of red, green and blue.
  std::function<void(const std::array<float*, 3>& rgb, int count)> apply;
};

// An OpenColorIO config. Thread-safe. Its functions throw std::runtime_error with the cause.
class Config {
 public:
  virtual ~Config() = default;

  // Returns the config in canonical form, independent of its file's formatting.
  virtual std::string serialize() const = 0;

  // List the active displays and views, with the default first. An unknown display has no views.
  virtual std::vector<std::string> list_displays() const = 0;
  virtual std::vector<std::string> list_views(const std::string& display) const = 0;
  // Whether `target` exists, active or not.
  virtual bool has_view(const DisplayView& target) const = 0;

  // These return a color space's canonical name, or an empty string for an unknown or data space.
  // Looks up a name, an alias, a role or an interop ID.
  virtual std::string find_space_by_name(const std::string& name) const = 0;
  // Applies the file rules, except the default rule.
  virtual std::string find_space_by_file_rule(const std::string& path) const = 0;
  // Returns the space of the role scene_linear, or else of the default file rule.
  virtual std::string get_working_space() const = 0;

  virtual Transform make_transform(const InputSpace& entry, const DisplayView& target) const = 0;
};

struct Library {
  // Takes a file, or a built-in config's ocio:// name.
  std::unique_ptr<const Config> (*open)(const std::string& name);
};

// The plug-in's one symbol, a Library.
inline constexpr const char* kLibrarySymbol = "moblur_color_library";

}  // namespace moblur::color
