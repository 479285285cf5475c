#include "passes/pass_file.h"

#include <OpenEXR/ImfChannelList.h>
#include <OpenEXR/ImfFloatAttribute.h>
#include <OpenEXR/ImfMatrixAttribute.h>
#include <OpenEXR/ImfStringAttribute.h>
#include <OpenEXR/ImfStringVectorAttribute.h>
#include <fmt/format.h>

#include <algorithm>

#include "io/exr/framebuffer.h"

namespace moblur::passes {
namespace {

// The first of the named attributes that any part has with this type.
template <class T>
std::optional<T> find_attribute(const PassFile& file, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    for (const Imf::Header& header : file.headers()) {
      if (const auto* found = header.findTypedAttribute<Imf::TypedAttribute<T>>(name)) {
        return found->value();
      }
    }
  }
  return std::nullopt;
}

std::optional<Camera> find_camera(const PassFile& file) {
  const auto view = find_attribute<Imath::M44f>(file, {"worldToCamera"});
  const auto image = find_attribute<Imath::M44f>(file, {"worldToNDC", "worldToScreen"});
  if (!view || !image) return std::nullopt;
  Camera camera;
  for (int i = 0; i < 16; ++i) {
    camera.world_to_camera[i / 4][i % 4] = (*view)[i / 4][i % 4];
    camera.world_to_image[i / 4][i % 4] = (*image)[i / 4][i % 4];
  }
  return camera;
}

std::string get_channel_name(int index, const raster::RasterSpec& spec) {
  if (index == spec.description.alpha) return "A";
  if (index == 0 && spec.channels < 3) return "Y";
  return index < 3 ? std::string(1, "RGB"[index]) : "channel" + std::to_string(index);
}

Window get_display_window(const PassFile& file) {
  return exr::to_window(file.headers()[0].displayWindow());
}

}  // namespace

PassFile::PassFile(const std::filesystem::path& path, const std::optional<Transfer>& transfer)
    : path_(path), version_(get_file_version(path)) {
  if (!raster::is_raster_path(path)) {
    exr_.emplace(path);
    return;
  }
  const raster::RasterSpec spec = raster::read_spec(path, transfer);
  description_ = spec.description;
  Imf::Header& header = headers_.emplace_back(
      exr::to_box(spec.description.display.empty() ? spec.window : spec.description.display),
      exr::to_box(spec.window));
  header.insert("Software", Imf::StringAttribute(description_.software));
  for (int index = 0; index < spec.channels; ++index) {
    header.channels().insert(channel_names_.emplace_back(get_channel_name(index, spec)),
                             Imf::Channel(Imf::FLOAT));
  }
}

FileLayout PassFile::layout() const {
  FileLayout file{.path = path().string(), .display = exr::to_window(headers()[0].displayWindow())};
  file.views = find_attribute<Imf::StringVector>(*this, {"multiView"}).value_or(file.views);
  file.camera = find_camera(*this);
  file.far_clip = find_attribute<float>(*this, {"arnold/camera/far_clip", "cameraFarClip"});
  for (const Imf::Header& header : headers()) {
    PartLayout& part = file.parts.emplace_back();
    part.index_in_member = static_cast<int>(file.parts.size()) - 1;
    if (header.hasName()) part.name = header.name();
    if (header.hasView() && headers().size() > 1) part.view = header.view();
    if (!part.view.empty() && !std::ranges::contains(file.views, part.view)) {
      file.views.push_back(part.view);
    }
    for (auto channel = header.channels().begin(); channel != header.channels().end(); ++channel) {
      part.channels[channel.name()] = exr::to_sample_type(channel.channel().type);
    }
    for (auto attribute = header.begin(); attribute != header.end(); ++attribute) {
      const auto* text = dynamic_cast<const Imf::StringAttribute*>(&attribute.attribute());
      file.attributes.try_emplace(attribute.name(), text != nullptr ? text->value() : "");
      if (text != nullptr && is_data_marker(attribute.name(), text->value()))
        part.is_marked_as_data = true;
    }
    // A part without a color space inherits that of the first part.
    if (header.find("colorInteropID") == header.end() &&
        header.find("oiio:ColorSpace") == header.end())
      part.is_marked_as_data = file.parts[0].is_marked_as_data;
  }
  return file;
}

raster::RasterImage PassFile::read_raster() const {
  raster::RasterImage stored = raster::read(path_, description_.transfer);
  if (stored.channels.size() != channel_names_.size() ||
      stored.channels[0].window() != exr::to_window(headers_[0].dataWindow())) {
    throw Error(fmt::format("{}: it changed while it was read. Run again.", path_.string()));
  }
  return stored;
}

std::vector<exr::Channel> PassFile::read(int part, const std::vector<std::string>& names,
                                         Interpretation interpretation,
                                         std::span<const int> rows) const {
  if (exr_) return exr_->read(part, names, rows);
  const std::vector<Plane> planes = interpretation == Interpretation::Radiance
                                        ? raster::to_linear(read_raster())
                                        : read_raster().channels;
  std::vector<exr::Channel> channels;
  for (const std::string& name : names)
    channels.push_back(
        {name, planes.at(std::ranges::find(channel_names_, name) - channel_names_.begin())});
  return channels;
}

bool is_aligned(const PassFile& main, const PassFile& other) {
  return get_display_window(main) == get_display_window(other) ||
         main.headers()[0].dataWindow() == other.headers()[0].dataWindow();
}

void check_alignment(const PassFile& main, const PassFile& other, bool may_be_resized) {
  const Window main_display = get_display_window(main);
  const Window other_display = get_display_window(other);
  // Allow one pixel of rounding in either dimension.
  const auto skew = std::abs(std::int64_t{main_display.width()} * other_display.height() -
                             std::int64_t{other_display.width()} * main_display.height());
  const bool resized = main_display.width() != other_display.width() &&
                       skew < std::max(main_display.width() + main_display.height(),
                                       other_display.width() + other_display.height());
  if (is_aligned(main, other) || (may_be_resized && resized)) return;
  throw Error(
      fmt::format("{}: its display window is {}, but that of {} is {}. Render both at one size.",
                  other.path().string(), format_window(other_display), main.path().string(),
                  format_window(main_display)));
}

}  // namespace moblur::passes
