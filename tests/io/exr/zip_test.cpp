// Compares the ZIP fast path with OpenEXR's codec.

#include <OpenEXR/ImfChannelList.h>
#include <OpenEXR/ImfInputFile.h>
#include <OpenEXR/ImfOutputFile.h>
#include <doctest/doctest.h>

#include <fstream>

#include "io/exr/framebuffer.h"
#include "moblur/error.h"
#include "support/image_files.h"
#include "support/planes.h"
#include "support/temporary_directory.h"

namespace moblur::exr {
namespace {

// Noise is stored as it is, and a ramp is deflated.
std::vector<Channel> make_channels(const Window& window, bool noise) {
  const auto plane = [&](SampleType type) {
    return noise
               ? test::make_random_plane(window, 1, type)
               : test::make_plane(window, [](int x, int y) { return (x + 9 + y * y) % 23; }, type);
  };
  return {{"z", plane(SampleType::Float)},
          {"B", plane(SampleType::Half)},
          {"id", plane(SampleType::Uint)}};
}

void write_with_openexr(const std::filesystem::path& path, const Part& part) {
  Imf::Header header = part.header;
  for (const auto& [name, plane] : part.channels)
    header.channels().insert(name, {to_pixel_type(plane.type())});
  Imf::OutputFile file(path.c_str(), header);
  file.setFrameBuffer(make_frame_buffer(part.channels));
  file.writePixels(to_window(header.dataWindow()).height());
}

void check_interoperability(const std::filesystem::path& path, const Part& part) {
  write_with_openexr(path, part);
  const auto subset = Reader(path).read(0, {"id", "B"});
  CHECK(test::is_identical(subset[0].plane, part.channels[2].plane));
  CHECK(test::is_identical(subset[1].plane, part.channels[1].plane));

  test::write_exr(path, {part});
  std::vector<Channel> read = part.channels;
  for (auto& [name, plane] : read) plane = filled_plane(plane.window(), plane.type(), 0);
  Imf::InputFile file(path.c_str());
  file.setFrameBuffer(make_frame_buffer(read));
  file.readPixels(part.header.dataWindow().min.y, part.header.dataWindow().max.y);
  for (std::size_t c = 0; c < read.size(); ++c)
    CHECK(test::is_identical(read[c].plane, part.channels[c].plane));
}

TEST_CASE("OpenEXR reads what we deflate, and we read what it does") {
  const test::TemporaryDirectory directory;
  test::for_each_target([&] {
    for (const auto compression : {Imf::ZIP_COMPRESSION, Imf::ZIPS_COMPRESSION}) {
      for (const Window& window : {Window{0, 0, 1, 1}, {-9, -20, 28, 53}, {3, 1, 67, 18}}) {
        for (const bool noise : {false, true}) {
          Part part{Imf::Header(to_box(window), to_box(window)), make_channels(window, noise)};
          part.header.compression() = compression;
          check_interoperability(directory / "zip.exr", part);
        }
      }
    }
  });
}

TEST_CASE("a changed byte in deflated data is an error") {
  const test::TemporaryDirectory directory;
  const auto path = directory / "zip.exr";
  test::write_exr(path, {{Imf::Header(40, 16), make_channels({0, 0, 40, 16}, false)}});
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  file.seekp(-40, std::ios::end).write("damage", 6).flush();
  CHECK_THROWS_AS(Reader(path).read_all(0), Error);
}

}  // namespace
}  // namespace moblur::exr
