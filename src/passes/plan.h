#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "batch/log.h"
#include "passes/layer_classification.h"
#include "passes/layout.h"

namespace moblur::passes {

// How much of a render a command works on.
enum class Scope : std::uint8_t {
  Everything,
  Beauties,
  FirstBeauty,
  Motion,  // accepts a file with only vectors and depth, whose groups have an empty beauty
};

// The user's layer assignments. Empty entries are detected from the layer names.
struct LayerChoices {
  std::string beauty;
  std::string depth;   // a layer, a channel, or "none"
  std::string motion;  // comma-separated layers or channels, or "camera"
  // Wildcards for layers or channels to blur or to leave sharp, overriding their classification.
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  bool blur_cryptomatte = false;
  bool multiply_divided = true;
  Scope scope = Scope::Everything;
  // By layer name, for the whole shot: see passes/layer_statistics.h.
  std::map<std::string, LayerStatistics> statistics;

  bool uses_camera_motion() const { return motion == "camera"; }
};

struct RenderLayout {
  FileLayout main;
  std::optional<FileLayout> depth;
  std::optional<FileLayout> motion;

  const FileLayout& depth_file() const { return depth ? *depth : main; }
  const FileLayout& motion_file() const { return motion ? *motion : main; }
  std::optional<Camera> camera() const { return main.camera ? main.camera : depth_file().camera; }
};

struct BlurredChannel {
  ChannelId id;
  Component component = Component::Gray;
  // False for a channel of the beauty that is read but stays sharp.
  bool written = true;
};

// Pairs of ID and coverage channels, by decreasing coverage.
using CryptomatteRanks = std::vector<std::pair<ChannelId, ChannelId>>;

// The layers that one motion field blurs: one view of one view layer.
struct Group {
  std::string view;
  Layer beauty_layer;
  std::optional<Layer> depth;    // with one channel
  std::optional<Layer> vectors;  // with two to four; none when the camera gives the motion
  std::vector<BlurredChannel> beauty;
  std::vector<BlurredChannel> layers;
  std::vector<CryptomatteRanks> cryptomattes;
  std::vector<DividedPass> divided;
  // The other layers that could be radiance or coverage, blurred or not.
  std::vector<Layer> candidate_layers;

  // Identifies the group in messages.
  std::string label() const;
};

// The action for some channels of one layer of the main file.
struct LayerAction {
  std::string layer;
  std::string view;
  std::vector<std::string> channels;
  bool blurred = false;
  std::string role;  // beauty, light, coverage, depth, vectors, cryptomatte, data, excluded, ...
};

struct Plan {
  std::vector<Group> groups;
  std::vector<LayerAction> layer_actions;
  std::vector<std::pair<WarningCode, std::string>> warnings;
};

// Throws Error if there is no beauty, or a choice is ambiguous or matches nothing. A group may lack
// vectors only if all do.
Plan make_plan(const RenderLayout& layout, const LayerChoices& choices);

// Describes the blurred channels and the divided passes, for the fingerprint.
std::string describe_plan(const Plan& plan);

// Returns a one-line summary of the blurred layers and the others.
std::string summarize_plan(const Plan& plan, const char* verb, bool keeps_other_layers);

}  // namespace moblur::passes
