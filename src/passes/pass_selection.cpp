#include "passes/pass_selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <set>

#include "io/text/name_list.h"
#include "moblur/error.h"
#include "passes/existing_output.h"
#include "passes/names.h"
#include "passes/pass_names.h"
#include "passes/plan.h"

namespace moblur::passes {
namespace {

constexpr std::size_t kMaxPasses = 4096;

// Whether the file, or the files that it joins, have both a beauty and vectors.
bool is_whole_render(const FileLayout& file) try {
  return make_plan({file}, {.depth = "none"}).groups[0].vectors.has_value();
} catch (const Error&) {
  return false;
}

// Gives each candidate's layout the name of its pass.
void assign_pass_names(std::vector<PassCandidate>& candidates) {
  std::set<std::string> exr_stems;
  for (const PassCandidate& candidate : candidates) {
    if (candidate.is_exr()) exr_stems.insert(candidate.sequence.stem);
  }
  std::vector<PassPath> paths;
  for (const PassCandidate& candidate : candidates) {
    // A preview often has the name of its EXR sequence.
    const bool is_preview = !candidate.is_exr() && exr_stems.contains(candidate.sequence.stem);
    paths.push_back({candidate.subdirectory,
                     candidate.sequence.stem + (is_preview ? ".preview" : ""),
                     candidate.is_whole_render});
  }
  const std::vector<PassName> names = derive_pass_names(paths);
  for (auto [candidate, name] : std::views::zip(candidates, names)) candidate.layout.name = name;
}

FrameRange get_span(const Sequence& sequence) {
  return {sequence.frames.front(), sequence.frames.back()};
}

// The digits after a word such as sh or shot, as in sh010 and shot_20.
std::string find_shot_number(const std::string& name) {
  std::string numbers;
  for (std::size_t end = 0, start = 0;
       (start = name.find_first_of("0123456789", end)) != std::string::npos;) {
    const std::vector<std::string> before = split_into_words(name.substr(end, start - end));
    end = std::min(name.find_first_not_of("0123456789", start), name.size());
    if (!before.empty() && contains_token("sh shot sq seq", before.back()))
      numbers += name.substr(start, end - start) + " ";
  }
  return numbers;
}

[[noreturn]] void reject_separate_shots(const PassCandidate& candidate,
                                        const PassCandidate& other) {
  throw Error(
      fmt::format("{} (frames {}) and {} (frames {}) look like separate shots. Blur each shot in a "
                  "separate run. If they are passes of one render, name them as inputs.",
                  candidate.name().string(), format_frame_list(candidate.sequence.frames),
                  other.name().string(), format_frame_list(other.sequence.frames)));
}

void read_layout(PassCandidate& candidate) {
  for (const int frame : candidate.sequence.frames) {
    try {
      const PassFile file(candidate.sequence.files.path(frame));
      candidate.is_earlier_output = is_earlier_output(file);
      candidate.layout = file.layout();
      candidate.is_whole_render = is_whole_render(candidate.layout);
      candidate.error.clear();
      return;
    } catch (const Error& failure) {
      candidate.error = failure.what();
    }
  }
}

void exclude_if(PassSelection& selection, const char* cause,
                const std::function<bool(const PassCandidate&)>& predicate) {
  std::vector<std::string> names;
  std::erase_if(selection.passes, [&](const PassCandidate& candidate) {
    if (candidate.is_named || !predicate(candidate)) return false;
    const Sequence& sequence = candidate.sequence;
    names.push_back(sequence.frames.size() == 1 ? sequence.files.path(sequence.frames[0])
                                                : candidate.name());
    return true;
  });
  if (!names.empty())
    selection.exclusion_messages.push_back(
        fmt::format("{}: excluded ({}).", format_name_list(names, 8), cause));
}

// Whether most EXR files are unnumbered, and the numbered ones are not a complete render.
bool is_render_of_stills(const std::vector<PassCandidate>& candidates) {
  std::size_t still_count = 0;
  std::vector<PassCandidate> numbered;
  for (const PassCandidate& candidate : candidates | std::views::filter(&PassCandidate::is_exr)) {
    if (candidate.sequence.frames.size() >= 10) return false;
    if (!candidate.is_numbered()) ++still_count;
    if (candidate.is_numbered()) numbered.push_back(candidate);
  }
  if (still_count <= numbered.size()) return false;
  assign_pass_names(numbered);
  return numbered.empty() || !is_whole_render(join_layouts(numbered));
}

// Among stills, the number in light_1 and light_2 is not a frame number.
std::vector<PassCandidate> split_into_stills(const std::vector<PassCandidate>& candidates) {
  std::vector<PassCandidate> stills;
  for (const PassCandidate& candidate : candidates) {
    for (const int frame : candidate.sequence.frames) {
      const std::filesystem::path file = candidate.sequence.files.path(frame);
      read_layout(stills.emplace_back(Sequence{FilePattern::for_input(file), {1}, file.stem()},
                                      candidate.subdirectory, candidate.is_named));
    }
  }
  return stills;
}

// In a farm task, any numbered EXR may be a pass that is still rendering.
void exclude_unrelated_files(PassSelection& selection, bool is_farm_task) {
  const auto get_rank = [](const PassCandidate& candidate) {
    return std::tuple(candidate.is_exr(), candidate.is_numbered(),
                      candidate.sequence.frames.size());
  };
  if (selection.passes.empty()) return;
  const PassCandidate longest = *std::ranges::max_element(selection.passes, {}, get_rank);
  if (!longest.is_numbered()) return;
  const FrameRange span = get_span(longest.sequence);
  const auto is_disjoint = [&](const PassCandidate& candidate) {
    return candidate.sequence.frames.back() < span.first ||
           candidate.sequence.frames.front() > span.last;
  };
  exclude_if(selection, "a single image among the render's sequences",
             [&](const PassCandidate& candidate) {
               const std::vector<int>& frames = candidate.sequence.frames;
               // A pass that has just started rendering has only the first or last frame.
               const bool may_be_pass = !candidate.is_whole_render &&
                                        (frames[0] == span.first || frames[0] == span.last);
               return !candidate.is_numbered() ||
                      (!is_farm_task && !may_be_pass && frames.size() == 1 &&
                       longest.sequence.frames.size() > 2);
             });
  assign_pass_names(selection.passes);
  exclude_if(selection, "a preview of other frames", [&](const PassCandidate& candidate) {
    const bool is_preview =
        has_word(candidate.layout.name.pass, "preview") || is_disjoint(candidate);
    return longest.is_exr() && !candidate.is_exr() && is_preview &&
           candidate.sequence.frames != longest.sequence.frames;
  });
  for (const PassCandidate& candidate : selection.passes) {
    if (!candidate.is_named && !is_farm_task && is_disjoint(candidate))
      reject_separate_shots(longest, candidate);
  }
}

// Rejects separate shots in one directory, which would otherwise be treated as view layers. They
// differ in their shot numbers or, unless `may_be_partial`, in their frame ranges.
void check_view_layers(const std::vector<PassCandidate>& passes, bool may_be_partial) {
  std::map<std::string, const PassCandidate*> longest_passes;  // by view layer
  for (const PassCandidate& candidate : passes) {
    if (candidate.is_named || candidate.layout.name.view_layer.empty()) continue;
    const PassCandidate*& longest = longest_passes[candidate.layout.name.view_layer];
    if (longest == nullptr || candidate.sequence.frames.size() > longest->sequence.frames.size())
      longest = &candidate;
  }
  std::map<std::string, const PassCandidate*> shots;  // by number
  for (const auto& [view_layer, candidate] : longest_passes) {
    const PassCandidate& first = *longest_passes.begin()->second;
    if (!may_be_partial && get_span(candidate->sequence) != get_span(first.sequence))
      reject_separate_shots(first, *candidate);
    const std::string number = find_shot_number(candidate->subdirectory / candidate->sequence.stem);
    if (!number.empty()) shots.emplace(number, candidate);
    if (shots.size() > 1) reject_separate_shots(*shots.begin()->second, *shots.rbegin()->second);
  }
}

}  // namespace

bool is_image(const std::filesystem::path& name) {
  return raster::is_raster_path(name) ||
         contains_token(".exr .sxr .mxr", to_lower_case(name.extension().string()));
}

FileLayout join_layouts(const std::vector<PassCandidate>& candidates) {
  return merge_layouts(
      {std::from_range, candidates | std::views::transform(&PassCandidate::layout)});
}

PassSelection select_passes(std::vector<PassCandidate> candidates, const ShotRequest& request) {
  PassSelection selection{std::move(candidates)};
  std::vector<PassCandidate>& passes = selection.passes;
  exclude_if(selection, "not an image",
             [](const PassCandidate& candidate) { return !is_image(candidate.name()); });
  if (passes.size() > kMaxPasses) {
    throw Error(fmt::format(
        "{}: it has {} sequences, past the limit of {}. Give the directory of one render.",
        request.input.string(), passes.size(), kMaxPasses));
  }
  std::ranges::for_each(passes, read_layout);
  const auto is_sharp_exr = [](const PassCandidate& candidate) {
    return candidate.is_exr() && !candidate.is_earlier_output && candidate.error.empty();
  };
  if (std::ranges::any_of(passes, is_sharp_exr))
    exclude_if(selection, "blurred by an earlier run", &PassCandidate::is_earlier_output);
  if (is_render_of_stills(passes)) {
    passes = split_into_stills(passes);
  } else {
    exclude_unrelated_files(selection, request.job.has_value());
  }
  for (const PassCandidate& candidate : passes) {
    if (candidate.error.empty()) continue;
    throw Error(candidate.error +
                (candidate.is_named ? "" : " To omit it, name the other passes as inputs."));
  }
  assign_pass_names(passes);
  check_view_layers(passes, request.job || !request.frames.empty());
  return selection;
}

}  // namespace moblur::passes
