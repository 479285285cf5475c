// Formats an inspection as text. Similar entries share a line, so that many layers fit on a screen.

#include <fmt/ranges.h>

#include <algorithm>

#include "commands/inspect/inspection.h"
#include "commands/text_wrap.h"
#include "core/decode/encoding.h"
#include "io/text/escape.h"
#include "passes/names.h"

namespace moblur {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t kColumns = 100;
constexpr std::size_t kValueColumn = 11;

// Items grouped by heading, in order of first appearance.
class GroupedLists {
 public:
  void add(const std::string& heading, const std::string& item) {
    const auto [entry, is_new] = indices_.try_emplace(heading, lists_.size());
    if (is_new) lists_.emplace_back(heading, Words());
    lists_[entry->second].second.push_back(item);
  }
  auto begin() const { return lists_.begin(); }
  auto end() const { return lists_.end(); }

 private:
  std::vector<std::pair<std::string, Words>> lists_;
  std::map<std::string, std::size_t> indices_;
};

Words append_commas(Words items) {
  for (std::size_t i = 0; i + 1 < items.size(); ++i) items[i] += ",";
  return items;
}

// Splits `sentence` into words, keeping each flag together with its value.
Words split_for_wrapping(const std::string& sentence) {
  Words pieces;
  bool follows_flag = false;
  for (const std::string& word : passes::split(sentence, ' ')) {
    if (follows_flag) {
      pieces.back() += " " + word;
    } else {
      pieces.push_back(word);
    }
    follows_flag = word.starts_with("--");
  }
  return pieces;
}

std::string format_row(const std::string& label, const std::string& text) {
  return wrap_text("  " + label, split_for_wrapping(text), kValueColumn, kColumns);
}

// Lines after a sentence's first are indented further.
std::string format_section(const char* title, const Words& sentences) {
  if (sentences.empty()) return "";
  std::string text = fmt::format("\n{}\n", title);
  for (const std::string& sentence : sentences)
    text += wrap_text("", split_for_wrapping(sentence), 4, kColumns).substr(2);
  return text;
}

// Like "ViewLayer.Vector (X Y Z W)".
std::string format_layer_channels(const std::string& layer, Words channels) {
  for (std::string& name : channels) name.erase(0, name.rfind('.') + 1);
  return fmt::format("{} ({})", layer, fmt::join(channels, " "));
}

std::string format_data_windows(const Inspection& inspection) {
  const std::vector<Window>& windows = inspection.data_windows;
  Window all;
  for (const Window& window : windows) all = bounding(all, window);
  const bool are_equal = std::ranges::count(windows, all) == std::ssize(windows);
  Words details{(are_equal ? "" : "various windows within ") + passes::format_window(all)};
  GroupedLists codecs;
  for (const std::string& codec : inspection.compressions) codecs.add(codec, "");
  const char* unit = inspection.file.members.size() == windows.size() ? "file" : "part";
  for (const auto& [codec, parts] : codecs) {
    details.push_back(windows.size() == 1 ? codec
                                          : fmt::format("{} in {} {}{}", codec, parts.size(), unit,
                                                        parts.size() == 1 ? "" : "s"));
  }
  return wrap_text("  data", append_commas(details), kValueColumn, kColumns);
}

// Formats one line per action and role, listing its passes. Blurred passes come first.
std::string format_layer_actions(std::vector<passes::LayerAction> layer_actions, std::size_t prefix,
                                 bool has_plan) {
  std::ranges::stable_sort(layer_actions, {}, [](const passes::LayerAction& layer_action) {
    return std::pair(!layer_action.blurred, layer_action.role != "beauty");
  });
  std::map<std::string, int> action_counts;
  for (const passes::LayerAction& layer_action : layer_actions) ++action_counts[layer_action.layer];
  GroupedLists lists;
  std::size_t column = 0;
  for (const passes::LayerAction& layer_action : layer_actions) {
    const char* action = layer_action.blurred ? "blurred" : "kept";
    const std::string label = has_plan ? fmt::format("  {:7}  {}", action, layer_action.role) : "";
    column = std::max(column, label.size() + 2);
    const std::string pass = layer_action.layer.substr(prefix);
    lists.add(label, action_counts[layer_action.layer] > 1
                         ? format_layer_channels(pass, layer_action.channels)
                         : pass);
  }
  std::string text;
  for (const auto& [label, names] : lists)
    text += wrap_text(label, append_commas(names), column, kColumns);
  return text;
}

// Formats one table per view layer and view. Identical tables are merged.
std::string format_layers(const passes::Plan& plan) {
  // A dot in another layer's name, as in Arnold's "diffuse.key", makes no table of its own.
  std::set<std::string> view_layers;
  for (const passes::Group& group : plan.groups)
    view_layers.insert(group.beauty_layer.view_layer());
  using Owner = std::pair<std::string, std::string>;  // a view layer and a view
  std::map<Owner, std::vector<passes::LayerAction>> by_owner;
  for (const passes::LayerAction& layer_action : plan.layer_actions) {
    const std::string view_layer = passes::Layer{layer_action.layer}.view_layer();
    by_owner[{view_layers.contains(view_layer) ? view_layer : "", layer_action.view}].push_back(
        layer_action);
  }
  std::string text;
  GroupedLists tables;
  for (const auto& [owner, layer_actions] : by_owner) {
    const auto& [view_layer, view] = owner;
    const std::size_t prefix = view_layer.empty() ? 0 : view_layer.size() + 1;
    const std::string table = format_layer_actions(layer_actions, prefix, !plan.groups.empty());
    if (owner == Owner()) {
      text += "\nLayers\n" + table;
    } else {
      tables.add(table, view_layer.empty() || view.empty()
                            ? view_layer + view
                            : fmt::format("{} ({})", view_layer, view));
    }
  }
  for (const auto& [table, owners] : tables) {
    Words title = append_commas(owners);
    title.insert(title.begin(), "Layers of");
    text += "\n" + wrap_text("", title, 0, kColumns) + table;
  }
  return text;
}

std::string format_sources(const Inspection& inspection) {
  const auto source = [](const std::optional<passes::Layer>& layer) {
    return layer ? format_layer_channels(layer->name, list_channel_names(layer)) : "none";
  };
  Words sentences;
  for (const passes::Group& group : inspection.plan.groups) {
    sentences.push_back(fmt::format(
        "{}: vectors {}, depth {}", group.label(),
        inspection.input.layers.uses_camera_motion() ? "from the camera" : source(group.vectors),
        source(group.depth)));
  }
  return format_section("Blurred by", sentences);
}

std::string format_encoding(const passes::EncodingDetection& detection) {
  const Calibration& found = detection.calibration;
  if (detection.renderer.empty()) return "";
  std::string text =
      "\nConvention\n" + format_row("preset", fmt::format("{}, by {}", detection.renderer,
                                                          detection.renderer_evidence));
  if (found.vectors.basis != Basis::Absent) {
    text += format_row("vectors", found.vectors.text);
    const std::string flags = format_options(found.convention.vectors);
    if (!found.vectors.text.ends_with(flags)) text += format_row("", flags);
  }
  if (found.depth.basis != Basis::Absent) text += format_row("depth", found.depth.text);
  return text;
}

std::string format_motion(const Inspection& inspection) {
  const FrameMotion* longest = inspection.find_longest_streak_frame();
  if (longest == nullptr) return "";
  const Totals totals = compute_totals(inspection);
  if (totals.max_speed == 0) return "\nMotion\n  all vectors are zero\n";
  std::string text = fmt::format(
      "\nMotion\n  moving          {:.1f}% of the pixels\n  speed           median {:.1f}, 99th "
      "percentile {:.1f}, max {:.1f} px per frame\n  longest streak  {:.1f} px, in frame {}\n",
      100 * totals.moving_fraction, inspection.median_speed, inspection.speed_99th,
      totals.max_speed, longest->longest_streak_px, longest->frame);
  if (totals.repaired_pixels > 0) {
    text += fmt::format(
        "  repaired        {} pixels with a NaN, infinite or out-of-range vector or depth\n",
        totals.repaired_pixels);
  }
  if (totals.clamped_pixels > 0) {
    text += fmt::format("  clamped         {} pixels whose vectors are 0 or 1\n",
                        totals.clamped_pixels);
  }
  return text;
}

}  // namespace

std::string to_text(const Inspection& inspection) {
  const Shot& shot = inspection.input.shot;
  std::string text =
      escape_controls(shot.is_single_file ? inspection.file.path : shot.files.text()) + "\n";
  if (shot.files.is_sequence()) {
    const std::vector<int> gaps = shot.list_gaps();
    text += format_row("frames", format_frame_list(shot.on_disk)) +
            format_row("missing", gaps.empty() ? "none" : format_frame_list(gaps));
  }
  Words problems;
  if (!inspection.problem.empty()) problems.push_back(inspection.problem);
  for (const FrameMotion& frame : inspection.frames) {
    if (!frame.error.empty()) problems.push_back(frame.error);
  }
  return text + format_row("display", passes::format_window(inspection.file.display)) +
         format_data_windows(inspection) + format_layers(inspection.plan) +
         format_sources(inspection) + format_encoding(inspection.detection) +
         format_motion(inspection) + format_section("Notes", inspection.notes) +
         format_section("Cannot be blurred", problems);
}

}  // namespace moblur
