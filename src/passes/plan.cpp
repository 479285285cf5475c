#include "passes/plan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "io/text/escape.h"
#include "io/text/name_list.h"
#include "moblur/error.h"
#include "passes/divided_passes.h"
#include "passes/find_passes.h"
#include "passes/layer_classification.h"
#include "passes/names.h"

namespace moblur::passes {
namespace {

bool contains_channel(const std::optional<Layer>& layer, const LayerChannel& channel) {
  return layer && std::ranges::contains(layer->channels, channel.id, &LayerChannel::id);
}

bool matches_any(const std::vector<std::string>& patterns, const Layer& layer,
                 const LayerChannel& channel) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return matches_layer(pattern, layer) || matches_channel(pattern, layer, channel);
  });
}

class Planner {
 public:
  Planner(const RenderLayout& layout, const LayerChoices& choices)
      : file_(layout.main), choices_(choices), layers_(list_layers(file_, FileRole::Main)) {
    for (const Layer& layer : layers_) {
      if (contains_token("combined image beauty rgba", normalize_name(layer.pass())))
        view_layers_with_beauty_.insert(layer.view_layer());
    }
    plan_.groups = find_passes(layout, layers_, choices);
    if (std::ranges::any_of(plan_.groups,
                            [](const Group& element) { return element.vectors.has_value(); })) {
      std::erase_if(plan_.groups, [](const Group& element) { return !element.vectors; });
    }
    const Layer& beauty = plan_.groups[0].beauty_layer;
    if (choices.beauty.empty() && get_statistics(beauty).has_ids) {
      throw Error(
          fmt::format("{}: it contains IDs, which must not be averaged. If it is a color image, "
                      "give --beauty {}.",
                      file_.path, quote_for_shell(beauty.name)));
    }
    if (const Window display = get_display_window(beauty); display == file_.display) {
      std::erase_if(plan_.groups, [&](const Group& element) {
        return get_display_window(element.beauty_layer) != display;
      });
    }
  }

  Plan finish() && {
    for (const Layer& layer : layers_) classify_layer(layer);
    for (const auto* patterns : {&choices_.include, &choices_.exclude}) {
      for (const std::string& pattern : *patterns) warn_if_unused(pattern);
    }
    if (choices_.scope == Scope::FirstBeauty) plan_.groups.resize(1);
    for (Group& group : plan_.groups) {
      if (choices_.scope == Scope::Everything) {
        if (choices_.multiply_divided) find_divided(group);
        continue;
      }
      group.layers.clear();
      group.cryptomattes.clear();
      // Scope::Motion keeps only alpha, which is needed to unpremultiply vectors.
      std::erase_if(group.beauty, [&](const BlurredChannel& element) {
        return choices_.scope == Scope::Motion && element.component != Component::Coverage;
      });
    }
    return std::move(plan_);
  }

 private:
  LayerStatistics get_statistics(const Layer& layer) const {
    const auto found = choices_.statistics.find(layer.name);
    return found == choices_.statistics.end() ? LayerStatistics() : found->second;
  }

  Window get_display_window(const Layer& layer) const {
    return layer.channels.empty() ? file_.display
                                  : file_.get_part_owner(layer.channels[0].id.part).display;
  }

  void find_divided(Group& group) const {
    std::map<ChannelId, std::size_t> indices;
    for (const BlurredChannel& channel : group.layers) indices.emplace(channel.id, indices.size());
    const auto find_index = [&](const Layer* layer,
                                const char* leaf) -> std::optional<std::size_t> {
      const LayerChannel* channel = layer == nullptr ? nullptr : layer->find(leaf);
      if (channel == nullptr || !indices.contains(channel->id)) return std::nullopt;
      return indices[channel->id];
    };
    const MultiplierIndex multipliers(group.candidate_layers, file_);
    for (const Layer& layer : group.candidate_layers) {
      const Layer* multiplier = multipliers.find_multiplier(layer, get_statistics(layer));
      for (const char* leaf : {"r", "g", "b"}) {
        const auto layer_index = find_index(&layer, leaf);
        const auto multiplier_index = find_index(multiplier, leaf);
        if (layer_index && (multiplier_index || is_shadow_catcher(layer)))
          group.divided.push_back({*layer_index, multiplier_index});
      }
    }
  }

