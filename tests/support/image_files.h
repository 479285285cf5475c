#pragma once

// Writes test inputs. These are foreign files to moblur, since they have no record.

#include "io/exr/exr.h"
#include "io/raster/raster_image.h"

namespace moblur::test {

inline void write_exr(const std::filesystem::path& path, const std::vector<exr::Part>& parts) {
  write_atomically(exr::encode(path, parts));
}

inline void write_raster(const std::filesystem::path& path, const raster::RasterImage& image) {
  write_atomically(make_encoded_file(path, raster::encode(path, image)));
}

}  // namespace moblur::test
