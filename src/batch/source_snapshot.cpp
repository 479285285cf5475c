#include "batch/source_snapshot.h"

#include <fmt/format.h>

#include <cerrno>
#include <ranges>
#include <stdexcept>
#include <system_error>

#include "batch/fingerprint.h"

namespace moblur {

SourceSnapshot::SourceSnapshot(const std::vector<FilePattern>& inputs, int frame) {
  for (const FilePattern& input : inputs) {
    const std::string path = input.path(frame);
    const std::optional<FileVersion> version = get_file_version(path);
    const int cause = version ? 0 : errno;
    files_.push_back({path, version});
    byte_count += version ? version->size : 0;
    if (!error.empty() || (version && version->size > 0)) continue;
    // Renderers create an empty placeholder file for a frame in progress.
    is_missing = version || cause == ENOENT;
    error = fmt::format("{}: {}.", path,
                        version      ? "it is incomplete: an empty placeholder"
                        : is_missing ? "it is missing"
                                     : "cannot open it: " + std::generic_category().message(cause));
  }
}

void SourceSnapshot::add_reference(const std::filesystem::path& path) {
  files_.push_back({path, get_file_version(path)});
}

std::uint64_t SourceSnapshot::compute_hash(std::size_t file_count) const {
  std::string description;
  for (const auto& [path, version] :
       files_ | std::views::take(std::min(file_count, files_.size()))) {
    const auto [size, modified_ns] = version.value_or(FileVersion());
    description += fmt::format("{} {} {}\n", path.substr(path.rfind('/') + 1), size, modified_ns);
  }
  return compute_stable_hash(description);
}

void SourceSnapshot::verify() const {
  for (const auto& [path, version] : files_) {
    if (get_file_version(path) == version) continue;
    throw std::runtime_error(
        fmt::format("{}: it changed during the run. Run again with --skip-existing.", path));
  }
}

}  // namespace moblur