  // Returns the group of the layer's view layer. A layer outside any view layer, such as a
  // compositor's result, joins its view's group if there is exactly one.
  Group* find_group(const Layer& layer) {
    std::vector<Group*> view_groups;
    for (Group& group : plan_.groups) {
      if (group.view != layer.view) continue;
      if (group.beauty_layer.view_layer() == layer.view_layer()) return &group;
      view_groups.push_back(&group);
    }
    const bool is_separate_render = !layer.view_layer().empty() &&
                                    layer.view_layer() != "Composite" &&
                                    view_layers_with_beauty_.contains(layer.view_layer());
    return view_groups.size() == 1 && !is_separate_render ? view_groups[0] : nullptr;
  }

  void record_action(const Layer& layer, const LayerChannel& channel, bool blurred,
                     const char* role) {
    // Layers are classified in order, so this layer's entries are at the end.
    auto layer_action = plan_.layer_actions.end();
    for (auto existing = layer_action; existing != plan_.layer_actions.begin() &&
                                       existing[-1].layer == layer.name &&
                                       existing[-1].view == layer.view;) {
      if ((--existing)->role == role) layer_action = existing;
    }
    if (layer_action == plan_.layer_actions.end()) {
      layer_action =
          plan_.layer_actions.insert(layer_action, {layer.name, layer.view, {}, blurred, role});
    }
    layer_action->channels.push_back(channel.id.name);
  }

  void classify_cryptomatte(const Layer& layer, const std::string& name, Group* group) {
    const auto& channels = layer.channels;
    const bool blurred = choices_.blur_cryptomatte && group != nullptr &&
                         channels.size() % 2 == 0 &&
                         std::ranges::all_of(channels, [&](const LayerChannel& channel) {
                           return channel.type == SampleType::Float &&
                                  !matches_any(choices_.exclude, layer, channel);
                         });
    for (const LayerChannel& channel : channels)
      record_action(layer, channel, blurred, "cryptomatte");
    if (!blurred) return;
    auto& sets = group->cryptomattes;
    const auto [entry, is_new] = cryptomatte_index_.try_emplace({layer.view, name}, sets.size());
    if (is_new) sets.emplace_back();
    for (std::size_t i = 0; i < channels.size(); i += 2) {
      sets[entry->second].emplace_back(channels[i].id, channels[i + 1].id);
    }
  }

  const char* find_data_role(const LayerChannel& channel) const {
    for (const Group& group : plan_.groups) {
      if (contains_channel(group.depth, channel)) return "depth";
      if (contains_channel(group.vectors, channel)) return "vectors";
    }
    return nullptr;
  }

