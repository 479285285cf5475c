#include "passes/output.h"

#include <OpenEXR/ImfStandardAttributes.h>
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "batch/runner.h"
#include "io/exr/compression.h"
#include "io/raster/container.h"
#include "passes/names.h"

namespace moblur::passes {
namespace {

namespace fs = std::filesystem;

EncodeStep encode_parts(std::vector<exr::Part> parts, const OutputFile& file) {
  return [path = file.path, metadata = file.metadata,
          parts = std::move(parts)](const Provenance& provenance) mutable {
    add_metadata(metadata, provenance, parts);
    return exr::encode(path, std::move(parts));
  };
}

EncodedFile add_provenance(const fs::path& path, std::string image, const Provenance& provenance) {
  return make_encoded_file(path, raster::add_record(std::move(image), to_json(provenance)));
}

EncodeStep apply_changes(const FrameFiles& render, const PassFile& source, const Changes& changes,
                         const OutputFile& file) {
  const raster::RasterImage stored = source.read_raster();
  const std::vector<Plane> sharp = raster::to_linear(stored);
  const std::vector<std::string>& names = source.channel_names();
  std::vector<Plane> radiance = sharp;
  for (const auto& [id, plane] : changes.radiance) {
    if (&render.locate_part(id).file != &source) continue;
    Plane& channel = radiance[std::ranges::find(names, id.name) - names.begin()];
    channel = reframed(plane, channel.window());
  }
  return rewrite_raster(source, stored, sharp, radiance, file);
}

std::vector<fs::path> list_manifest_files(const std::vector<FilePattern>& inputs, int frame) {
  std::vector<fs::path> paths;
  for (const FilePattern& input : inputs) {
    try {
      const PassFile file(input.path(frame));
      for (const auto& [name, value] : file.layout().attributes) {
        if (is_manifest_file_attribute(name) && !value.empty())
          paths.push_back(file.path().parent_path() / value);
      }
    } catch (const Error&) {
      continue;  // the run reports the frame if it needs it
    }
  }
  return paths;
}

bool has_manifest_files(const Input& input) try {
  return std::ranges::any_of(open_first_readable(input).layout.main.attributes | std::views::keys,
                             is_manifest_file_attribute);
} catch (const Error&) {
  return false;
}

}  // namespace

void check_format(const fs::path& name, bool may_be_raster) {
  // Without an extension, or with a numeric one, the format is EXR.
  const std::string extension = to_lower_case(name.extension().string());
  if (contains_token(".exr .sxr .mxr", extension) || !matches(".[a-z]*", extension)) return;
  if (may_be_raster && raster::is_raster_path(name)) return;
  throw UsageError(fmt::format("{}: {}", name.string(),
                               may_be_raster
                                   ? "that format cannot be written; expected the extension .exr, "
                                     ".png, .jpg, .tif, .dpx or .tga."
                                   : "this output must be an EXR file, with the extension .exr."));
}

Job make_frame_job(const std::vector<Input>& inputs) {
  Job job{.inputs = list_patterns(inputs)};
  if (inputs.empty()) return job;
  if (has_manifest_files(inputs[0]))
    job.list_references = std::bind_front(list_manifest_files, job.inputs);
  job.is_range_final = inputs[0].shot.is_range_final;
  job.frames = job.sources = inputs[0].shot.frames;
  job.get_dependencies = [](int frame) { return FrameDependencies{{frame, frame}}; };
  job.estimate_source_bytes = [files = job.inputs](int frame) {
    return compute_decoded_bytes(files, frame);
  };
  return job;
}

EncodeStep rewrite(const FrameFiles& render, const Changes& changes, const OutputFile& output,
                   Log& log, std::size_t file_index) {
  const PassFile& sharp = render.files()[file_index];
  const OutputFile file = inherit_blur(output, sharp);
  const int frame = file.metadata.frame;
  for (const auto& [code, text] : render.plan.warnings) log.warn(code, {frame}, text);
  if (sharp.exr() == nullptr && raster::has_same_format(sharp.path(), file.path))
    return apply_changes(render, sharp, changes, file);
  if (sharp.exr() == nullptr || raster::is_raster_path(file.path)) {
    std::vector<NewChannel> beauty;
    for (const BlurredChannel& channel : render.plan.groups[0].beauty) {
      const Channels& source_channels =
          changes.radiance.contains(channel.id) ? changes.radiance : render.channels;
      beauty.push_back({channel.id.name, {source_channels.at(channel.id), channel.component}});
    }
    return encode_new(beauty, render.layout.main.display, get_color_space(render), 16, file);
  }
  std::vector<exr::Part> parts = assemble_parts(render, sharp, changes, file.options, frame, log);
  carry_over_attributes(*sharp.exr(), parts, file.path, frame, log);
  return encode_parts(std::move(parts), file);
}

EncodeStep rewrite_raster(const PassFile& source, const raster::RasterImage& stored,
                          std::span<const Plane> sharp, std::span<const Plane> radiance,
                          const OutputFile& file) {
  if (!std::ranges::equal(sharp, radiance, has_same_samples))
    return encode_raster(raster::from_linear(radiance, stored), file);
  return std::bind_front(add_provenance, file.path,
                         raster::split_record(read_whole_file(source.path())).image);
}

OutputFile inherit_blur(OutputFile file, const PassFile& source) {
  file.metadata.earlier_blur = find_recorded_blur(source.headers()[0]);
  return file;
}

EncodeStep encode_new(std::span<const NewChannel> channels, const Window& display,
                      const ColorSpace& space, int bits, const OutputFile& file) {
  if (raster::is_raster_path(file.path)) {
    std::vector<LightChannel> beauty;
    for (const NewChannel& channel : channels) beauty.push_back(channel.radiance);
    return encode_display_image(beauty, file.viewer.make_viewing(space, display), {}, bits, file);
  }
  exr::Part part{Imf::Header(exr::to_box(display), exr::to_box(display))};
  if (!file.options.compression.empty())
    part.header.compression() = exr::parse_compression(file.options.compression);
  for (const auto& [name, radiance] : channels) part.channels.push_back({name, radiance.plane});
  if (space.primaries) Imf::addChromaticities(part.header, *space.primaries);
  return encode_parts({std::move(part)}, file);
}

EncodeStep encode_display_image(std::span<const LightChannel> beauty, const Viewing& viewing,
                                const Grade& grade, int bits, const OutputFile& file) {
  // Move the origin to (0, 0), since programs interpret offsets in raster formats differently.
  const Window target{0, 0, viewing.window.width(), viewing.window.height()};
  StoredAlpha alpha{.premultiplied = raster::requires_premultiplied(file.path)};
  const auto coverage = std::ranges::find(beauty, Component::Coverage, &LightChannel::component);
  if (coverage != beauty.end() && raster::supports_alpha(file.path)) {
    alpha.plane = Plane(target, SampleType::Float);
    read_floats(coverage->plane, viewing.window, alpha.plane.at<float>(0, 0),
                alpha.plane.stride_bytes() / int{sizeof(float)});
  }
  const auto rgb = apply_view_transform(beauty, viewing, grade, target, alpha);
  raster::RasterImage image{{rgb.begin(), rgb.end()},
                            {.premultiplied = alpha.premultiplied, .bits = bits}};
  if (alpha.plane) {
    image.description.alpha = 3;
    image.channels.push_back(alpha.plane);
  }
  return encode_raster(std::move(image), file);
}

EncodeStep encode_raster(raster::RasterImage image, const OutputFile& file) {
  image.description.software = format_software(file.metadata);
  return [path = file.path, image = std::move(image)](const Provenance& provenance) {
    return add_provenance(path, raster::encode(path, image), provenance);
  };
}

}  // namespace moblur::passes
