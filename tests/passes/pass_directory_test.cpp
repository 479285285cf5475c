// Every pass and frame in a directory is used, or the run fails with an error.

#include <fmt/format.h>
#include <sys/resource.h>

#include "passes/load.h"
#include "passes/read_ahead.h"
#include "support/render_fixture.h"
#include "support/tiny_shot.h"

namespace moblur::test {
namespace {

namespace fs = std::filesystem;

struct DirectoryFixture : RenderFixture {
  DirectoryFixture() { save_frames("render/shot.", 1, 4); }

  // Saves complete renders, or with `is_pass` a single AOV.
  void save_frames(const std::string& prefix, int first, int last, bool is_pass = false) const {
    for (int frame = first; frame <= last; ++frame) {
      exr::Part part = make_tiny_render(frame);
      const Plane plane = part.channels[1].plane;
      if (is_pass) part.channels = {{"R", plane}, {"G", plane}, {"B", plane}};
      save(fmt::format("{}{:04}.exr", prefix, frame), {part});
    }
  }

  std::ptrdiff_t count_outputs() const {
    return std::ranges::count_if(fs::recursive_directory_iterator(*this / "out"),
                                 [](const auto& entry) { return entry.is_regular_file(); });
  }
};

TEST_CASE_FIXTURE(DirectoryFixture, "unrelated stills do not turn a short sequence into stills") {
  for (const char* name : {"shot.0002 (copy).exr", "test.exr", "old.exr", "try.0002.exr"})
    fs::copy_file(*this / "render/shot.0002.exr", *this / "render" / name);
  CHECK(run("render -o out/").err.contains("[pass-left-out]"));
  CHECK(read_attribute("out/shot.0003.exr", "moblur:neighbors") == "2,4");
  CHECK(count_outputs() == 4);
}

TEST_CASE_FIXTURE(DirectoryFixture, "a frame fails if any pass lacks it, the beauty included") {
  save_frames("render/key.", 1, 5, true);
  expect_error("render -o out/ --keep-going", "failed: --frames 4-5");
  for (const int frame : {3, 4, 5}) fs::remove(*this / format_frame_name("render/key", frame));
  expect_error("render -o out/", "key.0003.exr: it is missing");
  fs::remove(*this / "render/key.0002.exr");
  expect_error("render -o out/", "key.0003.exr: it is missing");
  fs::rename(*this / "render/key.0001.exr", *this / "render/key.0002.exr");
  expect_error("render -o out/ --frames 3 --chunk-of 1-4", "key.0003.exr: it is missing");
}

TEST_CASE_FIXTURE(DirectoryFixture, "the output directory may not be that of a pass") {
  save_frames("render/key/shot.", 1, 4, true);
  expect_error("render -o render/key/", "the output directory lies inside the input");
}

TEST_CASE_FIXTURE(DirectoryFixture,
                  "an image that an earlier run copied is not treated as a pass") {
  for (int frame = 1; frame <= 4; ++frame) {
    write_raster(*this / fmt::format("render/Normal.{:04}.png", frame),
                 {std::vector(3, make_random_plane({0, 0, 48, 32}, 1))});
  }
  run("render -o render/first/");
  run("render -o out/");
  CHECK(count_outputs() == 8);
}

TEST_CASE_FIXTURE(DirectoryFixture, "a pass that cannot be read stops the run") {
  for (int frame = 1; frame <= 4; ++frame)
    write_file(*this / format_frame_name("render/key", frame), "text");
  expect_error("render -o out/", "key.0004.exr: it is not an EXR file");
}

TEST_CASE_FIXTURE(DirectoryFixture,
                  "the scan finds each pass once, at any depth and under any name") {
  save_frames("render/a/b/c/d/e/f/key.", 1, 4, true);
  save_frames("render/fill#", 1, 4, true);
  save_frames("elsewhere/rim.", 1, 4, true);
  for (const auto& [target, link] :
       {std::pair(".", "latest"), {"..", "up"}, {"a", "0"}, {"../elsewhere", "linked"}})
    fs::create_directory_symlink(target, *this / "render" / link);
  run("render -o out/");
  CHECK(count_outputs() == 16);
  for (const char* name : {"a/b/c/d/e/f/key.0004.exr", "fill#0004.exr", "linked/rim.0004.exr"})
    CHECK(exists(*this / "out" / name));
}

TEST_CASE_FIXTURE(DirectoryFixture, "separate shots are not treated as view layers") {
  save_frames("show/sh010/beauty.", 1, 3);
  save_frames("show/sh020/beauty.", 1, 3);
  expect_error("show -o out/", "separate shots");
  for (const auto& [first, last] : {std::pair(11, 14), {1, 3}}) {
    save_frames("render/other.", first, last);
    expect_error("render -o out/", "separate shots");
    for (int frame = first; frame <= last; ++frame)
      fs::remove(*this / fmt::format("render/other.{:04}.exr", frame));
  }
  save_frames("layers/sh010_FG.", 1, 2);
  save_frames("layers/sh010_BG.", 1, 2);
  run("layers -o out/");
}

TEST_CASE_FIXTURE(DirectoryFixture, "a low soft limit on open files changes nothing") {
  for (int index = 0; index < 12; ++index)
    save_frames(fmt::format("render/light_{}x.", index), 1, 4, true);
  run("render --renderer generic -o expected/");
  const ProgramResult result =
      run_moblur({*this / "render", "--renderer", "generic", "-o", *this / "out/"}, [] {
        rlimit limit{};
        ::getrlimit(RLIMIT_NOFILE, &limit);
        limit.rlim_cur = 20;
        ::setrlimit(RLIMIT_NOFILE, &limit);
      });
  CHECK(result.exit_code == 0);
  CHECK(read_attribute("out/shot.0002.exr", "moblur:encoding") ==
        read_attribute("expected/shot.0002.exr", "moblur:encoding"));
}

TEST_CASE_FIXTURE(DirectoryFixture,
                  "read-ahead channels are used only for the same version of a file") {
  const passes::Input input = passes::find_inputs({.shot = {*this / "render/shot.####.exr"}})[0];
  passes::ReadAhead cache;
  for (const int frame : {1, 2})
    cache.store_if_needed(input.shot, frame, passes::load(input, frame, passes::Keep::Blurred));
  save("render/shot.0002.exr", {make_tiny_render(7)});
  CHECK_FALSE(cache.take(1, passes::FrameFiles(input, 1)).empty());
  CHECK(cache.take(2, passes::FrameFiles(input, 2)).empty());
}

}  // namespace
}  // namespace moblur::test