  void classify_layer(const Layer& layer) {
    const bool has_display_size = get_display_window(layer) == file_.display;
    Group* group = has_display_size ? find_group(layer) : nullptr;
    if (const auto name = find_cryptomatte_name(layer, file_)) {
      classify_cryptomatte(layer, *name, group);
      return;
    }
    const bool is_beauty = group != nullptr && group->beauty_layer.name == layer.name;
    const LayerStatistics statistics = get_statistics(layer);
    const bool data =
        !is_beauty && (is_data(layer, file_, statistics) ||
                       (!statistics.is_beauty_summand && is_marked_as_data(layer, file_)));
    const LayerChannel& first = layer.channels[0];
    if (group != nullptr && !is_beauty && find_data_role(first) == nullptr &&
        guess_component(layer, first))
      group->candidate_layers.push_back(layer);
    bool is_left_sharp = false;
    for (const LayerChannel& channel : layer.channels) {
      const char* source = find_data_role(channel);
      std::optional<Component> component = guess_component(layer, channel);
      const bool chosen = is_beauty && !choices_.beauty.empty() && source == nullptr &&
                          layer.find("r") == nullptr &&
                          contains_channel(group->beauty_layer, channel);
      if ((chosen || matches_any(choices_.include, layer, channel)) &&
          channel.type != SampleType::Uint) {
        component = component.value_or(Component::Gray);
      } else if (data || source != nullptr) {
        component.reset();
      }
      if (!component) {
        record_action(layer, channel, false, source != nullptr ? source : "data");
        continue;
      }
      const bool excluded = matches_any(choices_.exclude, layer, channel);
      const bool in_beauty =
          is_beauty && group->beauty.size() < 4 && contains_channel(group->beauty_layer, channel);
      if (in_beauty) group->beauty.push_back({channel.id, *component, !excluded});
      if (excluded || group == nullptr) {
        record_action(layer, channel, false,
                      excluded           ? "excluded"
                      : has_display_size ? "without vectors"
                                         : "other size");
        is_left_sharp = is_left_sharp || !excluded;
        continue;
      }
      if (!in_beauty) group->layers.push_back({channel.id, *component});
      record_action(layer, channel, true,
                    in_beauty                           ? "beauty"
                    : *component == Component::Coverage ? "coverage"
                                                        : "light");
    }
    if (!is_left_sharp) return;
    if (!has_display_size) {
      plan_.warnings.emplace_back(
          WarningCode::PassExcluded,
          fmt::format(
              "'{}' has another size than the beauty and stays sharp. Render both at one size.",
              layer.name));
    } else if (choices_.beauty.empty() && plan_.groups[0].vectors) {
      // --motion alone would give those vectors to every view layer.
      std::set<std::string> vectors;
      for (const Group& other : plan_.groups) vectors.insert(quote_for_shell(other.vectors->name));
      plan_.warnings.emplace_back(
          WarningCode::NoVectors,
          fmt::format(
              "'{0}'{1} has no vectors of its own and stays sharp. Comp it again from the blurred "
              "layers, or blur it in a separate run with --beauty {2} and --motion {3}.",
              layer.name, layer.view.empty() ? "" : " of the view " + layer.view,
              quote_for_shell(layer.name), fmt::join(vectors, " or ")));
    }
  }

  void warn_if_unused(const std::string& pattern) {
    const bool used = std::ranges::any_of(layers_, [&](const Layer& layer) {
      return std::ranges::any_of(layer.channels, [&](const auto& element) {
        return matches_any({pattern}, layer, element);
      });
    });
    if (!used) {
      plan_.warnings.emplace_back(
          WarningCode::PatternUnused,
          fmt::format("the pattern '{}' matches no layer or channel.", pattern));
    }
  }

  const FileLayout& file_;
  const LayerChoices& choices_;
  std::vector<Layer> layers_;
  std::set<std::string> view_layers_with_beauty_;
  Plan plan_;
  // The index in Group::cryptomattes, by view and name.
  std::map<std::pair<std::string, std::string>, std::size_t> cryptomatte_index_;
};

}  // namespace

std::string Group::label() const {
  return view.empty() ? beauty_layer.name : fmt::format("{} ({})", beauty_layer.name, view);
}

Plan make_plan(const RenderLayout& layout, const LayerChoices& choices) {
  return Planner(layout, choices).finish();
}

std::string describe_plan(const Plan& plan) {
  std::string text;
  for (const Group& group : plan.groups) {
    for (const BlurredChannel& channel : group.layers)
      text += fmt::format(" {}:{}", channel.id.part, channel.id.name);
    text += fmt::format(" {} divided;", group.divided.size());
  }
  return text;
}

std::string summarize_plan(const Plan& plan, const char* verb, bool keeps_other_layers) {
  const auto names = [&](bool blurred) {
    std::vector<std::string> list;
    // List the beauty first.
    if (blurred) list.push_back(plan.groups[0].beauty_layer.name);
    std::set<std::string> seen(std::from_range, list);
    for (const LayerAction& layer_action : plan.layer_actions) {
      if (layer_action.blurred == blurred && seen.insert(layer_action.layer).second)
        list.push_back(layer_action.layer);
    }
    return format_name_list(list, 6);
  };
  const std::string rest = names(false);
  return fmt::format(
      "{} {}.{}", verb, names(true),
      rest.empty() ? "" : fmt::format(" {} {}.", keeps_other_layers ? "Kept" : "Left out", rest));
}

}  // namespace moblur::passes
