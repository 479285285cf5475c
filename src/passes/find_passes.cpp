#include "passes/find_passes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

#include "moblur/error.h"
#include "passes/layer_classification.h"
#include "passes/names.h"
#include "passes/renderers.h"

namespace moblur::passes {
namespace {

using Layers = std::vector<Layer>;
using LayerPredicate = std::function<bool(const Layer&)>;

Layers filter_layers(const Layers& layers, const LayerPredicate& predicate) {
  Layers matching;
  std::ranges::copy_if(layers, std::back_inserter(matching), predicate);
  return matching;
}

// Returns the layers that satisfy the first of `predicates` that matches any layer.
Layers filter_by_first_match(const Layers& layers, const std::vector<LayerPredicate>& predicates) {
  for (const LayerPredicate& predicate : predicates) {
    if (Layers matching = filter_layers(layers, predicate); !matching.empty()) return matching;
  }
  return {};
}

LayerPredicate has_preset_name(std::string_view Renderer::* names) {
  return [=](const Layer& layer) {
    return std::ranges::any_of(get_renderers(), [&](const Renderer& renderer) {
      return contains_token(renderer.*names, normalize_name(layer.pass()));
    });
  };
}

std::string format_layer_names(const Layers& layers) {
  std::set<std::string> names;
  for (const Layer& layer : layers) names.insert("'" + layer.name + "'");
  return fmt::to_string(fmt::join(names, ", "));
}

// The candidate layers of one file for one group, and the option that selects among them.
struct LayerSearch {
  const FileLayout& file;
  Layers layers;
  std::string_view role;
  std::string_view flag;
  std::optional<std::string> view_layer;  // unset to search them all

  std::optional<Layer> require_unique(const Layers& candidates) const {
    if (candidates.size() > 1) {
      throw Error(fmt::format("{}: several layers could be the {}: {}. Choose one with {}.",
                              file.path, role, format_layer_names(candidates), flag));
    }
    return candidates.empty() ? std::nullopt : std::optional(candidates[0]);
  }

  // Returns the `candidates` in the group's view layer, or all of them if there are none.
  Layers prefer_view_layer(const Layers& candidates) const {
    const Layers in_view_layer = filter_layers(
        candidates, [&](const Layer& layer) { return layer.view_layer() == view_layer; });
    return in_view_layer.empty() ? candidates : in_view_layer;
  }

  // Returns the layers that match `name`, or else each matching channel as a separate layer.
  Layers find_all_named(const std::string& name) const {
    Layers found = filter_by_first_match(
        layers, {[&](const Layer& layer) { return layer.name == name; },
                 [&](const Layer& layer) { return matches_layer(name, layer); }});
    if (!found.empty()) return found;
    for (const Layer& layer : layers) {
      for (const LayerChannel& channel : layer.channels) {
        if (matches_channel(name, layer, channel)) {
          found.push_back({layer.name, layer.view, {channel}});
        }
      }
    }
    if (found.empty()) {
      throw Error(fmt::format("{}: it has no layer or channel '{}'. Give {} one of: {}.", file.path,
                              name, flag, format_layer_names(layers)));
    }
    return found;
  }

  Layer find_named(const std::string& name) const {
    return require_unique(prefer_view_layer(find_all_named(name))).value_or(Layer());
  }

  // Lists the layers for automatic detection. In the main file, other view layers are excluded.
  Layers list_eligible() const {
    return filter_layers(layers, [&](const Layer& layer) {
      return layer.channels[0].type != SampleType::Uint &&
             (layer.channels[0].id.file != FileRole::Main || layer.view_layer().empty() ||
              !view_layer || layer.view_layer() == view_layer);
    });
  }

