#include "io/files/atomic_file.h"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

#include "io/files/descriptor.h"
#include "moblur/error.h"
#include "support/tiny_shot.h"

namespace moblur {
namespace {

using Names = std::vector<std::string>;

void write_text_atomically(const std::filesystem::path& path, std::string_view text) {
  write_atomically(make_encoded_file(path, text));
}

TEST_CASE("thousands of pieces become one file in new directories, under the longest name") {
  const test::TemporaryDirectory directory;
  std::string text;
  for (int index = 0; index < 3000; ++index) text += static_cast<char>('a' + index % 26);
  std::vector<std::vector<char>> pieces(1);
  for (const char& letter : text) pieces.push_back({letter});
  const std::string name(255, 'n');
  write_atomically({directory / "a/b" / name, pieces});
  CHECK(test::read_file(directory / "a/b" / name) == text);
  CHECK(test::list_directory(directory / "a/b") == Names{name});
}

TEST_CASE("a reader always sees one writer's complete file, during concurrent cleanups") {
  const test::TemporaryDirectory directory;
  const std::filesystem::path path = directory / "file";
  const std::string first(100'000, '1');
  const std::string second(50'000, '2');
  write_text_atomically(path, first);
  const auto keep_writing = [&](const std::string& text) {
    for (int round = 0; round < 100; ++round) CHECK_NOTHROW(write_text_atomically(path, text));
  };
  {
    const std::jthread one(keep_writing, first);
    const std::jthread other(keep_writing, second);
    for (int round = 0; round < 200; ++round) {
      remove_abandoned_writes({&path, 1});
      const std::string seen = test::read_file(path);
      REQUIRE((seen == first || seen == second));
    }
  }
  CHECK(test::list_directory(directory.path()) == Names{"file"});
}

TEST_CASE("a cleanup removes only the abandoned writes to its own paths") {
  const test::TemporaryDirectory directory;
  const Names kept{".a.exr.1111111111111111.partial", ".b.exr.0123456789abcdef.partial", ".partial",
                   "a.exr"};
  for (const std::string& name : kept) test::write_file(directory / name, "x");
  test::write_file(directory / ".a.exr.0123456789abcdef.partial", "x");
  const Descriptor live(::open((directory / kept[0]).c_str(), O_WRONLY));
  REQUIRE(::flock(live.get(), LOCK_EX) == 0);
  const std::filesystem::path path = directory / "a.exr";
  remove_abandoned_writes({&path, 1});
  CHECK(test::list_directory(directory.path()) == kept);
}

TEST_CASE("a replaced file keeps its permissions") {
  const test::TemporaryDirectory directory;
  write_text_atomically(directory / "file", "first");
  for (const auto mode : {std::filesystem::perms(0640), std::filesystem::perms(0666)}) {
    std::filesystem::permissions(directory / "file", mode);
    write_text_atomically(directory / "file", "second");
    CHECK(std::filesystem::status(directory / "file").permissions() == mode);
  }
}

TEST_CASE("a write that is canceled before its rename leaves only the old file") {
  const test::TemporaryDirectory directory;
  write_text_atomically(directory / "file", "old");
  CHECK_THROWS_AS(write_atomically(make_encoded_file(directory / "file", "new"),
                                   [] { throw Error("refused"); }),
                  Error);
  CHECK(test::read_file(directory / "file") == "old");
  CHECK(test::list_directory(directory.path()) == Names{"file"});
}

TEST_CASE("only a regular file is ever replaced") {
  const test::TemporaryDirectory directory;
  REQUIRE(::mkfifo((directory / "pipe").c_str(), 0600) == 0);
  std::filesystem::create_directory(directory / "directory");
  CHECK_THROWS_AS(write_text_atomically(directory / "pipe", "x"), Error);
  CHECK_THROWS_AS(write_text_atomically(directory / "directory", "x"), Error);
  CHECK(std::filesystem::is_fifo(directory / "pipe"));
  CHECK(test::list_directory(directory.path()) == Names{"directory", "pipe"});
}

}  // namespace
}  // namespace moblur
