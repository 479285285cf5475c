#include "io/sequence/shot.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <ranges>
#include <set>

#include "moblur/error.h"

namespace moblur {
namespace {

namespace fs = std::filesystem;

// Suggests a similar file, since the most common mistake is the number of digits.
std::string format_no_match_remedy(const fs::path& pattern) {
  const fs::path directory = pattern.has_parent_path() ? pattern.parent_path() : ".";
  std::error_code failure;
  const fs::directory_iterator entries(directory, failure);
  if (failure) return "Its directory does not exist";
  const std::string requested_name = pattern.filename().string();
  // Sorted by longest common prefix, then by name.
  std::set<std::pair<std::ptrdiff_t, std::string>> ranked;
  for (const fs::directory_entry& entry : entries) {
    if (entry.path().extension() != pattern.extension()) continue;
    const std::string name = entry.path().filename().string();
    ranked.emplace(name.begin() - std::ranges::mismatch(name, requested_name).in1, name);
  }
  if (ranked.empty()) return "Check the directory and the name";
  return "Check the name and the number of digits: the directory has " + ranked.begin()->second;
}

Shot make_single_file_shot(const FilePattern& file, const ShotRequest& request) {
  std::error_code failure;
  if (fs::is_directory(request.input, failure)) {
    throw Error(fmt::format("{}: it is a directory. Name a file in it, or a sequence like {}.",
                            file.text(), (request.input / "shot.####.exr").string()));
  }
  if (failure) {
    throw Error(fmt::format("{}: cannot open it: {}. Check the path and its permissions.",
                            file.text(), failure.message()));
  }
  const NumberedFile numbered = FilePattern::infer_from_file(request.input)
                                    .value_or(NumberedFile{.pattern = file, .frame = 1});
  Shot shot{.files = numbered.pattern, .frames = {numbered.frame}, .is_single_file = true};
  if (!request.frames.empty() && request.frames != shot.frames) {
    throw Error(fmt::format(
        "{}: it is one file, so --frames cannot choose from it. Put #### for its frame number.",
        file.text()));
  }
  shot.on_disk = shot.files.list_frames_on_disk();
  if (shot.on_disk.empty()) shot.on_disk.push_back(numbered.frame);
  return shot;
}

}  // namespace

std::vector<int> Shot::neighbors(int frame) const {
  std::vector<int> result;
  for (const int neighbor : {frame - 1, frame + 1}) {
    if (files.is_sequence() && range.contains(neighbor)) result.push_back(neighbor);
  }
  return result;
}

std::vector<int> Shot::list_possible_neighbors(int frame) const {
  std::vector<int> result;
  for (const int neighbor : {frame - 1, frame + 1}) {
    if (files.is_sequence() && !is_range_final && !range.contains(neighbor))
      result.push_back(neighbor);
  }
  return result;
}

bool Shot::is_stepped() const {
  if (on_disk.size() < 3) return false;
  int step = INT_MAX;
  for (const auto [frame, next] : std::views::pairwise(on_disk))
    step = std::min(step, next - frame);
  return step > 1 && on_disk.front() - range.first < step && range.last - on_disk.back() < step &&
         std::ranges::all_of(
             on_disk, [&](int frame) { return (frame - on_disk.front()) % step == 0; });
}

std::vector<int> Shot::list_gaps() const {
  std::vector<int> missing;
  for (int frame = range.first; frame <= range.last && missing.size() < kMaxFrames; ++frame) {
    if (!std::binary_search(on_disk.begin(), on_disk.end(), frame)) missing.push_back(frame);
  }
  return missing;
}

Shot find_shot(const ShotRequest& request) {
  return find_shot(request, FilePattern::for_input(request.input), {});
}

Shot find_shot(const ShotRequest& request, const FilePattern& files, std::set<int> more_frames) {
  more_frames.insert_range(files.list_frames_on_disk());
  Shot shot = files.is_sequence() ? Shot{files, request.frames, {std::from_range, more_frames}}
                                  : make_single_file_shot(files, request);
  if (shot.on_disk.empty()) {
    throw Error(fmt::format("{}: no file matches it. {}.", files.text(),
                            format_no_match_remedy(request.input)));
  }
  const std::vector<int>& requested_frames = shot.frames.empty() ? shot.on_disk : shot.frames;
  const FrameRange job =
      request.job.value_or(FrameRange{requested_frames.front(), requested_frames.back()});
  const FrameRange span{std::min({requested_frames.front(), job.first, shot.on_disk.front()}),
                        std::max({requested_frames.back(), job.last, shot.on_disk.back()})};
  shot.range = request.range && shot.files.is_sequence() ? *request.range : span;
  shot.is_range_final = request.range.has_value();

  const auto is_outside_range = [&](int frame) { return !shot.range.contains(frame); };
  std::erase_if(shot.on_disk, is_outside_range);
  if (shot.frames.empty()) shot.frames = shot.on_disk;
  if (shot.frames.empty() || is_outside_range(shot.frames.front()) ||
      is_outside_range(shot.frames.back())) {
    throw Error(fmt::format("{}: frames {} lie outside --shot-range {}-{}. Correct one of the two.",
                            files.text(),
                            shot.frames.empty() ? "on disk" : format_frame_list(shot.frames),
                            shot.range.first, shot.range.last));
  }
  return shot;
}

}  // namespace moblur