  // In a separate depth or motion file, the layer may have any name.
  LayerPredicate is_in_separate_file() const {
    return [](const Layer& layer) { return layer.channels[0].id.file != FileRole::Main; };
  }
};

// A file with no views applies to every view.
Layers filter_by_view(const Layers& layers, const std::string& view) {
  Layers in_view = filter_layers(layers, [&](const Layer& layer) { return layer.view == view; });
  if (!in_view.empty() || layers.empty()) return in_view;
  return filter_layers(layers, [&](const Layer& layer) { return layer.view == layers[0].view; });
}

Layers find_beauties(const LayerSearch& search, const std::string& choice) {
  const Layers color_layers = filter_layers(search.layers, [&](const Layer& layer) {
    return std::ranges::any_of(layer.channels,
                               [&](const auto& candidate) {
                                 return guess_component(layer, candidate).has_value();
                               }) &&
           !is_data(layer, search.file);
  });
  const Layers found =
      !choice.empty()
          ? search.find_all_named(choice)
          : filter_by_first_match(
                color_layers,
                {[](const Layer& layer) {
                   return has_preset_name(&Renderer::beauties)(layer) &&
                          (layer.channels.size() > 1 || layer.find("a") == nullptr);
                 },
                 [](const Layer& layer) { return has_word(layer.pass(), "combined beauty"); },
                 [](const Layer& layer) { return layer.find("r") != nullptr; },
                 [](const Layer&) { return true; }});
  Layers beauties;
  for (const Layer& layer : found) {
    const Layers competitors = filter_layers(
        found, [&](const Layer& other) { return other.view_layer() == layer.view_layer(); });
    if (competitors[0].name != layer.name) continue;
    // The unprefixed R, G and B channels take precedence over a layer named "color".
    const Layers default_layers = filter_layers(competitors, [](const Layer& candidate) {
      return contains_token("rgba rgb", to_lower_case(candidate.name));
    });
    beauties.push_back(search.require_unique(default_layers.empty() ? competitors : default_layers)
                           .value_or(layer));
  }
  return beauties;
}

// Returns a beauty with no channels for each view layer.
Layers make_placeholder_beauties(const Layers& layers) {
  std::set<std::string> names;
  for (const Layer& layer : layers) names.insert(layer.view_layer() + ".");
  Layers beauties;
  for (const std::string& name : names) beauties.push_back({name, layers[0].view, {}});
  return beauties;
}

std::optional<Layer> find_depth(const LayerSearch& search, const std::string& choice) {
  if (choice == "none") return std::nullopt;
  std::optional<Layer> layer =
      !choice.empty()
          ? search.find_named(choice)
          : search.require_unique(search.prefer_view_layer(filter_by_first_match(
                search.list_eligible(),
                {[](const Layer& candidate) {
                   // RenderMan's integrator has an output __depth beside the renderer's z.
                   return has_preset_name(&Renderer::depths)(candidate) &&
                          !candidate.pass().starts_with("__");
                 },
                 [](const Layer& candidate) {
                   return normalize_name(candidate.pass()) == "zfiltered";
                 },
                 [](const Layer& candidate) {
                   return has_word(candidate.pass(), "depth zdepth") &&
                          !has_word(candidate.pass(), "denoising");
                 },
                 [](const Layer& candidate) {
                   const LayerChannel* z = candidate.find("z");
                   const bool is_single_channel = z != nullptr && z->id.name.size() == 1 &&
                                                  candidate.channels.size() == 1 &&
                                                  !has_word(candidate.pass(), "mist");
                   return is_single_channel ||
                          (z != nullptr && has_preset_name(&Renderer::beauties)(candidate));
                 },
                 search.is_in_separate_file()})));
  if (!layer) return std::nullopt;
  const LayerChannel* z = layer->find("x") == nullptr ? layer->find("z") : nullptr;
  layer->channels = {LayerChannel(z != nullptr ? *z : layer->channels[0])};
  return layer;
}

// Joins the first two channels of each of two layers, or several single channels.
Layer join_vector_layers(const Layers& components) {
  Layer joined_layer = components[0];
  if (components.size() > 1) joined_layer.channels.clear();
  for (std::size_t i = 0; i < components.size() && components.size() > 1; ++i) {
    const auto& channels = components[i].channels;
    std::copy_n(channels.begin(), std::min<std::size_t>(channels.size(), 2),
                std::back_inserter(joined_layer.channels));
  }
  if (joined_layer.channels.size() != 4)
    joined_layer.channels.resize(std::min<std::size_t>(joined_layer.channels.size(), 2));
  return joined_layer;
}

// Sorts a vector layer's channels by their last letters or digits, as in mvX and mvY. Throws Error
// if their names do not identify the axes.
void order_axes(const FileLayout& file, Layer& layer) {
  const auto get_axis = [](const LayerChannel& channel) {
    return std::string_view("rgbaxyzwuv0123456789")
        .find(channel.leaf.empty() ? ' ' : channel.leaf.back());
  };
  std::vector<LayerChannel>& channels = layer.channels;
  // list_layers has put the standard suffixes first, in order.
  if (channels.size() < 2 || (channels[0].leaf.size() == 1 && channels[1].leaf.size() == 1)) return;
  const std::string_view prefix(channels[0].leaf.data(),
                                std::max<std::size_t>(channels[0].leaf.size(), 1) - 1);
  std::vector<std::string> names;
  for (const LayerChannel& channel : channels) names.push_back(channel.id.name);
  for (const LayerChannel& channel : channels) {
    if (channel.leaf.size() == prefix.size() + 1 && channel.leaf.starts_with(prefix) &&
        get_axis(channel) != std::string_view::npos)
      continue;
    throw Error(
        fmt::format("{}: the names of the vector channels ({}) do not identify x and y. Give "
                    "--motion the x and y channels, separated by a comma.",
                    file.path, fmt::join(names, ", ")));
  }
  std::ranges::stable_sort(channels, {}, get_axis);
}

std::optional<Layer> find_vectors(const LayerSearch& search, const std::string& choice) {
  Layers components;
  for (const std::string& name : split(choice, ',')) components.push_back(search.find_named(name));
  if (components.empty()) {
    const auto has_name = [](std::string_view name) -> LayerPredicate {
      return [=](const Layer& layer) { return normalize_name(layer.pass()) == name; };
    };
    components = search.prefer_view_layer(filter_by_first_match(
        filter_layers(search.list_eligible(),
                      [](const Layer& layer) {
                        // A denoiser's guides are not the view layer's motion.
                        return layer.channels.size() > 1 && !has_word(layer.pass(), "denoising");
                      }),
        // A velocity with three channels, and dPdtime, may be velocities in 3D.
        {[&](const Layer& layer) {
           return has_preset_name(&Renderer::vectors)(layer) && !has_name("dpdtime")(layer) &&
                  !(has_name("velocity")(layer) && layer.channels.size() == 3);
         },
         has_name("velocity"),
         [](const Layer& layer) {
           return has_word(layer.pass(),
                           "motion velocity vector vectors mv mvec motionvector "
                           "motionvectors forward backward");
         },
         has_name("dpdtime"),
         // A user-named vector pass is still the only layer with exactly an x and a y channel.
         [&](const Layer& layer) {
           return layer.channels.size() == 2 && layer.find("x") != nullptr &&
                  !is_data(layer, search.file);
         },
         search.is_in_separate_file()}));
    const Layers forward = filter_layers(components, [](const Layer& candidate) {
      return has_word(candidate.pass(), "forward fore");
    });
    const Layers backward = filter_layers(components, [](const Layer& candidate) {
      return has_word(candidate.pass(), "backward back");
    });
    // Nuke's motion layer duplicates these two.
    const std::size_t candidate_count =
        components.size() - filter_layers(components, has_name("motion")).size();
    if (forward.size() == 1 && backward.size() == 1 && candidate_count == 2) {
      components = {forward[0], backward[0]};
    } else if (!search.require_unique(components)) {
      return std::nullopt;
    }
  }
  for (Layer& component : components) order_axes(search.file, component);
  Layer vectors = join_vector_layers(components);
  if (vectors.channels.size() < 2) {
    throw Error(
        fmt::format("{}: '{}' has 1 channel; expected at least 2 for vectors. Give --motion a "
                    "layer, or its x and y channels separated by a comma.",
                    search.file.path, choice));
  }
  return vectors;
}

}  // namespace

bool matches_layer(const std::string& pattern, const Layer& layer) {
  return matches(pattern, layer.name) || matches(pattern, layer.pass()) ||
         (!layer.view.empty() && matches(pattern, layer.view + "." + layer.name));
}

bool matches_channel(const std::string& pattern, const Layer& layer, const LayerChannel& channel) {
  return matches(pattern, channel.id.name) || matches(pattern, layer.name + "." + channel.leaf) ||
         matches(pattern, layer.pass() + "." + channel.leaf);
}

std::vector<Group> find_passes(const RenderLayout& layout, const Layers& main_layers,
                               const LayerChoices& choices) {
  const Layers depths = layout.depth ? list_layers(*layout.depth, FileRole::Depth) : main_layers;
  const Layers motions =
      layout.motion ? list_layers(*layout.motion, FileRole::Motion) : main_layers;
  std::vector<Group> groups;
  for (const std::string& view :
       layout.main.views.empty() ? std::vector<std::string>(1) : layout.main.views) {
    const Layers in_view =
        filter_layers(main_layers, [&](const Layer& layer) { return layer.view == view; });
    if (in_view.empty()) continue;
    Layers beauties = find_beauties({layout.main, in_view, "beauty", "--beauty"}, choices.beauty);
    if (beauties.empty() && choices.scope == Scope::Motion)
      beauties = make_placeholder_beauties(in_view);
    for (const Layer& beauty : beauties) groups.push_back({.view = view, .beauty_layer = beauty});
  }
  const auto find_group_vectors = [&](const Group& group,
                                      const std::optional<std::string>& view_layer) {
    if (choices.uses_camera_motion()) return std::optional<Layer>();
    return find_vectors({layout.motion_file(), filter_by_view(motions, group.view), "vectors",
                         "--motion", view_layer},
                        choices.motion);
  };
  const auto find_group_depth = [&](const Group& group, const std::string& view_layer) {
    return find_depth(
        {layout.depth_file(), filter_by_view(depths, group.view), "depth", "--depth", view_layer},
        choices.depth);
  };
  for (Group& group : groups)
    group.vectors = find_group_vectors(group, group.beauty_layer.view_layer());
  const bool any_found = std::ranges::any_of(
      groups, [](const Group& candidate) { return candidate.vectors.has_value(); });
  for (Group& group : groups) {
    // If no view layer has vectors of its own, as for a composite, search all view layers.
    if (!any_found) group.vectors = find_group_vectors(group, std::nullopt);
    group.depth = find_group_depth(group, group.beauty_layer.view_layer());
    if (!group.depth && group.vectors)
      group.depth = find_group_depth(group, group.vectors->view_layer());
  }
  if (groups.empty() && !main_layers.empty() &&
      find_cryptomatte_name(main_layers[0], layout.main)) {
    throw Error(
        fmt::format("{}: it is a Cryptomatte, whose IDs must not be averaged. To blur its mattes, "
                    "give it together "
                    "with the beauty, and add --cryptomatte blur.",
                    layout.main.path));
  }
  if (groups.empty()) {
    throw Error(fmt::format("{}: no beauty was found among its layers: {}. Name one with --beauty.",
                            layout.main.path, format_layer_names(main_layers)));
  }
  return groups;
}

}  // namespace moblur::passes
