#include "io/files/file_status.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "moblur/error.h"

namespace moblur {

namespace fs = std::filesystem;

std::optional<FileStatus> get_file_status(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileStatus{
      {status.st_dev, status.st_ino},
      {status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec},
      S_ISREG(status.st_mode)};
}

std::optional<FileVersion> get_file_version(const fs::path& path) {
  return get_file_status(path).transform([](const FileStatus& status) { return status.version; });
}

std::string read_whole_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) {
    throw_if_out_of_descriptors(path);
    throw Error(fmt::format("{}: cannot open it: {}. Check the path and its permissions.",
                            path.string(), std::generic_category().message(errno)));
  }
  std::string bytes(file.tellg(), '\0');
  file.seekg(0).read(bytes.data(), std::ssize(bytes));
  bytes.resize(file.gcount());
  return bytes;
}

void throw_if_out_of_descriptors(const fs::path& path) {
  if (errno != EMFILE && errno != ENFILE) return;
  throw std::runtime_error(fmt::format(
      "{}: cannot open it: too many open files. Raise the hard limit (ulimit -Hn), or lower "
      "--threads.",
      path.string()));
}

}  // namespace moblur
