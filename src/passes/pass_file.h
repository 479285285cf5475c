#pragma once

#include <optional>
#include <span>

#include "io/exr/exr.h"
#include "io/files/file_status.h"
#include "io/raster/raster_image.h"
#include "passes/layout.h"

namespace moblur::passes {

// An open file of a render. A raster image is read as if it were an EXR file of one part. Every
// failure is an Error that names it.
class PassFile {
 public:
  // For a raster image, `transfer` overrides the header's transfer function.
  explicit PassFile(const std::filesystem::path& path,
                    const std::optional<Transfer>& transfer = {});

  const std::filesystem::path& path() const { return path_; }
  // The version from just before the file was opened.
  const std::optional<FileVersion>& get_version() const { return version_; }
  const std::vector<Imf::Header>& headers() const { return exr_ ? exr_->headers() : headers_; }
  FileLayout layout() const;

  // Null for a raster image.
  const exr::Reader* exr() const { return exr_ ? &*exr_ : nullptr; }
  // Reads a whole raster image, without color conversion.
  raster::RasterImage read_raster() const;
  const raster::Description& get_description() const { return description_; }
  // A raster image's channel names, in storage order.
  const std::vector<std::string>& channel_names() const { return channel_names_; }

  // Radiance is linear and premultiplied, and Data is as stored. If `rows` is not empty, only those
  // rows need be defined.
  enum class Interpretation : std::uint8_t { Radiance, Data };
  std::vector<exr::Channel> read(int part, const std::vector<std::string>& names,
                                 Interpretation interpretation,
                                 std::span<const int> rows = {}) const;

 private:
  std::filesystem::path path_;
  std::optional<FileVersion> version_;
  raster::Description description_;
  std::optional<exr::Reader> exr_;
  std::vector<Imf::Header> headers_;
  std::vector<std::string> channel_names_;
};

// Whether the files have equal display windows or equal data windows.
bool is_aligned(const PassFile& main, const PassFile& other);

// Throws Error unless the files are aligned or, if `may_be_resized`, have the same aspect ratio.
void check_alignment(const PassFile& main, const PassFile& other, bool may_be_resized = false);

}  // namespace moblur::passes
