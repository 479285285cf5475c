#include "passes/pass_directory.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "batch/output_guard.h"
#include "io/sequence/fractions.h"
#include "passes/attributes.h"

namespace moblur::passes {
namespace {

namespace fs = std::filesystem;

bool is_existing_directory(const fs::path& name) {
  std::error_code ignored;
  return fs::is_directory(name, ignored);
}

fs::path normalize_directory(const fs::path& directory) {
  return (fs::absolute(directory.empty() ? "." : directory).lexically_normal() / "").parent_path();
}

// Returns the deepest directory that contains all of `names`.
fs::path find_common_directory(const std::vector<fs::path>& names) {
  fs::path root;
  for (const fs::path& name : names) {
    const fs::path directory =
        normalize_directory(is_existing_directory(name) ? name : name.parent_path());
    if (root.empty()) root = directory;
    while (std::ranges::mismatch(root, directory).in1 != root.end()) root = root.parent_path();
  }
  return root;
}

fs::path get_subdirectory(const fs::path& root, const fs::path& file) {
  const fs::path subdirectory = normalize_directory(file.parent_path()).lexically_relative(root);
  return subdirectory == "." ? "" : subdirectory;
}

// Lays several inputs out in the output directory as cp would, unless their paths would collide.
void shorten_subdirectories(const std::vector<fs::path>& names,
                            std::vector<PassSequence>& sequences) {
  std::vector<PassSequence> shortened = sequences;
  std::set<fs::path> used_paths;
  for (PassSequence& sequence : shortened) {
    const fs::path file = sequence.files.text();
    sequence.subdirectory.clear();
    for (const fs::path& name : names) {
      const fs::path inside = get_subdirectory(normalize_directory(name), file);
      if (is_existing_directory(name) && (inside.empty() || *inside.begin() != ".."))
        sequence.subdirectory = normalize_directory(name).filename() / inside;
    }
    if (!used_paths.insert(sequence.subdirectory / file.filename()).second) return;
  }
  sequences = std::move(shortened);
}

// An output directory inside an input is not scanned, so it must hold no pass.
void check_output_directory(const std::vector<fs::path>& names, const fs::path& output) {
  const auto contains_output = [&](const fs::path& name) {
    const fs::path relative =
        normalize_directory(output).lexically_relative(normalize_directory(name));
    return is_existing_directory(name) && relative != "." && *relative.begin() != "..";
  };
  if (!is_existing_directory(output) || std::ranges::none_of(names, contains_output)) return;
  for (const Sequence& sequence : group_into_sequences(list_files(output, {}))) {
    const fs::path path = sequence.files.path(sequence.frames[0]);
    const std::optional<Imf::Header> header = exr::read_first_header(path);
    if (!header || !read_metadata(*header).fingerprint.empty()) continue;
    throw UsageError(
        fmt::format("{}: the output directory lies inside the input, and holds this image that "
                    "moblur did not write. Choose another output.",
                    path.string()));
  }
}

std::vector<PassCandidate> list_candidates(const std::vector<fs::path>& names,
                                           const InputOptions& options) {
  std::vector<fs::path> named;
  std::ranges::remove_copy_if(names, std::back_inserter(named), is_existing_directory);
  std::set<std::string> named_patterns;
  for (const Sequence& candidate : list_named_sequences(named, {}))
    named_patterns.insert(candidate.files.text());
  const fs::path root = find_common_directory(names);
  std::vector<PassCandidate> candidates;
  for (const Sequence& sequence : list_named_sequences(names, options.output)) {
    if (sequence.files.is_sequence() && sequence.fraction != options.fraction) continue;
    candidates.push_back({sequence, get_subdirectory(root, sequence.files.text()),
                          named_patterns.contains(sequence.files.text())});
  }
  return candidates;
}

// Returns the index of the file with the beauty, or 0 if there is none. The run reports that error.
std::size_t find_main_sequence_index(const FileLayout& merged, const LayerChoices& choices) try {
  const Plan plan =
      make_plan({merged}, {.beauty = choices.beauty, .depth = "none", .motion = choices.motion});
  return &merged.get_part_owner(plan.groups[0].beauty_layer.channels[0].id.part) -
         merged.members.data();
} catch (const Error&) {
  return 0;
}

}  // namespace

std::vector<Sequence> list_named_sequences(const std::vector<fs::path>& names,
                                           const fs::path& output) {
  std::vector<fs::path> files;
  for (const fs::path& name : names) {
    std::vector<fs::path> input_files =
        is_existing_directory(name) ? list_files(name, output) : list_fractional_files(name);
    if (input_files.empty() && !is_existing_directory(name)) {
      const Shot shot = find_shot({name});
      for (const int frame : shot.frames) input_files.push_back(shot.files.path(frame));
    }
    files.append_range(input_files);
  }
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  return group_into_sequences(files);
}

PassDirectory find_pass_sequences(const std::vector<fs::path>& names, const InputOptions& options) {
  check_output_directory(names, options.output);
  const auto [candidates, exclusion_messages] =
      select_passes(list_candidates(names, options), options.shot);
  if (candidates.empty()) {
    throw Error(
        fmt::format("{}: it contains no render. {}", names[0].string(),
                    exclusion_messages.empty() ? "Check the path." : exclusion_messages.back()));
  }
  PassDirectory directory{.exclusion_messages = exclusion_messages};
  for (const PassCandidate& candidate : candidates) {
    directory.sequences.push_back(
        {candidate.sequence.files, candidate.subdirectory, candidate.layout.name});
    if (candidate.is_numbered()) directory.frames.insert_range(candidate.sequence.frames);
  }
  if (names.size() > 1) shorten_subdirectories(names, directory.sequences);
  const std::size_t main = find_main_sequence_index(join_layouts(candidates), options.layers);
  std::swap(directory.sequences[0], directory.sequences[main]);
  const PassCandidate& beauty = candidates[main];
  if (beauty.is_named && beauty.sequence.files.is_sequence() &&
      beauty.sequence.frames != beauty.sequence.files.list_frames_on_disk()) {
    directory.named_frames = beauty.sequence.frames;
  }
  return directory;
}

}  // namespace moblur::passes
