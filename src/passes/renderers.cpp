#include "passes/renderers.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "moblur/error.h"
#include "passes/names.h"

namespace moblur::passes {
namespace {

// If several entries match a file equally well, the first wins.
constexpr Renderer kRenderers[] = {
    {.name = "generic",
     .beauties = "rgba rgb beauty color colour main",
     .depths = "z depth zdepth",
     .vectors = "velocity vectors mvec mvector flow",
     .encoding = {.flip = Flip::Y}},
    {.name = "blender",
     .attributes = "BlenderMultiChannel cycles.*",
     .beauties = "combined image",
     .depths = "depth",
     .vectors = "vector",
     .encoding = {.flip = Flip::Y,
                  .direction = Direction::Backward,
                  .second_pair = SecondPair::Aligned},
     .vectors_confirmed = true,
     .depth_confirmed = true},
    {.name = "nuke",
     .attributes = "nuke/*",
     .depths = "depth",
     .vectors = "forward backward motion",
     .encoding = {.flip = Flip::Y, .second_pair = SecondPair::Opposed},
     .depth = DepthMeaning::Inverse},
    {.name = "arnold",
     .attributes = "arnold/*",
     .depths = "z",
     .vectors = "motionvector",
     .encoding = {.flip = Flip::Y},
     .depth_confirmed = true},
    {.name = "vray",
     .attributes = "vrayInfo/*",
     .beauties = "rgbcolor",
     .depths = "vrayzdepth",
     .vectors = "vrayvelocity",
     .encoding = {.flip = Flip::Y, .offset = 0.5},
     .depth = DepthMeaning::Reversed},
    {.name = "unity",
     .depths = "depth",
     .vectors = "motionvectors",
     .encoding = {.units = Units::Normalized, .flip = Flip::X, .direction = Direction::Backward},
     .depth = DepthMeaning::Reversed},
    {.name = "redshift",
     .attributes = "rs/*",
     .depths = "z depth",
     .vectors = "motionvectors",
     .encoding = {.flip = Flip::Y}},
    {.name = "renderman",
     .beauties = "ci",
     .depths = "z",
     .vectors = "motionfore motionback forward backward dpdtime",
     .encoding = {.flip = Flip::Y, .second_pair = SecondPair::Opposed},
     .depth_confirmed = true},
    {.name = "karma",
     .attributes = "husk:*",
     .beauties = "c",
     .depths = "depth pz",
     .vectors = "motionvectors motionvector",
     .encoding = {.units = Units::Ndc, .flip = Flip::Y}},
    {.name = "octane",
     .depths = "zdepth",
     .vectors = "motionvector mv",
     .encoding = {.flip = Flip::Y},
     .depth = DepthMeaning::Distance,
     .depth_confirmed = true},
    {.name = "moonray",
     .depths = "z",
     .vectors = "motionvec",
     .encoding = {.units = Units::Ndc, .flip = Flip::Y, .direction = Direction::Instant},
     .depth_confirmed = true},
    {.name = "unreal",
     .attributes = "unreal/*",
     .beauties = "finalimage",
     .depths = "finalimagemovierenderqueueworlddepth",
     .vectors = "finalimagemovierenderqueuemotionvectors",
     .encoding = {.units = Units::Normalized,
                  .scale = {2, 2},
                  .flip = Flip::X,
                  .offset = 0.5,
                  .direction = Direction::Backward},
     .depth_confirmed = true},
    {.name = "rsmb",
     .encoding = {.flip = Flip::Y, .offset = 0.5, .second_pair = SecondPair::Validity}},
    {.name = "discs",
     .attributes = "moblur:discs",
     .vectors = "forward backward",
     .encoding = {.flip = Flip::Y, .second_pair = SecondPair::Opposed},
     .vectors_confirmed = true,
     .depth_confirmed = true},
};

// The first of the file's attributes that this renderer writes.
const std::string* find_marker_attribute(const Renderer& renderer, const FileLayout& file) {
  for (const std::string& pattern : split(renderer.attributes, ' ')) {
    for (const auto& [name, value] : file.attributes) {
      if (matches(pattern, name)) return &name;
    }
  }
  return nullptr;
}

}  // namespace

std::span<const Renderer> get_renderers() { return kRenderers; }

const Renderer& find_renderer(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Renderer& renderer : kRenderers) {
    if (renderer.name == to_lower_case(name)) return renderer;
    names.push_back(renderer.name);
  }
  throw Error(fmt::format("there is no renderer preset '{}'. Give --renderer one of: {}.", name,
                          fmt::join(names, ", ")));
}

bool is_native_pass(const Renderer& renderer, const Layer& vectors) {
  return contains_token(renderer.vectors, normalize_name(vectors.pass()));
}

RendererMatch identify_renderer(const FileLayout& file, const Layer* vectors) {
  const auto has_native_name = [&](const Renderer& renderer) {
    return vectors != nullptr && is_native_pass(renderer, *vectors);
  };
  const Renderer& nuke = find_renderer("nuke");
  // Nuke copies its inputs' attributes. So with both present, Nuke's are weak evidence, and the
  // other renderer's are no longer conclusive.
  const auto compute_score = [&](const Renderer& renderer) {
    const int header_score = find_marker_attribute(renderer, file) == nullptr ? 0
                             : &renderer == &nuke                             ? 1
                                                                              : 3;
    const bool is_resaved = find_marker_attribute(nuke, file) != nullptr;
    return header_score + (has_native_name(renderer) ? (is_resaved ? 4 : 2) : 0);
  };
  const Renderer& best = *std::ranges::max_element(kRenderers, {}, compute_score);
  const std::string* attribute = find_marker_attribute(best, file);
  std::vector<std::string> evidence;
  if (attribute != nullptr) evidence.push_back(fmt::format("the attribute '{}'", *attribute));
  if (has_native_name(best))
    evidence.push_back(fmt::format("the layer name '{}'", vectors->pass()));
  if (evidence.empty()) evidence.emplace_back("nothing in the header that names a renderer");
  return {&best, attribute != nullptr && find_marker_attribute(nuke, file) == nullptr,
          fmt::to_string(fmt::join(evidence, " and "))};
}

}  // namespace moblur::passes
