#include "io/sequence/frame_list.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "moblur/error.h"
#include "support/fuzz.h"

namespace moblur {
namespace {

using Frames = std::vector<int>;

TEST_CASE("frame lists take the forms that farms use") {
  CHECK(parse_frame_list("7") == Frames{7});
  CHECK(parse_frame_list("0998-1001") == Frames{998, 999, 1000, 1001});
  CHECK(parse_frame_list("1-10x4") == Frames{1, 5, 9});
  CHECK(parse_frame_list("1-7y3") == Frames{2, 3, 5, 6});
  CHECK(parse_frame_list("10-1x4") == Frames{2, 6, 10});
  CHECK(parse_frame_list("10-1x-4") == Frames{2, 6, 10});
  CHECK(parse_frame_list("-3--1") == Frames{-3, -2, -1});
  CHECK(parse_frame_list("-1-1") == Frames{-1, 0, 1});
  CHECK(parse_frame_list(" 5, 1-2 2,") == Frames{1, 2, 5});
}

TEST_CASE("a bad frame list is quoted in its error") {
  for (const char* text : {"a", "1-", "1--", "1x", "1-5x0", "1.5", "1-2-3", "1-3y1", "+"}) {
    CHECK_THROWS_WITH_AS(parse_frame_list(text), doctest::Contains(text), Error);
  }
  CHECK_THROWS_AS(parse_frame_list(""), Error);
  CHECK_THROWS_WITH(parse_frame_list("1:10"), doctest::Contains("colon"));
}

TEST_CASE("frame lists enforce their limits") {
  CHECK(parse_frame_list("1-250000").size() == kMaxFrames);
  CHECK(parse_frame_list("-999999999-999999999x999999999") ==
        Frames{-kMaxFrameNumber, 0, kMaxFrameNumber});
  for (const char* text : {"0-250000", "-999999999-999999999", "1-200000,1-200000y1"}) {
    CHECK_THROWS_WITH(parse_frame_list(text), doctest::Contains("at most 250000"));
  }
  for (const char* text : {"1000000000", "-2147483648", "99999999999999999999999"}) {
    CHECK_THROWS_WITH(parse_frame_list(text), doctest::Contains("up to 999999999"));
  }
}

TEST_CASE("a range is two frames in order") {
  CHECK(parse_frame_range("1001-1100") == FrameRange{1001, 1100});
  CHECK(parse_frame_range("-5--2") == FrameRange{-5, -2});
  CHECK(parse_frame_range("3") == FrameRange{3, 3});
  for (const char* text : {"5-1", "1-5x2", "1,5", ""}) {
    CHECK_THROWS_AS(parse_frame_range(text), Error);
  }
}

TEST_CASE("any set of frames is written as a list that reads back") {
  CHECK(format_frame_list({-3, -2, 1, 3, 5, 9, 20}) == "-3--2,1-5x2,9,20");
  std::mt19937 random(1);
  for (int round = 0; round < test::get_fuzz_round_count(500); ++round) {
    std::set<int> set;
    for (unsigned count = 1 + random() % 30; count > 0; --count) set.insert(random() % 41 - 20);
    const Frames frames(set.begin(), set.end());
    REQUIRE(parse_frame_list(format_frame_list(frames)) == frames);
  }
}

TEST_CASE("fuzz: any text is a valid frame list or an Error") {
  std::mt19937 random(2);
  int accepted = 0;
  for (int round = 0; round < test::get_fuzz_round_count(5000); ++round) {
    const std::string text = test::make_random_text(
        random, {"-", "-", ",", "x", "y", " ", "0", "1", "7", "999999999", "2147483648"}, 6);
    CAPTURE(text);
    Frames frames;
    try {
      frames = parse_frame_list(text);
    } catch (const Error&) {
      continue;
    }
    ++accepted;
    REQUIRE(std::ranges::adjacent_find(frames, std::greater_equal()) == frames.end());
    REQUIRE(parse_frame_list(format_frame_list(frames)) == frames);
  }
  CHECK(accepted > 100);
}

}  // namespace
}  // namespace moblur
