#include "passes/divided_passes.h"

#include <algorithm>

#include "passes/names.h"

namespace moblur::passes {
namespace {

constexpr std::string_view kPrefixes = "vray re rs redshift";
constexpr std::string_view kVocabulary =
    "vray re rs redshift coat sheen trans transmission translucency reflection reflections "
    "refraction refractions gloss glossy specular subsurface sss diff diffuse dir direct ind "
    "indirect light lighting gi global illumination caustics total raw col color colour filter "
    "tint";

// Each entry lists one lobe's spellings. The first match wins, so CoatReflection belongs to coat.
constexpr std::string_view kDiffuse = "diff diffuse";
constexpr std::string_view kLobes[] = {"coat",
                                       "sheen",
                                       "trans transmission translucency",
                                       "reflection reflections",
                                       "refraction refractions",
                                       "gloss glossy specular",
                                       "subsurface",
                                       kDiffuse};

Terms get_terms(const Layer& layer) {
  Terms terms = split_into_terms(layer.pass(), kVocabulary);
  std::erase_if(terms.terms,
                [](const std::string& term) { return contains_token(kPrefixes, term); });
  return terms;
}

// Empty if the name has none.
std::string_view find_lobe(const Terms& terms) {
  const auto* lobe =
      std::ranges::find_if(kLobes, [&](auto candidate) { return terms.count(candidate) > 0; });
  return lobe == std::end(kLobes) ? "" : *lobe;
}

// Whether `terms` consists of a lobe and one term of `list`.
bool is_lobe_with(const Terms& terms, std::string_view list) {
  return terms.is_whole_name && terms.terms.size() == 2 && terms.count(list) == 1;
}

bool is_raw_lighting(const Terms& terms) {
  return terms.count("raw") > 0 && terms.count("filter tint col color colour") == 0 &&
         terms.count(
             "light lighting gi global caustics sss reflection reflections refraction "
             "refractions") > 0;
}

}  // namespace

MultiplierIndex::MultiplierIndex(std::span<const Layer> layers, const FileLayout& file) {
  const auto software = file.attributes.find("Software");
  is_blender_file_ = file.attributes.contains("BlenderMultiChannel") ||
                     (software != file.attributes.end() && software->second.starts_with("Blender"));
  for (const Layer& layer : layers) {
    const Terms terms = get_terms(layer);
    const std::string_view lobe = find_lobe(terms);
    if (lobe.empty()) continue;
    if (is_lobe_with(terms, "col color colour")) colors_.emplace(lobe, &layer);
    if (is_lobe_with(terms, "filter tint")) filters_[lobe] = &layer;
    // V-Ray's diffuse filter may have just this name.
    if (terms.is_whole_name && terms.terms == std::vector<std::string>{"diffuse"})
      filters_.emplace(lobe, &layer);
  }
}

const Layer* MultiplierIndex::find_multiplier(const Layer& layer,
                                              const LayerStatistics& statistics) const {
  const auto find_in = [](const auto& multipliers, std::string_view lobe) {
    const auto found = multipliers.find(lobe);
    return found == multipliers.end() ? nullptr : found->second;
  };
  const Terms terms = get_terms(layer);
  const std::string_view lobe = find_lobe(terms);
  // Extra words name a light group, unless the statistics show a summand of the beauty.
  if (is_raw_lighting(terms) && (terms.is_whole_name || !statistics.is_beauty_summand))
    return find_in(filters_, lobe.empty() ? kDiffuse : lobe);
  // Other renderers have passes of these names that are not divided.
  if (is_lobe_with(terms, "dir direct ind indirect light") &&
      (is_blender_file_ || !statistics.is_beauty_summand))
    return find_in(colors_, lobe);
  return nullptr;
}

bool is_shadow_catcher(const Layer& layer) {
  return contains_token("shadowcatcher noisyshadowcatcher", normalize_name(layer.pass()));
}

}  // namespace moblur::passes
