#include "io/exr/limits.h"

#include <OpenEXR/ImfRgbaFile.h>
#include <OpenEXR/ImfStandardAttributes.h>
#include <OpenEXR/ImfTiledRgbaFile.h>
#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/resource.h>

#include <array>
#include <cstring>

#include "io/files/descriptor.h"
#include "moblur/error.h"
#include "support/fuzz.h"
#include "support/image_files.h"
#include "support/planes.h"
#include "support/tiny_shot.h"

namespace moblur {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

void check_every_truncation_is_rejected(const fs::path& path) {
  REQUIRE_NOTHROW(exr::Reader{path});
  for (std::uintmax_t size = fs::file_size(path); size-- > 0;) {
    fs::resize_file(path, size);
    CAPTURE(size);
    REQUIRE_THROWS_WITH_AS(exr::Reader{path}, doctest::Contains(path.c_str()), Error);
  }
}

// Overwrites the 32-bit fields that start `skip` bytes after the marker.
std::string patch_fields(std::string bytes, const std::string& marker, int skip,
                         const std::vector<std::int32_t>& fields) {
  std::memcpy(&bytes.at(bytes.find(marker) + marker.size() + skip), fields.data(),
              fields.size() * sizeof fields[0]);
  return bytes;
}

std::string encode_to_bytes(const std::vector<exr::Part>& parts) {
  const test::TemporaryDirectory directory;
  test::write_exr(directory / "file.exr", parts);
  return test::read_file(directory / "file.exr");
}

exr::Part make_part_with_channels(int channels) {
  exr::Part part = test::make_tiny_render(1, 24, 4);
  for (int index = 0; std::ssize(part.channels) < channels; ++index) {
    part.channels.push_back({"ViewLayer.light" + std::to_string(index / 3) + "." + "RGB"[index % 3],
                             part.channels[index % 3].plane});
  }
  return part;
}

void cap_memory() {
// The shadow memory of ASan and TSan is terabytes of address space.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  const rlimit cap{200 << 20, 200 << 20};
  ::setrlimit(RLIMIT_AS, &cap);
#endif
}

TEST_CASE("a file truncated at any length, in any part, is rejected") {
  const test::TemporaryDirectory directory;
  const fs::path path = directory / "cut.exr";
  exr::Part lines = test::make_tiny_render(1, 4, 20);
  lines.channels.resize(1);
  exr::Part tiles = lines;
  tiles.header.setTileDescription(Imf::TileDescription(4, 8));
  test::write_exr(path, {lines});
  check_every_truncation_is_rejected(path);
  lines.header.setName("lines");
  tiles.header.setName("tiles");
  tiles.header.lineOrder() = Imf::DECREASING_Y;
  test::write_exr(path, {lines, tiles});
  check_every_truncation_is_rejected(path);
}

TEST_CASE("every level of a mip-map or rip-map is required") {
  const test::TemporaryDirectory directory;
  const fs::path path = directory / "levels.exr";
  const std::vector<Imf::Rgba> pixels(11 * 3, Imf::Rgba(1, 1, 1));
  for (const auto mode : {Imf::MIPMAP_LEVELS, Imf::RIPMAP_LEVELS}) {
    for (const auto rounding : {Imf::ROUND_DOWN, Imf::ROUND_UP}) {
      {
        Imf::TiledRgbaOutputFile file(path.c_str(), Imf::Header(11, 3), Imf::WRITE_R, 4, 4, mode,
                                      rounding, 0);
        file.setFrameBuffer(pixels.data(), 1, 11);
        for (int level = 0; level < file.numXLevels() * file.numYLevels(); ++level) {
          const int x = level % file.numXLevels();
          const int y = level / file.numXLevels();
          if (!file.isValidLevel(x, y)) continue;
          file.writeTiles(0, file.numXTiles(x) - 1, 0, file.numYTiles(y) - 1, x, y);
        }
      }
      REQUIRE_NOTHROW(exr::Reader{path});
      fs::resize_file(path, fs::file_size(path) - 1);
      CHECK_THROWS_WITH(exr::Reader{path}, doctest::Contains("incomplete"));
    }
  }
}

TEST_CASE("a render that was canceled halfway is incomplete") {
  const test::TemporaryDirectory directory;
  const std::vector<Imf::Rgba> pixels(8 * 64, Imf::Rgba(1, 1, 1));
  {
    Imf::RgbaOutputFile file((directory / "half.exr").c_str(), Imf::Header(8, 64), Imf::WRITE_RGB,
                             0);
    file.setFrameBuffer(pixels.data(), 1, 8);
    file.writePixels(32);
  }
  CHECK_THROWS_WITH(exr::Reader{directory / "half.exr"}, doctest::Contains("incomplete"));
}

TEST_CASE("a file that exceeds a limit is rejected by name, within 200 MB of memory") {
  const test::TemporaryDirectory directory;
  exr::Part part = test::make_tiny_render(1);
  part.header.setTileDescription(Imf::TileDescription(16, 16));
  const std::string good = encode_to_bytes({part});
  const std::string data = "dataWindow\0box2i\0"s;
  const std::string tiles = "tiles\0tiledesc\0"s;
  const std::vector<std::string> files{
      patch_fields(good, data, 4, {0, 0, kMaxSidePx, 9}),
      patch_fields(good, data, 4, {0, 0, 39'999, 39'999}),
      patch_fields(good, data, 4, {INT32_MIN, INT32_MIN, INT32_MAX, INT32_MAX}),
      patch_fields(good, data, 4, {1 << 30, 0, (1 << 30) + 47, 31}),
      patch_fields(good, "displayWindow\0box2i\0"s, 4, {0, 0, 999'999, 999'999}),
      patch_fields(good, "BlenderMultiChannel\0string\0"s, 0, {exr::kMaxHeaderBytes}) +
          std::string(exr::kMaxHeaderBytes, ' '),
      patch_fields(good, tiles, 4, {60'000, 60'000}),
      patch_fields(patch_fields(good, tiles, 4, {1, 1}), data, 4, {0, 0, 19'999, 19'999}),
      encode_to_bytes({make_part_with_channels(kMaxChannels + 1)})};
  const std::vector<std::string> blur{directory / "big.exr", "-o", directory / "out.exr",
                                      "--threads=1"};
  for (const std::string& bytes : files) {
    test::write_file(directory / "big.exr", bytes);
    const test::ProgramResult result = test::run_moblur(blur, cap_memory);
    CAPTURE(result.err);
    CHECK(result.exit_code == 1);
    CHECK(result.err.contains("big.exr"));
    CHECK(result.err.contains("past the limit"));
  }
  test::write_file(directory / "big.exr", good);
  CHECK(test::run_moblur(blur, cap_memory).exit_code == 0);

  const test::ProgramResult oversized =
      test::run_moblur({"a.#.exr", "-o", "b.#.exr", "--frames", "1-999999999"}, cap_memory);
  CHECK(oversized.exit_code == 2);
  CHECK(oversized.err.contains("at most 250000 frames"));
}

TEST_CASE("16K sides and 1,024 channels are blurred") {
  const test::TemporaryDirectory directory;
  for (const exr::Part& part :
       {test::make_tiny_render(1, 16384, 2), test::make_tiny_render(1, 16, 16384),
        make_part_with_channels(1024)}) {
    test::write_exr(directory / "in.exr", {part});
    REQUIRE(test::run_moblur({directory / "in.exr", "-o", directory / "out.exr"}).exit_code == 0);
    const exr::Reader result(directory / "out.exr");
    const exr::Channel& radiance = part.channels[part.channels.size() > 9 ? 1020 : 0];
    CHECK(result.read_all(0).size() == part.channels.size());
    CHECK(test::compute_max_difference(radiance.plane, result.read(0, {radiance.name})[0].plane) >
          0.1);
  }
}

TEST_CASE("a complete but unsupported file is not reported as damaged") {
  const test::TemporaryDirectory directory;
  const auto get_error_text = [&](const std::string& bytes) {
    test::write_file(directory / "odd.exr", bytes);
    return test::run_moblur({directory / "odd.exr", "-o", directory / "out.exr"}).err;
  };
  exr::Part first = test::make_tiny_render(1);
  std::string bytes = encode_to_bytes({first});
  const std::string codec = "compression\0compression\0"s;
  bytes[bytes.find(codec) + codec.size() + 4] = 99;
  CHECK(get_error_text(bytes).contains("its compression is newer"));

  Imf::addChromaticities(first.header, {});
  exr::Part second = first;
  first.header.setName("first");
  second.header.setName("second");
  const std::string messages = get_error_text(patch_fields(
      encode_to_bytes({first, second}), "chromaticities\0chromaticities\0"s, 4, {0x3f000000}));
  CAPTURE(messages);
  CHECK(messages.contains("chromaticities"));
  CHECK_FALSE(messages.contains("copy it again"));
}

TEST_CASE("damaged pixels give one line of error and no image") {
  const test::TinyShot shot({1});
  std::string bytes = test::read_file(shot.input(1));
  bytes.replace(bytes.size() - 200, 100, 100, '\x55');
  test::write_file(shot.input(1), bytes);
  const test::ProgramResult result = shot.blur();
  CHECK(result.exit_code == 1);
  CHECK(result.err.contains("s.0001.exr"));
  CHECK(std::ranges::count(result.err, '\n') == 1);
  CHECK_FALSE(fs::exists(shot.output(1)));
}

TEST_CASE("fuzz: any header opens or gives an Error") {
  const test::TemporaryDirectory directory;
  const fs::path path = directory / "fuzz.exr";
  exr::Part part = test::make_tiny_render(1, 4, 4);
  part.header.setTileDescription(Imf::TileDescription(4, 4));
  const std::string good = encode_to_bytes({part});
  const Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT, 0600));
  std::mt19937 random(5);
  int rejected_count = 0;
  for (int round = 0; round < test::get_fuzz_round_count(3000); ++round) {
    std::string bytes = good;
    for (unsigned count = 1 + random() % 4; count > 0; --count) {
      bytes[random() % bytes.size()] = "\x00\xff\x80\x7f\x10"[random() % 5];
    }
    REQUIRE(::pwrite(file.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes));
    try {
      REQUIRE(exr::Reader(path).headers().size() == 1);
    } catch (const Error&) {
      ++rejected_count;
    }
  }
  CHECK(rejected_count > 300);
}

}  // namespace
}  // namespace moblur
