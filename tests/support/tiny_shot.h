#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/exr/exr.h"
#include "support/program.h"
#include "support/temporary_directory.h"

namespace moblur::test {

// A frame as Cycles writes it, of a bar that crosses a noisy wall at four pixels per frame.
exr::Part make_tiny_render(int frame, int width = 48, int height = 32);

// The names in a directory, hidden ones too, sorted.
std::vector<std::string> list_directory(const std::filesystem::path& directory);

// Whether two files have the same channels with the same bits in their first parts.
bool has_same_pixels(const std::filesystem::path& a, const std::filesystem::path& b);

// Tiny renders named in/s.####.exr, to be blurred to out/b.####.exr.
class TinyShot {
 public:
  explicit TinyShot(const std::vector<int>& frames, int width = 48, int height = 32);

  void render(int frame) const;
  std::filesystem::path input(int frame) const;
  std::filesystem::path output(int frame) const;
  std::vector<std::string> arguments(const std::vector<std::string>& options = {}) const;
  ProgramResult blur(const std::vector<std::string>& options = {}) const {
    return run_moblur(arguments(options));
  }
  // Blurs with a report, and returns its list of the frames with this status.
  std::string run_and_list_frames(const std::vector<std::string>& options,
                                  const char* status) const;

  TemporaryDirectory directory;

 private:
  int width_;
  int height_;
};

}  // namespace moblur::test
