#include "commands/options/render_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/options/setting_names.h"
#include "commands/options/shot_options.h"
#include "io/exr/compression.h"
#include "moblur/error.h"
#include "passes/names.h"
#include "passes/renderers.h"

namespace moblur {
namespace {

void add_word_choice(Options& options, std::string name, std::string help, std::string& value,
                     const std::vector<std::string>& words) {
  std::vector<std::pair<std::string, std::string>> choices;
  for (const std::string& word : words) choices.emplace_back(word, word);
  options.add_choice(std::move(name), std::move(help), value, choices);
}

std::array<double, 2> parse_scale(const std::string& text) {
  const std::vector<std::string> axes = passes::split(text, ',');
  if (axes.empty() || axes.size() > 2) {
    throw Error(fmt::format("'{}' is not one number, or two comma-separated numbers.", text));
  }
  const std::array scale{parse_number(axes.front(), -1e6, 1e6),
                         parse_number(axes.back(), -1e6, 1e6)};
  if (axes.size() == 2 && scale[0] == 0 && scale[1] != 0) {
    throw Error(fmt::format(
        "'{}' sets the x scale to 0. For a fraction, use a decimal point instead of the comma.",
        text));
  }
  return scale;
}

void declare_encoding(Options& options, passes::InputOptions& input) {
  PinnedEncoding& pinned = input.encoding;
  options.begin_group("Encoding");
  std::vector<std::string> presets;
  for (const passes::Renderer& renderer : passes::get_renderers())
    presets.emplace_back(renderer.name);
  add_word_choice(options, "--renderer",
                  "The preset for vectors and depth, instead of the one detected from the header. "
                  "An encoding that the preset does not confirm is measured against neighboring "
                  "frames, unless the options below set it.",
                  input.renderer, presets);
  options.add_choice("--motion-units",
                     "What a vector of length 1 spans: a pixel, the display window, or half of it.",
                     pinned.units, kUnitNames);
  options.add_parsed(
      "--motion-scale", "S[,SY]",
      "Scales the vectors to the displacement per frame. A negative factor flips its axis.",
      [&pinned](const std::string& text) { pinned.scale = parse_scale(text); });
  options.add_choice("--motion-flip",
                     "The axes that do not point right and down. y means that y points up.",
                     pinned.flip, kFlipNames);
  options.add_number("--motion-offset", "VALUE",
                     "The stored value that means no motion, such as 0.5.", pinned.offset, -1e6,
                     1e6);
  options.add_number("--motion-unwritten", "VALUE",
                     "The value of both channels where the renderer wrote no vector, such as -1. "
                     "Those pixels are static.",
                     pinned.unwritten, -1e30, 1e30);
  options.add_choice("--motion-direction",
                     "Whether the first two channels point to the next frame or to the previous "
                     "one, or are the instantaneous velocity.",
                     pinned.direction, kDirectionNames);
  options.add_choice(
      "--motion-second-pair",
      "The third and fourth channels: unused, the displacement to the other frame (opposed), its "
      "negation (aligned), or a 1 in the fourth where the vector is valid.",
      pinned.second_pair, kSecondPairNames);
  options.add_choice("--premultiplied",
                     "Whether the vectors are premultiplied by alpha. By default this is detected "
                     "from each frame's soft edges.",
                     pinned.premultiplied, {{"auto", std::nullopt}, {"yes", true}, {"no", false}});
  options.add_choice(
      "--depth-meaning",
      "The depth encoding: camera z, distance along the ray, 1/z, a ramp from 1 (near) to 0 (far), "
      "or a depth buffer with the near plane at 0 or, reversed, at 1.",
      pinned.depth_meaning, kDepthNames);
  options.add_number("--near", "UNITS",
                     "The near plane of reversed and device depth, instead of the header's camera.",
                     pinned.near_clip, kMinPositiveValue, kMaxValue);
  options.add_number("--far", "UNITS", "The far plane. Depth at or beyond it is empty.",
                     pinned.far_clip, kMinPositiveValue, kMaxValue);
  options.add_number(
      "--fov", "DEG",
      "The horizontal field of view that turns distance into z, instead of the header's camera.",
      pinned.fov_deg, 0.01, 179);
}

}  // namespace

void declare_render(Options& options, passes::InputOptions& input) {
  declare_input(options, input.shot);
  input.accepts_directories = true;
  Option& input_option = *std::ranges::find(options.all(), "IN", &Option::name);
  input_option.help += " A directory, or several inputs, are the passes of one render.";
  input_option.repeats = true;
  input_option.set = [&input, set_first = input_option.set](const std::string& text) {
    if (input.shot.input.empty() || text.empty()) {
      set_first(text);
    } else {
      input.extra_paths.emplace_back(text);
    }
  };
}

void declare_transfer(Options& options, std::optional<Transfer>& transfer) {
  options.add_choice("--transfer",
                     "The transfer function of PNG, TIFF, DPX and other non-EXR inputs. auto uses "
                     "their headers, and otherwise treats integers as sRGB and floats as linear.",
                     transfer,
                     {{"auto", std::nullopt},
                      {"linear", Transfer{Curve::Linear}},
                      {"srgb", Transfer{Curve::Srgb}},
                      {"rec709", Transfer{Curve::Rec709}},
                      {"cineon", Transfer{Curve::Cineon}},
                      {"pq", Transfer{Curve::Pq}},
                      {"hlg", Transfer{Curve::Hlg}},
                      {"gamma2.2", Transfer{Curve::Gamma, 2.2F}},
                      {"gamma2.4", Transfer{Curve::Gamma, 2.4F}}});
}

void declare_passes(Options& options, passes::InputOptions& input) {
  options.begin_group("Passes");
  options.add_text(
      "--beauty", "LAYER",
      "The layer from which the blur is computed. This also selects one of several view layers.",
      input.layers.beauty);
  options.add_text("--depth", "LAYER", "The layer or channel with depth, or none.",
                   input.layers.depth);
  options.add_text("--motion", "LAYER",
                   "The layer with vectors, or comma-separated layers or channels. camera derives "
                   "vectors from depth and the camera matrices of neighboring frames.",
                   input.layers.motion);
  options.add_path("--depth-file", "PATTERN", "A separate file or sequence with the depth.",
                   input.depth_file);
  options.add_path("--motion-file", "PATTERN", "A separate file or sequence with the vectors.",
                   input.motion_file);
  options.add_text("--views", "LIST",
                   "The views that %V in a file's name stands for. %v is their first letter.",
                   input.views);
  declare_transfer(options, input.transfer);
  declare_encoding(options, input);
}

void declare_layers(Options& options, passes::LayerChoices& layers, bool with_cryptomatte) {
  options.begin_group("Layers");
  options.add_text_list("--include", "PATTERN",
                        "Blurs the matching layers or channels, even if they are classified as "
                        "data. * and ? are wildcards.",
                        layers.include);
  options.add_text_list("--exclude", "PATTERN",
                        "Leaves the matching layers or channels unchanged. It overrides --include.",
                        layers.exclude);
  if (!with_cryptomatte) return;
  options.add_choice(
      "--cryptomatte",
      "keep copies Cryptomatte unchanged. blur gives mattes that fit the blurred image.",
      layers.blur_cryptomatte, {{"keep", false}, {"blur", true}});
  options.add_choice(
      "--divided-passes",
      "product blurs each lighting AOV together with the color AOV that the comp multiplies it by, "
      "so that the comp matches the beauty. apart blurs each AOV separately.",
      layers.multiply_divided, {{"product", true}, {"apart", false}});
}

void declare_keep(Options& options, passes::Keep& keep) {
  options.add_choice("--keep", "Whether to write all layers, or only those that were blurred.",
                     keep, {{"all", passes::Keep::All}, {"blurred", passes::Keep::Blurred}});
}

void declare_compression(Options& options, std::string& compression) {
  add_word_choice(
      options, "--compression",
      "The output's codec, instead of the input's. A part with data that it would degrade "
      "is written as ZIP. HTJ2K needs OpenEXR 3.4, and LJ2K and ZSTD 3.5.",
      compression, exr::list_all_compression_names());
}

}  // namespace moblur
