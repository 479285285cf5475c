#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "moblur/plane.h"
#include "moblur/transfer.h"

// Raster images other than EXR: sheets, previews, masks and plates. The first read or write loads
// OpenImageIO, which would otherwise slow every start of the program tenfold.
namespace moblur::raster {

// Coding-independent code points, by ITU-T H.273.
struct CodePoints {
  int primaries = 0;
  int transfer = 0;
  bool is_full_range = true;
};

// An image's metadata. The defaults describe 8-bit sRGB.
struct Description {
  Window display;  // if empty, the planes' window
  int alpha = -1;  // the alpha channel's index, or -1
  bool premultiplied = false;
  int bits = 8;  // of each stored sample
  bool is_float = false;
  Transfer transfer{Curve::Srgb};
  std::optional<CodePoints> code_points;  // of a PNG
  // The TIFF orientation of the stored rows. A RasterImage's planes are always upright.
  int orientation = 1;
  double frames_per_second = 0;  // 0 if unknown
  std::string software;          // what wrote the file
  // The source file's header, whose other fields are carried over on writing.
  std::shared_ptr<const void> source_header;
};

// Gray or R, G, B, and then alpha and any others. The planes share one window and hold the values
// as stored, with integers scaled to 0..1.
struct RasterImage {
  std::vector<Plane> channels;
  Description description;
};

// An image's dimensions and metadata, from its header.
struct RasterSpec {
  Window window;
  int channels = 0;
  Description description;
};

// Whether `path` has a PNG, JPEG, TIFF, DPX or Targa extension.
bool is_raster_path(const std::filesystem::path& path);
bool has_same_format(const std::filesystem::path& a, const std::filesystem::path& b);
bool supports_alpha(const std::filesystem::path& path);
// Whether the format of `path` cannot declare straight alpha.
bool requires_premultiplied(const std::filesystem::path& path);

// Gives float planes. `transfer` overrides the header's. Every failure is an Error that names the
// file.
RasterImage read(const std::filesystem::path& path, const std::optional<Transfer>& transfer = {});
RasterSpec read_spec(const std::filesystem::path& path,
                     const std::optional<Transfer>& transfer = {});

// Encodes `image` in the format of the extension of `path`. Values outside an integer format's
// range are clamped.
std::string encode(const std::filesystem::path& path, const RasterImage& image);

// Converts the channels to premultiplied linear radiance.
std::vector<Plane> to_linear(const RasterImage& image);
// The inverse, in the encoding of `original`. A pixel with straight alpha keeps its original color
// where its new alpha is 0.
RasterImage from_linear(std::span<const Plane> radiance, const RasterImage& original);

}  // namespace moblur::raster
