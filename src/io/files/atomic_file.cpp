// A file is written under a unique hidden name and then renamed. The writer holds a lock on it,
// which the kernel releases when the process dies, so an unlocked partial file is abandoned.
// Without cross-machine locks a cleanup can fail another write, but two writes can never mix.

#include "io/files/atomic_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <cerrno>
#include <climits>
#include <cstdint>
#include <map>
#include <set>
#include <system_error>
#include <tuple>
#include <vector>

#include "io/files/descriptor.h"
#include "moblur/error.h"

namespace moblur {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPartialSuffix = ".partial";
constexpr std::size_t kRandomDigits = 16;
constexpr int kMaxCreateAttempts = 16;

// Truncates long names, so that the partial file's name stays within 255 bytes.
std::string make_partial_prefix(const fs::path& path) {
  return "." + path.filename().string().substr(0, 200) + ".";
}

fs::path get_directory(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

class PartialFile {
 public:
  explicit PartialFile(const fs::path& target) {
    struct stat replaced{};
    const bool replaces_file = ::stat(target.c_str(), &replaced) == 0;
    // A cleanup may remove the file between its creation and its lock.
    for (int attempt = 1; !create(target, replaces_file ? 0600 : 0666); ++attempt)
      check(attempt < kMaxCreateAttempts);
    if (!replaces_file) return;
    // Failures are ignored: the user may not be in the group, and some file systems have no modes.
    std::ignore = ::fchown(file_.get(), static_cast<uid_t>(-1), replaced.st_gid);
    ::fchmod(file_.get(), replaced.st_mode & ACCESSPERMS);
  }
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile() {
    if (!path_.empty()) ::unlink(path_.c_str());
  }

  void write(std::span<const std::vector<char>> pieces) const {
    std::vector<iovec> vectors;
    for (const auto& piece : pieces) {
      if (!piece.empty()) vectors.push_back({const_cast<char*>(piece.data()), piece.size()});
    }
    for (std::span<iovec> rest = vectors; !rest.empty();) {
      const int count = static_cast<int>(std::min<std::size_t>(rest.size(), IOV_MAX));
      const ssize_t result = ::writev(file_.get(), rest.data(), count);
      check(result >= 0 || errno == EINTR);
      std::size_t written = std::max<ssize_t>(result, 0);
      for (; !rest.empty() && written >= rest.front().iov_len; rest = rest.subspan(1)) {
        written -= rest.front().iov_len;
      }
      if (written > 0) {
        rest.front() = {static_cast<char*>(rest.front().iov_base) + written,
                        rest.front().iov_len - written};
      }
    }
    // Otherwise a power cut could leave a file of zeros. NFS also reports a full disk here.
    check(::fdatasync(file_.get()) == 0);
  }

  void rename_to(const fs::path& target) {
    check(::rename(path_.c_str(), target.c_str()) == 0);
    path_.clear();
  }

 private:
  // Returns whether the file still exists once it is locked.
  bool create(const fs::path& target, mode_t mode) {
    std::uint64_t random = 0;
    check(::getrandom(&random, sizeof random, 0) == sizeof random);
    path_ = get_directory(target) / fmt::format("{}{:0{}x}{}", make_partial_prefix(target), random,
                                                kRandomDigits, kPartialSuffix);
    file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    check(static_cast<bool>(file_));
    ::flock(file_.get(), LOCK_EX);
    return ::access(path_.c_str(), F_OK) == 0 || errno != ENOENT;
  }

  fs::path path_;
  Descriptor file_;
};

const char* get_remedy(int error) {
  if (error == ENOSPC || error == EDQUOT) return "Free some space, or write elsewhere";
  if (error == EFBIG) return "Raise the limit on the size of files, or write elsewhere";
  return "Check the path and the directory's permissions";
}

}  // namespace

void write_atomically(const EncodedFile& file, const std::function<void()>& before_rename) {
  const fs::path& path = file.path;
  try {
    // The rename would replace a device such as /dev/null with a regular file.
    if (fs::is_other(path)) throw std::system_error(ENOTSUP, std::generic_category());
    fs::create_directories(get_directory(path));
    PartialFile partial(path);
    partial.write(file.pieces);
    before_rename();
    partial.rename_to(path);
  } catch (const std::system_error& failure) {
    throw Error(fmt::format("{}: cannot write it: {}. {}.", path.string(), failure.code().message(),
                            get_remedy(failure.code().value())));
  }
}

void remove_abandoned_writes(std::span<const fs::path> paths) {
  std::map<fs::path, std::set<std::string>> prefixes_by_directory;
  for (const fs::path& path : paths)
    prefixes_by_directory[get_directory(path)].insert(make_partial_prefix(path));

  for (const auto& [directory, prefixes] : prefixes_by_directory) {
    std::error_code failure;
    for (fs::directory_iterator entry(directory, failure); entry != fs::directory_iterator();
         entry.increment(failure)) {
      const std::string name = entry->path().filename().string();
      if (!name.ends_with(kPartialSuffix) ||
          !prefixes.contains(name.substr(0, name.size() - kPartialSuffix.size() - kRandomDigits))) {
        continue;
      }
      const Descriptor file(::open(entry->path().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
      if (file && ::flock(file.get(), LOCK_SH | LOCK_NB) == 0) ::unlink(entry->path().c_str());
    }
  }
}

}  // namespace moblur
