#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "batch/provenance.h"
#include "io/files/atomic_file.h"
#include "io/files/file_status.h"
#include "moblur/error.h"

namespace moblur {

// An invalid request, reported before any output is written. Its exit code is 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

enum class OutputState : std::uint8_t {
  Absent,    // or empty
  Intact,    // as moblur wrote it
  Damaged,   // written by moblur, and since truncated or corrupted
  Modified,  // written by moblur, and since edited
  Foreign,
};

struct OutputStatus {
  OutputState state = OutputState::Foreign;
  std::optional<Provenance> provenance;  // of an intact frame
};

// Validates every file that a command writes. It never replaces an input, and replaces a modified
// or foreign file only after allow_overwrite. get_status, check and write are thread-safe.
class OutputGuard {
 public:
  using Paths = std::vector<std::filesystem::path>;
  // Classifies a regular file that is not empty.
  using Probe = std::function<OutputStatus(const std::filesystem::path&)>;

  explicit OutputGuard(Probe probe) : probe_(std::move(probe)) {}

  // `list_files` is called whenever the inputs are needed, since more may arrive during a run.
  void add_inputs(std::function<Paths()> list_files);
  // For --overwrite. Call it once all inputs are added.
  void allow_overwrite() { may_overwrite_ = true; }

  // Call before a run. Throws UsageError if two of `paths` name one file, or one may not be
  // written.
  void validate(std::span<const std::filesystem::path> paths);
  // Throws Error if the path may not be written now.
  void check(const std::filesystem::path& path);
  // Writes atomically, and repeats the check just before the rename. Throws Error.
  void write(const EncodedFile& file);

  // The result is cached for each version of a file.
  OutputStatus get_status(const std::filesystem::path& path);

 private:
  struct Entry {
    std::optional<FileStatus> approved;  // a file that may be replaced
    std::optional<FileStatus> probed;
    OutputStatus status;
  };

  // Throws Failure unless all `paths` may be written. Marks their current files as replaceable.
  template <class Failure>
  void approve(std::span<const std::filesystem::path> paths);

  Probe probe_;
  std::vector<std::function<Paths()>> input_lists_;
  bool may_overwrite_ = false;
  std::mutex mutex_;  // guards entries_
  std::map<std::string, Entry> entries_;
};

}  // namespace moblur
