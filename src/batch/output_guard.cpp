#include "batch/output_guard.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/image/tiles.h"

namespace moblur {
namespace {

namespace fs = std::filesystem;

// Another run may replace a file while it is being probed.
constexpr int kMaxProbeAttempts = 16;

// Canonicalizes paths whose directories may not exist yet, such as "new/../in.exr".
class PathResolver {
 public:
  fs::path resolve(const fs::path& file) {
    const auto [directory, is_new] = directories_.try_emplace(file.parent_path().string());
    if (is_new) {
      std::error_code failure;
      directory->second = fs::weakly_canonical(fs::absolute(file).parent_path(), failure);
      if (failure) directory->second = file.parent_path();
    }
    return directory->second / file.filename();
  }

 private:
  std::map<std::string, fs::path> directories_;
};

bool is_protected(OutputState state) {
  return state == OutputState::Modified || state == OutputState::Foreign;
}

}  // namespace

void OutputGuard::add_inputs(std::function<Paths()> list_files) {
  input_lists_.push_back(std::move(list_files));
}

OutputStatus OutputGuard::get_status(const fs::path& path) {
  for (int attempt = 0; attempt < kMaxProbeAttempts; ++attempt) {
    const std::optional<FileStatus> file = get_file_status(path);
    std::error_code ignored;
    if (!file) return {fs::is_symlink(path, ignored) ? OutputState::Foreign : OutputState::Absent};
    if (!file->is_regular) break;
    if (file->version.size == 0) return {OutputState::Absent};
    std::unique_lock lock(mutex_);
    Entry& entry = entries_[path];
    if (entry.probed == file) return entry.status;
    lock.unlock();
    OutputStatus status = probe_(path);
    if (get_file_status(path) != file) continue;
    lock.lock();
    entry.probed = file;
    return entry.status = std::move(status);
  }
  return {OutputState::Foreign};
}

template <class Failure>
void OutputGuard::approve(std::span<const fs::path> paths) {
  PathResolver resolver;
  std::set<std::string> resolved_paths;
  std::vector<std::optional<FileStatus>> files;
  std::map<FileId, const fs::path*> existing;
  for (const fs::path& path : paths) {
    const fs::path resolved = resolver.resolve(path);
    if (!resolved_paths.insert(resolved).second) {
      throw Failure(
          fmt::format("{}: two outputs have this path. Give each a distinct name.", path.string()));
    }
    const auto& file = files.emplace_back(get_file_status(resolved));
    if (!path.has_filename() || (file && !file->is_regular)) {
      throw Failure(
          fmt::format("{}: it is a directory or a device; expected a regular file as the output.",
                      path.string()));
    }
    if (file) existing.emplace(file->id, &path);
  }
  for (const auto& list_files : input_lists_) {
    for (const fs::path& input : existing.empty() ? Paths() : list_files()) {
      const std::optional<FileStatus> file = get_file_status(input);
      if (!file || !existing.contains(file->id)) continue;
      throw Failure(
          fmt::format("{}: writing it would overwrite the input {}. Choose another output.",
                      existing[file->id]->string(), input.string()));
    }
  }
  std::vector<OutputState> states(may_overwrite_ ? 0 : paths.size());
  parallel_for(static_cast<int>(states.size()),
               [&](int index) { states[index] = get_status(paths[index]).state; });
  if (const auto first = std::ranges::find_if(states, is_protected); first != states.end()) {
    const auto other_count = std::ranges::count_if(states, is_protected) - 1;
    throw Failure(fmt::format(
        "{}: it exists, and {}{}. Choose another output, or give --overwrite.",
        paths[first - states.begin()].string(),
        *first == OutputState::Foreign ? "moblur did not write it, or its metadata is lost"
                                       : "has changed since moblur wrote it",
        other_count > 0 ? fmt::format(". {} more of the outputs cannot be replaced", other_count)
                        : ""));
  }
  const std::scoped_lock lock(mutex_);
  for (std::size_t index = 0; index < paths.size(); ++index) {
    if (files[index]) entries_[paths[index]].approved = files[index];
  }
}

void OutputGuard::validate(std::span<const fs::path> paths) { approve<UsageError>(paths); }

void OutputGuard::check(const fs::path& path) {
  if (const std::optional<FileStatus> file = get_file_status(path)) {
    const std::scoped_lock lock(mutex_);
    if (entries_[path].approved == file) return;
  }
  approve<Error>({&path, 1});
}

void OutputGuard::write(const EncodedFile& file) {
  write_atomically(file, [&] { check(file.path); });
}

}  // namespace moblur
