#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "io/exr/exr.h"
#include "support/image_files.h"
#include "support/planes.h"
#include "support/program.h"

namespace moblur::test {

using Channels = std::map<std::string, Plane>;

// A temporary directory in which to run the program.
class CliFixture : public TemporaryDirectory {
 public:
  // `command_line` is split at spaces. $renders expands to the directory of the test render.
  ProgramResult run_unchecked(const std::string& command_line) const {
    std::vector<std::string> words;
    std::istringstream stream(command_line);
    for (std::string word; stream >> word;) {
      const std::string alias = "$renders";
      if (word.starts_with(alias)) {
        word.replace(0, alias.size(), MOBLUR_SOURCE_DIR "/testdata/cross");
      }
      words.push_back(word);
    }
    return run_moblur(words, [this] { std::filesystem::current_path(path()); });
  }

  ProgramResult run(const std::string& command_line) const {
    ProgramResult result = run_unchecked(command_line);
    INFO(command_line, "\n", result.err);
    REQUIRE(result.exit_code == 0);
    return result;
  }

  void expect_error(const std::string& command_line, const std::string& words) const {
    const ProgramResult result = run_unchecked(command_line);
    INFO(command_line, "\n", result.err);
    CHECK(result.exit_code != 0);
    CHECK(result.err.contains(words));
  }

  static exr::Part make_part(const Channels& channels, const Window& display) {
    std::vector<exr::Channel> list;
    for (const auto& [name, plane] : channels) list.push_back({name, plane});
    return {Imf::Header(exr::to_box(display), exr::to_box(display)), list};
  }
  void write(const std::string& name, const Channels& channels) const {
    write_exr(*this / name, {make_part(channels, channels.begin()->second.window())});
  }

  Channels read(const std::string& name) const {
    Channels channels;
    for (auto& [channel, plane] : exr::Reader(*this / name).read_all(0)) channels[channel] = plane;
    return channels;
  }

  bool has_same_pixels(const std::string& a, const std::string& b) const {
    return std::ranges::equal(read(a), read(b), [](const auto& left, const auto& right) {
      return left.first == right.first && is_identical(left.second, right.second);
    });
  }
};

}  // namespace moblur::test
