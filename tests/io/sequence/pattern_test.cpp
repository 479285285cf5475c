#include "io/sequence/pattern.h"

#include <doctest/doctest.h>

#include "io/sequence/shot.h"
#include "moblur/error.h"
#include "support/fuzz.h"
#include "support/program.h"

namespace moblur {
namespace {

using Frames = std::vector<int>;

std::string format_path(const char* pattern, int frame) { return FilePattern(pattern).path(frame); }

void touch(const test::TemporaryDirectory& directory, const std::vector<std::string>& names) {
  for (const std::string& name : names) test::write_file(directory / name, "");
}

TEST_CASE("every spelling of four digits names the same files") {
  for (const char* text :
       {"a.####.exr", "a.#.exr", "a.@@@@.exr", "a.%04d.exr", "a.$F4.exr", "a.${F4}.exr"}) {
    CHECK(format_path(text, 12) == "a.0012.exr");
    CHECK(format_path(text, -2) == "a.-002.exr");
    CHECK(format_path(text, 123456) == "a.123456.exr");
  }
  for (const char* text : {"a.@.exr", "a.%d.exr", "a.$F.exr"})
    CHECK(format_path(text, 7) == "a.7.exr");
  CHECK(format_path("a##left.exr", 7) == "a07left.exr");
  CHECK_THROWS_AS(FilePattern("a.%0999999999999d.exr"), Error);
}

TEST_CASE("only the last token of a file's name is its frame") {
  CHECK(format_path("job #1/a@b/%04d/é $F4/s.##.exr", 3) == "job #1/a@b/%04d/é $F4/s.03.exr");
  CHECK(format_path("take##_%04d.exr", 3) == "take##_0003.exr");
  for (const char* text : {"####/a.exr", "logo@2x.exr", "take#3.exr", "50%done.exr", "$FPS.exr",
                           "my%20dog.exr", "a.%V.exr"}) {
    CHECK_FALSE(FilePattern(text).is_sequence());
  }
}

TEST_CASE("frames on disk are those that the pattern would name") {
  const test::TemporaryDirectory directory;
  touch(directory, {"s.0002.exr", "s.-001.exr", "s.10000.exr", "s.3.exr", "s.00004.exr",
                    "s.-000.exr", "s.0005.exr.tmp", "t.0006.exr", "s.99999999999.exr", "s..exr"});
  CHECK(FilePattern(directory / "s.#.exr").list_frames_on_disk() == Frames{-1, 2, 10000});
  CHECK(FilePattern(directory / "none/s.#.exr").list_frames_on_disk().empty());
}

TEST_CASE("a numbered file has siblings, and a version or a take has none") {
  const auto get_next_frame_name = [](const char* name) -> std::string {
    const auto numbered = FilePattern::infer_from_file(name);
    return numbered ? numbered->pattern.path(numbered->frame + 1).string() : "";
  };
  CHECK(get_next_frame_name("d/a#b.0099.exr") == "d/a#b.0100.exr");
  CHECK(get_next_frame_name("0001.exr") == "0002.exr");
  CHECK(get_next_frame_name("Image0001.exr") == "Image0002.exr");
  CHECK(get_next_frame_name("a.-001.exr") == "a.0000.exr");
  CHECK(get_next_frame_name("a-0001.exr") == "a-0002.exr");
  CHECK(get_next_frame_name("a_9.exr") == "a_10.exr");
  for (const char* name : {"a.exr", "a_v003.exr", "V012.exr", "take2.exr", "12/a.exr"}) {
    CHECK(get_next_frame_name(name).empty());
  }
}

TEST_CASE("a shot defaults to the frames on disk") {
  const test::TemporaryDirectory directory;
  touch(directory, {"s.0001.exr", "s.0002.exr", "s.0004.exr", "u.9.exr", "u.10.exr", "odd#.exr"});
  const Shot all = find_shot({directory / "s.####.exr"});
  CHECK(all.frames == Frames{1, 2, 4});
  CHECK(all.list_gaps() == Frames{3});
  CHECK(all.neighbors(1) == Frames{2});
  CHECK(all.neighbors(4) == Frames{3});

  CHECK(find_shot({directory / "s.####.exr", {2}}).neighbors(2) == Frames{1, 3});
  const Shot ranged = find_shot({directory / "s.####.exr", {}, FrameRange{2, 9}});
  CHECK(ranged.frames == Frames{2, 4});
  CHECK(ranged.neighbors(2) == Frames{3});
  CHECK(ranged.neighbors(4) == Frames{3, 5});

  const Shot single = find_shot({directory / "s.0002.exr"});
  CHECK(single.frames == Frames{2});
  CHECK(single.on_disk == Frames{1, 2, 4});
  CHECK(find_shot({directory / "u.10.exr"}).on_disk == Frames{9, 10});
  CHECK(find_shot({directory / "odd#.exr"}).neighbors(1).empty());

  CHECK_THROWS_WITH(find_shot({directory / "s.###.exr"}), doctest::Contains("has s.0001.exr"));
  CHECK_THROWS_WITH(find_shot({directory / "gone.exr"}), doctest::Contains("No such file"));
  CHECK_THROWS_WITH(find_shot({directory.path()}), doctest::Contains("is a directory"));
  CHECK_THROWS_WITH(find_shot({directory / "s.0002.exr", {1, 2}}), doctest::Contains("one file"));
  CHECK_THROWS_WITH(find_shot({directory / "s.#.exr", {1}, FrameRange{2, 9}}),
                    doctest::Contains("outside"));
}

TEST_CASE("fuzz: any pattern finds the frame in a name that it made") {
  std::mt19937 random(3);
  int sequences = 0;
  for (int round = 0; round < test::get_fuzz_round_count(5000); ++round) {
    const std::string text = test::make_random_text(
        random, {"#", "@", "%", "0", "4", "d", "$F", "${F", "}", "/", ".", "-", "v", "é", ".exr"},
        8);
    CAPTURE(text);
    if (const auto numbered = FilePattern::infer_from_file(text)) {
      REQUIRE(numbered->pattern.path(numbered->frame).string() == text);
    }
    FilePattern pattern;
    try {
      pattern = FilePattern(text);
    } catch (const Error&) {
      continue;
    }
    const int frame = static_cast<int>(random() % 40001) - 20000;
    if (pattern.is_sequence()) {
      ++sequences;
      REQUIRE(pattern.match_frame(pattern.path(frame).filename().string()) == frame);
    } else {
      REQUIRE(pattern.path(frame).string() == text);
    }
  }
  CHECK(sequences > 500);
}

}  // namespace
}  // namespace moblur
