#include "passes/input.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "io/raster/raster_image.h"
#include "io/sequence/fractions.h"
#include "moblur/error.h"
#include "passes/layer_statistics.h"
#include "passes/names.h"
#include "passes/pass_directory.h"

namespace moblur::passes {
namespace {

// Replaces %V with `view` and %v with its first letter, except in path elements that exist
// literally. An empty `view` changes nothing.
std::filesystem::path with_view(const std::filesystem::path& name, const std::string& view) {
  if (view.empty()) return name;
  std::filesystem::path result;
  for (const std::filesystem::path& element : name) {
    std::string text = element.string();
    std::error_code ignored;
    if (!std::filesystem::exists(result / element, ignored)) {
      for (std::size_t index = 0; (index = text.find('%', index)) != std::string::npos; ++index) {
        if (text[index + 1] == 'V')
          text.replace(index, 2, view);
        else if (text[index + 1] == 'v')
          text.erase(index, 1)[index] = view[0];
      }
    }
    result /= text;
  }
  return result;
}

std::vector<std::filesystem::path> list_input_paths(const InputOptions& options,
                                                    const std::string& view) {
  std::vector names{with_view(options.shot.input, view)};
  for (const std::filesystem::path& name : options.extra_paths)
    names.push_back(with_view(name, view));
  return names;
}

bool has_pass_sequences(const InputOptions& options, const std::string& view) {
  std::error_code ignored;
  return options.accepts_directories &&
         (!options.extra_paths.empty() ||
          std::filesystem::is_directory(with_view(options.shot.input, view), ignored));
}

std::string get_first_view(const InputOptions& options) {
  const std::vector<std::string> views = split(options.views, ',');
  return views.empty() ? "" : views[0];
}

Input find_input(const InputOptions& options, const std::string& view) {
  Input input{.view = view, .fraction = options.fraction, .layers = options.layers};
  Patterns& patterns = input.patterns;
  patterns.transfer = options.transfer;
  ShotRequest request = options.shot;
  if (has_pass_sequences(options, view)) {
    PassDirectory directory = find_pass_sequences(list_input_paths(options, view), options);
    patterns.sequences = std::move(directory.sequences);
    input.exclusion_messages = std::move(directory.exclusion_messages);
    request.input = patterns.sequences[0].files.text();
    if (request.frames.empty()) request.frames = directory.named_frames;
    input.shot = find_shot(request, patterns.sequences[0].files, std::move(directory.frames));
  } else {
    request.input = with_fraction(with_view(request.input, view), options.fraction);
    input.shot = find_shot(request);
  }
  patterns.main = input.shot.files;
  if (!options.depth_file.empty())
    patterns.depth = resolve_auxiliary_pattern(input, options.depth_file);
  if (!options.motion_file.empty())
    patterns.motion = resolve_auxiliary_pattern(input, options.motion_file);
  // A still depth or motion file applies to this frame only, so exclude the sibling frames.
  const auto is_still = [](const auto& pattern) { return pattern && !pattern->is_sequence(); };
  Shot& shot = input.shot;
  if (shot.is_single_file && (is_still(patterns.depth) || is_still(patterns.motion))) {
    shot.on_disk = shot.frames;
    shot.range = {shot.frames[0], shot.frames[0]};
    shot.is_range_final = true;
  }
  if (input.layers.scope == Scope::Everything || input.layers.scope == Scope::FirstBeauty)
    input.layers.statistics = compute_layer_statistics(input);
  return input;
}

}  // namespace

std::vector<InputOptions> split_by_fraction(const InputOptions& options) {
  const std::string view = get_first_view(options);
  const std::vector<std::filesystem::path> names = list_input_paths(options, view);
  std::map<std::string, std::set<int>> frames;
  std::set<int> all;
  const bool has_multiple_sequences = has_pass_sequences(options, view);
  for (const Sequence& sequence : has_multiple_sequences
                                      ? list_named_sequences(names, options.output)
                                      : group_into_sequences(list_fractional_files(names[0]))) {
    // In a directory, ignore numbers in the names of files other than EXR.
    const std::string& name = sequence.files.text();
    const bool is_eligible =
        !has_multiple_sequences || (is_image(name) && !raster::is_raster_path(name));
    if (!sequence.files.is_sequence() || !is_eligible) continue;
    frames[sequence.fraction].insert(sequence.frames.begin(), sequence.frames.end());
    all.insert(sequence.frames.begin(), sequence.frames.end());
  }
  std::vector<InputOptions> fraction_options;
  for (const auto& [fraction, fraction_frames] : frames) {
    InputOptions single_options = options;
    single_options.fraction = fraction;
    for (const int end : {*all.begin(), *all.rbegin()}) {
      if (!fraction_frames.contains(end)) exclude_end_frame(end, single_options.shot);
    }
    if (single_options.shot.frames.empty() == options.shot.frames.empty())
      fraction_options.push_back(std::move(single_options));
  }
  if (fraction_options.empty()) fraction_options.push_back(options);
  return fraction_options;
}

std::vector<Input> find_inputs(const InputOptions& options) {
  const std::filesystem::path& name = options.shot.input;
  if (with_view(name, "left") == name) return {find_input(options, "")};
  std::vector<Input> inputs;
  for (const std::string& view : split(options.views, ','))
    inputs.push_back(find_input(options, view));
  if (inputs.empty()) throw Error("--views names no view. Give a list such as left,right.");
  return inputs;
}

std::vector<FilePattern> list_patterns(const std::vector<Input>& inputs) {
  std::vector<FilePattern> all;
  for (const Input& input : inputs) {
    if (input.patterns.sequences.empty()) all.push_back(input.patterns.main);
    for (const PassSequence& sequence : input.patterns.sequences) all.push_back(sequence.files);
    if (input.patterns.depth) all.push_back(*input.patterns.depth);
    if (input.patterns.motion) all.push_back(*input.patterns.motion);
  }
  return all;
}

FilePattern resolve_auxiliary_pattern(const Input& input, const std::filesystem::path& name) {
  const std::filesystem::path path = with_fraction(with_view(name, input.view), input.fraction);
  FilePattern pattern = FilePattern::for_input(path);
  if (pattern.is_sequence() || !input.shot.is_single_file) return pattern;
  const auto numbered = FilePattern::infer_from_file(path);
  const bool same_frame =
      numbered && input.shot.files.is_sequence() && numbered->frame == input.shot.frames[0];
  return same_frame ? numbered->pattern : pattern;
}

FilePattern make_output_pattern(const Input& input, const std::filesystem::path& name) {
  const std::filesystem::path path = with_view(name, input.view);
  if (!input.view.empty() && path == name) {
    throw Error(
        fmt::format("{}: the output pattern lacks a view token. Put %V in it.", name.string()));
  }
  const std::filesystem::path expanded_path = with_fraction(path, input.fraction);
  if (!input.fraction.empty() && expanded_path == path && FilePattern(path).is_sequence()) {
    throw Error(
        fmt::format("{}: the output pattern lacks a subframe token (####.##).", name.string()));
  }
  return FilePattern(expanded_path);
}

bool is_output_directory(const InputOptions& options, const std::filesystem::path& name) {
  if (!name.has_filename()) return true;
  std::error_code ignored;
  return has_pass_sequences(options, get_first_view(options)) && !is_image(name) &&
         (std::filesystem::is_directory(name, ignored) || !FilePattern(name).is_sequence());
}

std::vector<FilePattern> make_directory_outputs(const Input& input,
                                                const std::filesystem::path& directory) {
  const std::filesystem::path expanded_path = with_view(directory, input.view);
  if (input.patterns.sequences.empty()) return {input.patterns.main.with_directory(expanded_path)};
  std::vector<FilePattern> outputs;
  for (const PassSequence& sequence : input.patterns.sequences)
    outputs.push_back(sequence.files.with_directory(expanded_path / sequence.subdirectory));
  return outputs;
}

}  // namespace moblur::passes
