#pragma once

// Encodes outputs. The path's extension selects EXR or a raster format.

#include <filesystem>
#include <span>
#include <vector>

#include "batch/job.h"
#include "core/review/view_transform.h"
#include "io/raster/raster_image.h"
#include "passes/attributes.h"
#include "passes/parts.h"
#include "passes/viewer.h"

namespace moblur::passes {

struct OutputFile {
  std::filesystem::path path;
  OutputMetadata metadata;
  ExrOptions options;
  Viewer viewer;
};

// Throws UsageError unless `name` is an EXR path, or a raster path and `may_be_raster` is true.
void check_format(const std::filesystem::path& name, bool may_be_raster = true);

// Returns a job in which each output frame depends on the same frame of `inputs`.
Job make_frame_job(const std::vector<Input>& inputs);

// Encodes file `file_index` of `render` with `changes` applied. If the format changes, only the
// first group's beauty is written.
EncodeStep rewrite(const FrameFiles& render, const Changes& changes, const OutputFile& output,
                   Log& log, std::size_t file_index = 0);

// Encodes `source` with `radiance` as its pixels. `stored` is its stored image and `sharp` the
// linearized one. If `radiance` equals `sharp`, the file's bytes are copied.
EncodeStep rewrite_raster(const PassFile& source, const raster::RasterImage& stored,
                          std::span<const Plane> sharp, std::span<const Plane> radiance,
                          const OutputFile& file);

// Returns `file` with the recorded blur of `source` in its metadata.
OutputFile inherit_blur(OutputFile file, const PassFile& source);

struct NewChannel {
  std::string name;
  LightChannel radiance;
};

// Encodes `channels` as a new file. For a raster format, file.viewer supplies the view transform.
EncodeStep encode_new(std::span<const NewChannel> channels, const Window& display,
                      const ColorSpace& space, int bits, const OutputFile& file);

// Encodes viewing.window for display, with alpha and `bits` per sample if the format supports them.
EncodeStep encode_display_image(std::span<const LightChannel> beauty, const Viewing& viewing,
                                const Grade& grade, int bits, const OutputFile& file);

// Encodes `image` without color conversion.
EncodeStep encode_raster(raster::RasterImage image, const OutputFile& file);

}  // namespace moblur::passes
