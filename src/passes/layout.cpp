#include "passes/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "passes/names.h"

namespace moblur::passes {
namespace {

std::string normalize_leaf(std::string_view name) {
  // V-Ray for Blender has written [red].
  if (name.size() > 2 && name.starts_with('[') && name.ends_with(']'))
    name = name.substr(1, name.size() - 2);
  const std::string leaf = to_lower_case(name);
  return contains_token("red green blue alpha", leaf) ? leaf.substr(0, 1) : leaf;
}

bool is_color(const std::string& leaf) { return contains_token("r g b a", leaf); }

// Returns the part's name without its view: "depth_left" and "depth.main" give "depth".
std::string get_part_layer_name(const PartLayout& part) {
  std::string name = part.name;
  const std::size_t size = part.view.size();
  if (size == 0 || name.size() <= size) return name == part.view ? "" : name;
  const auto is_separator = [](char c) { return c == '.' || c == '_'; };
  if (name.ends_with(part.view) && is_separator(name[name.size() - size - 1])) {
    name.erase(name.size() - size - 1);
  } else if (name.starts_with(part.view) && is_separator(name[size])) {
    name.erase(0, size + 1);
  }
  return name;
}

// Whether a single set of unprefixed R, G and B is split across parts, whose names are then
// ignored.
bool are_colors_split_across_parts(const FileLayout& file) {
  int color_part_count = 0;
  std::map<std::string, int> leaf_counts;
  for (const PartLayout& part : file.parts) {
    const auto count = std::ranges::count_if(part.channels, [&](const auto& channel) {
      const std::string leaf = normalize_leaf(channel.first);
      return contains_token("r g b", leaf) && ++leaf_counts[leaf] > 0;
    });
    color_part_count += count > 0 ? 1 : 0;
  }
  return color_part_count > 1 && leaf_counts["r"] == 1 && leaf_counts["g"] == 1 &&
         leaf_counts["b"] == 1;
}

// Returns the layer name for a channel that has no layer prefix.
std::string infer_layer_name(const FileLayout& file, const PartLayout& part,
                             const std::string& name, bool are_colors_split) {
  const std::string leaf = normalize_leaf(name);
  std::string layer = file.parts.size() > 1 && !are_colors_split ? get_part_layer_name(part) : "";
  const auto has_leaf = [&](std::string_view other) {
    return std::ranges::any_of(
        part.channels, [&](const auto& entry) { return normalize_leaf(entry.first) == other; });
  };
  // An unprefixed Z in an RGB part is the beauty's depth, whatever the part's name.
  const bool is_beauty_depth =
      leaf == "z" && has_leaf("r") && contains_token("rgb rgba", to_lower_case(layer));
  if (!layer.empty() && !is_beauty_depth) return layer;
  if (contains_token("x y z w", leaf) && has_leaf("x") && has_leaf("y")) return "xyz";
  if (contains_token("u v", leaf) && has_leaf("u") && has_leaf("v")) return "uv";
  return is_color(leaf) || contains_token("y ry by", leaf) ? "rgba" : name;
}

std::size_t get_channel_order(const LayerChannel& channel) {
  return channel.leaf.size() == 1 ? std::string_view("rgbaxyzwuv").find(channel.leaf[0])
                                  : std::string_view::npos;
}

// Returns the layer without a meaningful name, which takes its pass name from the file, or null.
const Layer* find_unnamed_layer(const FileLayout& file, const std::vector<Layer>& layers) {
  const auto is_plain = [](const Layer& layer) { return !layer.channels[0].id.name.contains('.'); };
  if (file.parts.size() > 1) return nullptr;
  for (const char* name : {"xyz", "uv", "rgba"}) {
    const auto found = std::ranges::find(layers, name, &Layer::name);
    if (found != layers.end() && (found->channels.size() > 1 || found->find("a") == nullptr))
      return &*found;
  }
  const auto found = std::ranges::find_if(layers, [&](const Layer& layer) {
    return is_plain(layer) && (layers.size() == 1 || layer.name != "rgba");
  });
  return found == layers.end() ? nullptr : &*found;
}

std::vector<Layer> list_file_layers(const FileLayout& file, FileRole role) {
  const bool are_colors_split = are_colors_split_across_parts(file);
  std::vector<Layer> layers;
  std::map<std::pair<std::string, std::string>, std::size_t> indices;  // by name and view
  for (int index = 0; index < static_cast<int>(file.parts.size()); ++index) {
    const PartLayout& part = file.parts[index];
    for (const auto& [name, type] : part.channels) {
      std::vector<std::string> elements = split(name, '.');
      const std::string leaf = elements.empty() ? name : elements.back();
      if (!elements.empty()) elements.pop_back();
      std::string view = part.view.empty() && !file.views.empty() ? file.views[0] : part.view;
      if (const auto at = std::ranges::find_first_of(elements, file.views); at != elements.end()) {
        view = *at;
        elements.erase(at);
      }
      const std::string layer_name = elements.empty()
                                         ? infer_layer_name(file, part, leaf, are_colors_split)
                                         : fmt::to_string(fmt::join(elements, "."));
      const auto [entry, is_new] = indices.try_emplace({layer_name, view}, layers.size());
      if (is_new) layers.push_back({layer_name, view, {}});
      layers[entry->second].channels.push_back({{role, index, name}, normalize_leaf(leaf), type});
    }
  }
  for (Layer& layer : layers) std::ranges::stable_sort(layer.channels, {}, get_channel_order);
  return layers;
}

std::vector<Layer> list_member_layers(const FileLayout& merged, FileRole role) {
  std::vector<Layer> all;
  std::set<std::pair<std::string, std::string>> names;  // with their views
  int first_part = 0;
  for (const FileLayout& file : merged.members) {
    const std::vector<Layer> layers = list_file_layers(file, role);
    const auto& [view_layer, pass] = file.name;
    const Layer* unnamed = pass.empty() ? nullptr : find_unnamed_layer(file, layers);
    const std::string prefix = view_layer.empty() ? "" : view_layer + ".";
    for (const Layer& layer : layers) {
      Layer named = layer;
      const bool is_extra_alpha = unnamed != nullptr && layer.name == "rgba";
      named.name = prefix + (&layer == unnamed ? pass : is_extra_alpha ? pass + "_A" : layer.name);
      if (names.contains({named.name, named.view}))
        named.name = fmt::format("{}{}_{}", prefix, pass, layer.pass());
      while (!names.emplace(named.name, named.view).second) named.name += "_";
      for (LayerChannel& channel : named.channels) channel.id.part += first_part;
      all.push_back(std::move(named));
    }
    first_part += static_cast<int>(file.parts.size());
  }
  return all;
}

}  // namespace

std::string format_window(const Window& window) {
  return fmt::format("{}x{} at ({}, {})", window.width(), window.height(), window.x0, window.y0);
}

bool is_data_marker(std::string_view attribute, std::string_view value) {
  return contains_token("colorInteropID oiio:ColorSpace", attribute) && matches("data", value);
}

const FileLayout& FileLayout::get_part_owner(int part) const {
  return members.empty() ? *this : members[parts[part].member_index];
}

FileLayout merge_layouts(std::vector<FileLayout> members) {
  FileLayout merged{.path = members.at(0).path, .display = members[0].display};
  for (const FileLayout& member : members) {
    for (const PartLayout& part : member.parts)
      merged.parts.emplace_back(part).member_index = static_cast<int>(&member - members.data());
    merged.attributes.insert(member.attributes.begin(), member.attributes.end());
    if (merged.views.empty()) merged.views = member.views;
    if (!merged.camera) merged.camera = member.camera;
    if (!merged.far_clip) merged.far_clip = member.far_clip;
  }
  merged.members = std::move(members);
  return merged;
}

std::string Layer::view_layer() const {
  const std::size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(0, dot);
}

std::string Layer::pass() const { return name.substr(name.rfind('.') + 1); }

const LayerChannel* Layer::find(std::string_view leaf) const {
  const auto found = std::ranges::find(channels, leaf, &LayerChannel::leaf);
  return found == channels.end() ? nullptr : &*found;
}

std::vector<Layer> list_layers(const FileLayout& file, FileRole role) {
  return file.members.empty() ? list_file_layers(file, role) : list_member_layers(file, role);
}

}  // namespace moblur::passes
