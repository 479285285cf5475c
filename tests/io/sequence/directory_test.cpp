#include "io/sequence/directory.h"

#include <doctest/doctest.h>

#include <fstream>

#include "io/sequence/fractions.h"
#include "support/temporary_directory.h"

namespace moblur {
namespace {

TEST_CASE("files are grouped into sequences, even with no separator before the frame number") {
  std::string text;
  for (const Sequence& one :
       group_into_sequences({"Image0001.exr", "Image0002.exr", "Crypto000001.exr",
                             "Crypto000002.exr", "Crypto010001.exr", "a/n.9.exr", "a/n.10.exr",
                             "notes.txt", "Vector0001.exr", "ref100.png"})) {
    text += one.files.text() + " " + format_frame_list(one.frames) + "; ";
  }
  CHECK(text ==
        "Crypto00####.exr 1-2; Crypto01####.exr 1; Image####.exr 1-2; Vector####.exr 1; a/n.@.exr "
        "9-10; notes.txt 1; ref###.png 100; ");
}

TEST_CASE("sibling files distinguish a fraction from a frame number") {
  const test::TemporaryDirectory directory;
  for (const char* name : {"a.1001.25.exr", "a.1002.25.exr", "a.1002.exr", "a.1002.5.exr",
                           "b.010.24.exr", "b.010.25.exr"})
    std::ofstream(directory / name).put(' ');
  CHECK(FilePattern::infer_from_file(directory / "a.1002.25.exr")->frame == 1002);
  CHECK(FilePattern::infer_from_file(directory / "b.010.25.exr")->frame == 25);
  CHECK(FilePattern::infer_from_file(directory / "c.010.1001.exr")->frame == 1001);
  CHECK(list_fractional_files(directory / "a.$FF.exr").size() == 4);
  CHECK(list_fractional_files(directory / "a.####.##.exr").size() == 4);
  CHECK(list_fractional_files(directory / "a.####.exr").empty());
  CHECK(with_fraction("x/a.####.##.exr", ".25") == "x/a.####.25.exr");
}

}  // namespace
}  // namespace moblur
