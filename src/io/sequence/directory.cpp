#include "io/sequence/directory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include "io/files/file_status.h"
#include "moblur/error.h"

namespace moblur {
namespace {

namespace fs = std::filesystem;

// Fails quickly on a wrong path, such as a show's root directory.
constexpr std::size_t kMaxEntries = 4'000'000;

struct Name {
  fs::path file;
  NameParts parts;
};

// Blender puts no separator between a pass name and its frame number, so frame 12 of CryptoObject01
// is CryptoObject010012. The number's width is inferred from the other sequences.
void split_merged_digits(std::vector<Name>& names) {
  const auto lacks_separator = [](const NameParts& parts) {
    return !parts.head.empty() && std::isalpha(parts.head.back() & 0xff) != 0;
  };
  // Use each prefix's minimum width, since frame 10000 follows 9999 in every pass.
  std::map<std::string, std::size_t> widths;
  for (const auto& [file, parts] : names) {
    if (!lacks_separator(parts)) continue;
    std::size_t& min_width = widths.try_emplace(parts.head, parts.number.size()).first->second;
    min_width = std::min(min_width, parts.number.size());
  }
  std::map<std::size_t, int> width_counts;
  for (const auto& [head, width] : widths) ++width_counts[width];
  if (width_counts.empty()) return;
  const std::size_t common_width =
      std::ranges::max_element(width_counts, {}, [](const auto& entry) {
        return entry.second;
      })->first;
  for (auto& [file, parts] : names) {
    if (!lacks_separator(parts) || widths[parts.head] <= common_width) continue;
    const std::size_t extra = widths[parts.head] - common_width;
    parts.head += parts.number.substr(0, extra);
    parts.number.erase(0, extra);
  }
}

}  // namespace

std::vector<Sequence> group_into_sequences(const std::vector<fs::path>& files) {
  std::vector<Sequence> sequences;
  std::vector<Name> names;
  for (const fs::path& file : files) {
    if (const auto parts = split_at_frame(file)) {
      names.push_back({file, *parts});
    } else {
      sequences.push_back({FilePattern::for_input(file), {1}, file.stem()});
    }
  }
  split_merged_digits(names);
  std::map<std::tuple<fs::path, std::string, std::string, std::string>, std::vector<std::string>>
      numbers;
  for (const auto& [file, parts] : names)
    numbers[{file.parent_path(), parts.head, parts.fraction, file.extension()}].push_back(
        parts.number);
  for (const auto& [key, number_texts] : numbers) {
    const auto& [directory, head, fraction, extension] = key;
    const std::size_t width = std::ranges::min(number_texts, {}, &std::string::size).size();
    Sequence& sequence = sequences.emplace_back(Sequence{
        {directory / head, static_cast<int>(width), fraction + extension}, {}, head, fraction});
    for (const std::string& number : number_texts) sequence.frames.push_back(std::stoi(number));
    std::ranges::sort(sequence.frames);
    sequence.frames.erase(std::unique(sequence.frames.begin(), sequence.frames.end()),
                          sequence.frames.end());
  }
  std::ranges::sort(sequences, {}, [](const Sequence& sequence) { return sequence.files.text(); });
  return sequences;
}

std::vector<fs::path> list_files(const fs::path& root, const fs::path& skipped) {
  std::set<FileId> visited;
  const auto visit = [&](const fs::path& directory) {
    const std::optional<FileStatus> status = get_file_status(directory);
    return !status || visited.insert(status->id).second;
  };
  std::error_code failure;
  // A link must not lead out to a directory that contains the root.
  for (fs::path ancestor = fs::canonical(root, failure);
       visit(ancestor), ancestor.has_relative_path();)
    ancestor = ancestor.parent_path();
  visit(skipped);

  std::vector<fs::path> files;
  // Real directories come before links, so that a linked one is listed under its own name.
  std::set<std::pair<bool, fs::path>> pending{{false, root}};
  for (bool is_root = true; !pending.empty(); is_root = false) {
    const fs::path directory = pending.extract(pending.begin()).value().second;
    if (!is_root && !visit(directory)) continue;
    for (fs::directory_iterator entry(directory, failure);
         !failure && entry != fs::directory_iterator(); entry.increment(failure)) {
      std::error_code ignored;
      if (entry->path().filename().native().starts_with('.')) continue;
      if (entry->is_directory(ignored)) {
        pending.emplace(entry->is_symlink(ignored), entry->path());
      } else {
        files.push_back(entry->path());
      }
    }
    if (failure) {
      throw Error(
          fmt::format("{}: cannot list the directory: {}. Check the path and its permissions.",
                      directory.string(), failure.message()));
    }
    if (files.size() + visited.size() > kMaxEntries) {
      throw Error(
          fmt::format("{}: it is past the limit of {} files. Give the directory of one render.",
                      root.string(), kMaxEntries));
    }
  }
  return files;
}

}  // namespace moblur
