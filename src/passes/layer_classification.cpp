#include "passes/layer_classification.h"

#include <algorithm>
#include <array>

#include "io/sequence/pattern.h"
#include "passes/names.h"

namespace moblur::passes {
namespace {

// Whole names, normalized. Most are too short or too common to match as a word of a longer name.
constexpr std::string_view kDataNames =
    "n ng nn ns nw nworld ncam nref p po pw pz pp pworld pcam pobj z st u v xyz t tn dpdu dpdv "
    "dpdtime forward backward mv rest wp wpp wpos materialid matid mtlid objid renderid "
    "primid instanceid facingratio cputime raycount samplecount samplerate aainvdensity uv uvs uvw "
    "worldp worldn wn wnref wpref lightpassid zfiltered";
// Suffixes, as in diffuse_mse. These are small and positive, so their values resemble a dim AOV.
constexpr std::string_view kStatistics = "var variance mse stddev error samples";
constexpr std::string_view kDataWords =
    "vector vectors motion mvec flow nrm tangent pos pref uv uvs uvw texcoord id ids index "
    "disparity variance samples sample time";
// These are data even inside a word.
constexpr std::array kDataStems{"depth",     "normal",      "position", "worldpos", "velocity",
                                "motionvec", "samplerinfo", "objectid", "stmap"};
// English words that contain one of those by chance.
constexpr std::string_view kStemFalsePositives =
    "abnormal paranormal composition deposition exposition opposition superposition transposition";
// Positions and normals are named with their space, in either order: Pobject, P_ws, worldN.
constexpr std::string_view kVectorQuantities = "p pos n nrm";
constexpr std::string_view kSpatialTerms =
    "p pos n nrm world ws camera cam cs eye view object obj os local ref rest screen space";
// MoonRay's data for each fragment, whose layers are numbered like a Cryptomatte's ranks.
constexpr std::string_view kFragmentData =
    "cryptop crypton cryptob cryptobeauty cryptorefp cryptorefn cryptouv cryptos";
// After one of these prefixes, a light group may have any name.
constexpr std::string_view kLightPrefixes = "combined rgba beauty light lgt lightgroup";
constexpr std::string_view kMatteWords =
    "matte mattes mask masks alpha coverage opacity multimatte puzzlematte holdout";

bool is_matte_name(const std::string& name) {
  const std::string normalized = normalize_name(name);
  return has_word(name, kMatteWords) || normalized.ends_with("mask") ||
         normalized.ends_with("matte");
}

// Cycles averages it over a pixel's samples, and so over the exposure.
bool is_mist_name(const std::string& name) { return has_word(name, "mist"); }

enum class NameClass : std::uint8_t { Radiance, PossiblyData, Data };

NameClass classify_name(const std::string& pass) {
  const std::vector<std::string> parts = split_into_words(pass);
  if (parts.empty() || is_matte_name(pass) || is_mist_name(pass)) return NameClass::Radiance;
  // Such as N_world and P_camera.
  const bool qualified = parts.size() == 2 && contains_token("n p", parts[0]) &&
                         contains_token("world camera cam object obj ref", parts[1]);
  if (qualified || contains_token(kDataNames, normalize_name(pass)) ||
      contains_token(kStatistics, parts.back()))
    return NameClass::Data;
  if (parts.size() > 1 && contains_token(kLightPrefixes, parts[0])) return NameClass::Radiance;
  const Terms spatial = split_into_terms(pass, kSpatialTerms);
  if (spatial.is_whole_name && spatial.terms.size() > 1 && spatial.count(kVectorQuantities) == 1)
    return NameClass::PossiblyData;
  std::string letters;
  for (const std::string& word : parts)
    letters += contains_token(kStemFalsePositives, word) ? " " : word;
  const bool has_data_hint =
      has_word(pass, kDataWords) ||
      std::ranges::any_of(kDataStems, [&](const char* stem) { return letters.contains(stem); });
  return !has_data_hint     ? NameClass::Radiance
         : parts.size() > 1 ? NameClass::PossiblyData
                            : NameClass::Data;
}

std::string remove_trailing_digits(const std::string& name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

// Returns the layer's name if it ends in two digits, as a Cryptomatte rank does, or else "".
std::string get_rank_name(const Layer& layer, const FileLayout& owner) {
  std::string name = layer.name;
  // For unprefixed R, G, B and A channels, use the file name.
  if (name == "rgba" && owner.parts.size() == 1 && owner.parts[0].channels.size() == 4) {
    const auto parts = split_at_frame(owner.path);
    const std::string stem =
        parts ? parts->head : std::filesystem::path(owner.path).stem().string();
    name = stem.substr(0, stem.find_last_not_of("._") + 1);
  }
  return name.size() < remove_trailing_digits(name).size() + 2 ? "" : name;
}

std::string remove_rank_suffix(const std::string& name) { return name.substr(0, name.size() - 2); }

}  // namespace

std::optional<std::string> find_cryptomatte_key(const Layer& layer, const FileLayout& file) {
  const FileLayout& owner = file.get_part_owner(layer.channels[0].id.part);
  const std::string name = get_rank_name(layer, owner);
  if (name.empty()) return std::nullopt;
  std::optional<std::string> key;
  for (const auto& [attribute, value] : owner.attributes) {
    if (!matches("cryptomatte/*/name", attribute)) continue;
    // A program that saves the file again may add or drop the view layer, or change . to _. Blender
    // declares a file of one rank under that file's name.
    const std::string declared = normalize_name(value);
    for (const std::string& candidate :
         {normalize_name(remove_rank_suffix(name)), normalize_name(name)}) {
      if (candidate.empty() || declared.empty()) continue;
      if (candidate == declared ||
          (!key && (candidate.ends_with(declared) || declared.ends_with(candidate))))
        key = attribute.substr(0, attribute.rfind('/') + 1);
    }
  }
  return key;
}

std::optional<std::string> find_cryptomatte_name(const Layer& layer, const FileLayout& file) {
  const FileLayout& owner = file.get_part_owner(layer.channels[0].id.part);
  const std::string name = get_rank_name(layer, owner);
  if (name.empty()) return std::nullopt;
  // If the header declares any Cryptomatte, it declares all.
  const bool any_declared = std::ranges::any_of(owner.attributes, [](const auto& entry) {
    return matches("cryptomatte/*/name", entry.first);
  });
  const std::string pass = remove_trailing_digits(normalize_name(name.substr(name.rfind('.') + 1)));
  const bool is_rank = any_declared
                           ? find_cryptomatte_key(layer, file).has_value()
                           : pass.contains("crypto") && !contains_token(kFragmentData, pass);
  return is_rank ? std::optional(remove_rank_suffix(name)) : std::nullopt;
}

bool is_data(const Layer& layer, const FileLayout& file, const LayerStatistics& statistics) {
  const std::string pass = layer.pass();
  if (find_cryptomatte_name(layer, file) || matches("*crypto*", pass)) return true;
  if (statistics.is_beauty_summand) return false;
  const auto filter = file.attributes.find("arnold/aovs/" + pass + "/filter");
  if (filter != file.attributes.end() && filter->second == "closest_filter") return true;
  if (file.attributes.contains("arnold/aovs/" + pass + "/lpe")) return false;
  if (statistics.is_bounded_by_beauty) return classify_name(pass) == NameClass::Data;
  return statistics.is_signed || statistics.has_ids || classify_name(pass) != NameClass::Radiance;
}

bool is_marked_as_data(const Layer& layer, const FileLayout& file) {
  const PartLayout& part = file.parts[layer.channels[0].id.part];
  return part.is_marked_as_data && part.channels.size() == layer.channels.size() &&
         !is_matte_name(layer.pass()) && !is_mist_name(layer.pass());
}

std::optional<Component> guess_component(const Layer& layer, const LayerChannel& channel) {
  const std::string& leaf = channel.leaf;
  if (channel.type == SampleType::Uint) return std::nullopt;
  if (leaf == "a" || is_matte_name(leaf)) return Component::Coverage;
  if (is_matte_name(layer.pass()) && !contains_token("z zback", leaf)) return Component::Coverage;
  if (normalize_name(layer.pass()) == "mist" ||
      (is_mist_name(layer.pass()) && layer.find("r") == nullptr))
    return Component::Coverage;
  if (leaf == "r") return Component::Red;
  if (leaf == "g") return Component::Green;
  if (leaf == "b") return Component::Blue;
  if (leaf == "y" && layer.find("x") == nullptr) return Component::Gray;
  // A single channel is radiance only if its name indicates a lighting AOV.
  if (layer.channels.size() == 1 &&
      has_word(layer.pass(), "ao occlusion shadow shadows light diffuse specular emission")) {
    return Component::Gray;
  }
  return std::nullopt;
}

}  // namespace moblur::passes
