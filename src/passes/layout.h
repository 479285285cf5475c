#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "moblur/frame.h"

namespace moblur::passes {

// Formats as "1920x1080 at (0, 0)".
std::string format_window(const Window& window);

struct PartLayout {
  std::string name;
  std::string view;
  std::map<std::string, SampleType> channels;
  bool is_marked_as_data = false;
  // The part's file in FileLayout::members, and its index in that file.
  int member_index = 0;
  int index_in_member = 0;
};

// Whether `attribute` with `value` marks a part as non-color data.
bool is_data_marker(std::string_view attribute, std::string_view value);

// A file's view layer and pass, in a render with one sequence per pass. Either may be empty.
struct PassName {
  std::string view_layer;
  std::string pass;
};

// A summary of a file's headers.
struct FileLayout {
  std::string path;
  Window display;
  std::vector<PartLayout> parts;
  std::vector<std::string> views;  // the first is the default
  // From all parts. Non-string attributes have an empty value.
  std::map<std::string, std::string> attributes;
  std::optional<Camera> camera;
  std::optional<float> far_clip;
  // The files of a merged layout. `parts` is the concatenation of their parts.
  std::vector<FileLayout> members;
  PassName name;

  // Returns the member that contains `part`, or *this if there are no members.
  const FileLayout& get_part_owner(int part) const;
};

// Merges files into one multi-part layout, with the first file's path and display window.
FileLayout merge_layouts(std::vector<FileLayout> members);

// Main files are rewritten. Depth and Motion are optional separate inputs. Part indices run through
// all files of a role.
enum class FileRole : std::uint8_t { Main, Depth, Motion };

struct ChannelId {
  FileRole file = FileRole::Main;
  int part = 0;
  std::string name;

  auto operator<=>(const ChannelId&) const = default;
};

struct LayerChannel {
  ChannelId id;
  std::string leaf;  // the name's last element in lower case, with colors as r, g, b and a
  SampleType type = SampleType::Float;
};

struct Layer {
  std::string name;  // without the view; "rgba" for a file's plain R, G, B and A
  std::string view;
  std::vector<LayerChannel> channels;  // in the order r g b a, x y z w, u v

  // The name is the view layer, if there is one, a dot, and the pass.
  std::string view_layer() const;
  std::string pass() const;
  const LayerChannel* find(std::string_view leaf) const;
};

// Groups a file's channels into layers by their channel names, part names and view attributes.
std::vector<Layer> list_layers(const FileLayout& file, FileRole role);

}  // namespace moblur::passes
