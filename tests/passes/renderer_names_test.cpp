// The renderers' names for their passes, in any spelling.

#include <doctest/doctest.h>

#include <algorithm>

#include "moblur/error.h"
#include "passes/names.h"
#include "passes/plan.h"
#include "passes/renderers.h"

namespace moblur::passes {
namespace {

using Names = std::vector<std::string>;

// A beauty, and layers like "N:X,Y,Z" or single channels like "z". A bare colon means R, G and B.
FileLayout make_file(const Names& layers) {
  FileLayout file{.path = "in.exr", .display = {0, 0, 8, 8}, .parts = {{}}};
  auto& channels = file.parts[0].channels;
  for (const char* name : {"R", "G", "B"}) channels[name] = SampleType::Float;
  for (const std::string& layer : layers) {
    const Names halves = split(layer, ':');
    if (!layer.contains(':')) channels[layer] = SampleType::Float;
    for (const std::string& suffix : split(halves.size() > 1      ? halves[1]
                                           : layer.ends_with(':') ? "R,G,B"
                                                                  : "",
                                           ','))
      channels[halves[0] + "." + suffix] = SampleType::Float;
  }
  return file;
}

Plan plan_layers(const Names& layers) {
  return make_plan({make_file(layers)}, {.blur_cryptomatte = true});
}

// Empty if the first layer is not multiplied.
std::string find_multiplier(const Names& names) {
  Names layers;
  for (const std::string& name : names) layers.push_back(name + ":");
  const Group group = plan_layers(layers).groups[0];
  for (const DividedPass& pass : group.divided) {
    if (group.layers[pass.layer].id.name == names[0] + ".R")
      return split(group.layers[pass.colour.value()].id.name, '.')[0];
  }
  return "";
}

Names get_vector_channels(const Names& layers) {
  Names names;
  const Plan plan = plan_layers(layers);
  for (const LayerChannel& channel : plan.groups[0].vectors.value().channels)
    names.push_back(channel.id.name);
  return names;
}

TEST_CASE("a raw lighting AOV is multiplied by the filter of its lobe") {
  const Names filters{
      "Diffuse",           "DiffuseFilter",           "TransTint", "VRayCoatFilter", "sheen_filter",
      "ReflectionsFilter", "vrayRE_Refraction_Filter"};
  for (const auto& [name, expected] : std::vector<std::pair<std::string, std::string>>{
           {"TotalDiffuseLightingRaw", "DiffuseFilter"},
           {"CausticsRaw", "DiffuseFilter"},
           {"SSSRaw", "DiffuseFilter"},
           {"rawgi", "DiffuseFilter"},
           {"RAW_LIGHT", "DiffuseFilter"},
           {"DiffuseLightingRaw_key", "DiffuseFilter"},
           {"TransGIRaw", "TransTint"},
           {"total_trans_lighting_raw", "TransTint"},
           {"VRayRawCoatReflection", "VRayCoatFilter"},
           {"VRayRawSheenReflection", "sheen_filter"},
           {"raw reflection", "ReflectionsFilter"},
           {"RefractionsRaw", "vrayRE_Refraction_Filter"},
           {"DiffuseLighting", ""},
           {"VRayRawDiffuseFilter", ""},
           {"VRayRawSelfIllumination", ""},
           {"straw_light", ""}}) {
    CAPTURE(name);
    Names names{name};
    names.append_range(filters);
    CHECK(find_multiplier(names) == expected);
  }
  CHECK(find_multiplier({"VRayRawLighting", "VRayDiffuse"}) == "VRayDiffuse");
  CHECK(find_multiplier({"GlossInd", "glossy_color", "DiffCol"}) == "glossy_color");
}

TEST_CASE("positions and normals are data in any spelling, and similar words are color AOVs") {
  for (const std::string name :
       {"Pobject", "Pcamera", "P_ws", "worldP", "N_cs", "objectN", "zfiltered", "worldnormal"})
    CHECK_MESSAGE(plan_layers({name + ":"}).groups[0].layers.empty(), name);
  for (const std::string name : {"abnormal_glow", "composition", "world", "lamp", "pan"})
    CHECK_MESSAGE(plan_layers({name + ":"}).groups[0].layers.size() == 3, name);
}

TEST_CASE("RenderMan's depth is z, then zfiltered, then the integrator's") {
  const auto get_depth = [](const Names& layers) {
    return plan_layers(layers).groups[0].depth.value().channels[0].id.name;
  };
  CHECK(get_depth({"z", "zfiltered", "__depth:"}) == "z");
  CHECK(get_depth({"zfiltered", "zfiltered_var", "__depth:"}) == "zfiltered");
  CHECK(get_depth({"__depth:"}) == "__depth.R");
}

TEST_CASE("vector channels are ordered by their meaning, or rejected") {
  CHECK(get_vector_channels({"Velocity:[red],[green],[blue]"}) ==
        Names{"Velocity.[red]", "Velocity.[green]"});
  CHECK(get_vector_channels({"Velocity:mvR,mvG,mvB"}) == Names{"Velocity.mvR", "Velocity.mvG"});
  CHECK_THROWS_WITH_AS(get_vector_channels({"Velocity:rot,gruen,blau"}),
                       doctest::Contains("do not identify x and y"), Error);
}

TEST_CASE("MoonRay's vectors and Cryptomatte are known without attributes") {
  const Names layers{"motionvec:R,G", "Cryptomatte00:R,G,B,A", "CryptoN00:R,G,B,A",
                     "CryptoRefP00:R,G,B,A"};
  const Group group = plan_layers(layers).groups[0];
  CHECK(identify_renderer(make_file(layers), &group.vectors.value()).renderer->name == "moonray");
  CHECK(group.cryptomattes.size() == 1);
  CHECK(group.layers.empty());
}

TEST_CASE("a denoiser's motion passes are not a view layer's vectors") {
  const Plan plan = plan_layers({"FG.Combined:", "FG.Vector:X,Y,Z,W",
                                 "BG.Combined:", "BG.Denoising Backward Motion:X,Y,Z",
                                 "BG.Denoising Specular Motion:X,Y,Z"});
  CHECK(plan.groups.size() == 1);
  CHECK(std::ranges::any_of(plan.warnings, [](const auto& one) {
    return one.second.starts_with("'BG.Combined' has no vectors");
  }));
}

TEST_CASE("Unreal stores half of the normalized motion since the previous frame, with y up") {
  const VectorEncoding& encoding = find_renderer("unreal").encoding;
  CHECK(format_options(encoding).starts_with(
      "--motion-units normalized --motion-scale 2 --motion-flip x "
      "--motion-offset 0.5 --motion-direction backward"));
}

}  // namespace
}  // namespace moblur::passes
