#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "support/temporary_directory.h"

namespace moblur::test {

struct ProgramResult {
  int exit_code = 0;  // 128 + its number after a signal
  std::string out;
  std::string err;
};

// The built moblur, running with no standard input.
class Program {
 public:
  // `prepare` runs in the child, to set its directory, limits or environment.
  explicit Program(const std::vector<std::string>& arguments,
                   const std::function<void()>& prepare = {});

  void send(int signal) const;
  ProgramResult wait();

 private:
  TemporaryDirectory streams_;
  pid_t id_ = 0;
};

inline ProgramResult run_moblur(const std::vector<std::string>& arguments,
                                const std::function<void()>& prepare = {}) {
  return Program(arguments, prepare).wait();
}

// Empty if the file is missing.
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, const std::string& bytes);

}  // namespace moblur::test
