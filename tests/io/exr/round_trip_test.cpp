#include <OpenEXR/ImfPartType.h>
#include <OpenEXR/ImfStringAttribute.h>
#include <doctest/doctest.h>
#include <sys/resource.h>

#include "io/exr/exr.h"
#include "io/files/descriptor.h"
#include "moblur/error.h"
#include "support/image_files.h"
#include "support/planes.h"
#include "support/program.h"
#include "support/temporary_directory.h"

namespace moblur::exr {
namespace {

Part make_noise_part(const Window& window, Imf::Compression compression, bool tiled) {
  Part part{Imf::Header(64, 64)};
  part.header.compression() = compression;
  part.header.setType(tiled ? Imf::TILEDIMAGE : Imf::SCANLINEIMAGE);
  if (tiled) part.header.setTileDescription(Imf::TileDescription(16, 24));
  part.header.insert("note", Imf::StringAttribute("kept"));
  part.channels = {{"G", test::make_random_plane(window, 1, SampleType::Half)},
                   {"Z", test::make_random_plane(window, 2, SampleType::Float)},
                   {"id", test::make_random_plane(window, 3, SampleType::Uint)}};
  return part;
}

void check_equal(const Reader& reader, int index, const Part& part) {
  const auto channels = reader.read_all(index);
  REQUIRE(channels.size() == part.channels.size());
  for (std::size_t i = 0; i < channels.size(); ++i) {
    CHECK(channels[i].name == part.channels[i].name);
    CHECK(test::is_identical(channels[i].plane, part.channels[i].plane));
  }
  const Imf::Header& header = reader.headers()[index];
  CHECK(header.typedAttribute<Imf::StringAttribute>("note").value() == "kept");
  CHECK(header.lineOrder() == part.header.lineOrder());
}

TEST_CASE("every layout round-trips bit for bit, encoded or copied") {
  const test::TemporaryDirectory directory;
  for (const auto compression : {Imf::NO_COMPRESSION, Imf::ZIP_COMPRESSION, Imf::PIZ_COMPRESSION}) {
    for (const bool tiled : {false, true}) {
      for (const auto order : {Imf::INCREASING_Y, Imf::DECREASING_Y}) {
        Part part = make_noise_part({-7, -13, 30, 141}, compression, tiled);
        part.header.lineOrder() = order;
        test::write_exr(directory / "new/first.exr", {part});
        const Reader first(directory / "new/first.exr");
        check_equal(first, 0, part);

        Part copied{first.headers()[0], {}, first.read_chunks(0)};
        Part other = make_noise_part({3, 3, 20, 90}, compression, !tiled);
        copied.header.setName("copied");
        other.header.setName("other");
        test::write_exr(directory / "second.exr", {other, copied});
        const Reader second(directory / "second.exr");
        check_equal(second, 0, other);
        check_equal(second, 1, part);
      }
    }
  }
}

TEST_CASE("a file truncated at any length is an error") {
  const test::TemporaryDirectory directory;
  const auto path = directory / "cut.exr";
  test::write_exr(path, {make_noise_part({0, 0, 3, 40}, Imf::ZIP_COMPRESSION, false)});
  for (auto size = std::filesystem::file_size(path); size-- > 0;) {
    std::filesystem::resize_file(path, size);
    CHECK_THROWS_AS(Reader(path).read_all(0), Error);
  }
}

TEST_CASE("a DWA part with millions of samples in each chunk is written and read whole") {
  const test::TemporaryDirectory directory;
  const Plane gray = filled_plane({0, 0, 16384, 34}, SampleType::Half, 0.5F);
  Part part{Imf::Header(16384, 34)};
  part.header.compression() = Imf::DWAA_COMPRESSION;
  for (int index = 0; index < 120; ++index)
    part.channels.push_back({std::to_string(index / 3) + "." + "RGB"[index % 3], gray});
  test::write_exr(directory / "wide.exr", {part});
  CHECK(test::compute_max_difference(
            gray, Reader(directory / "wide.exr").read(0, {"39.B"})[0].plane) < 0.01);
}

TEST_CASE("a codec that this build lacks is named with the OpenEXR that has it") {
  const test::TemporaryDirectory directory;
  test::write_exr(directory / "in.exr",
                  {make_noise_part({0, 0, 3, 4}, Imf::NO_COMPRESSION, false)});
  std::string bytes = test::read_file(directory / "in.exr");
  const std::size_t value_offset = bytes.find("compression") + 2 * sizeof "compression" + 4;
  for (const auto& [number, expected] :
       {std::pair(12, "lj2k needs 3.5"), {13, "zstd needs 3.5"}, {99, "codec 99"}}) {
    if (number < Imf::NUM_COMPRESSION_METHODS) continue;
    bytes[value_offset] = static_cast<char>(number);
    test::write_file(directory / "in.exr", bytes);
    CHECK_THROWS_WITH_AS(Reader(directory / "in.exr"), doctest::Contains(expected), Unsupported);
  }
}

TEST_CASE("running out of file descriptors is not reported as a damaged file") {
  const test::TemporaryDirectory directory;
  test::write_exr(directory / "in.exr",
                  {make_noise_part({0, 0, 3, 4}, Imf::NO_COMPRESSION, false)});
  rlimit original{};
  ::getrlimit(RLIMIT_NOFILE, &original);
  // One free descriptor passes the first of the reader's two opens.
  for (const int free_count : {0, 1}) {
    const int first_free = Descriptor(::dup(STDOUT_FILENO)).get();
    const rlimit lowered{static_cast<rlim_t>(first_free + free_count), original.rlim_max};
    std::exception_ptr failure;
    ::setrlimit(RLIMIT_NOFILE, &lowered);
    try {
      const Reader reader(directory / "in.exr");
    } catch (...) {
      failure = std::current_exception();
    }
    ::setrlimit(RLIMIT_NOFILE, &original);
    REQUIRE(failure);
    CHECK_THROWS_WITH(std::rethrow_exception(failure), doctest::Contains("(ulimit -Hn)"));
  }
}

}  // namespace
}  // namespace moblur::exr
