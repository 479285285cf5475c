#include "commands/mix/plate.h"

#include <algorithm>
#include <array>

#include "commands/options/color_options.h"
#include "commands/options/render_options.h"

namespace moblur {
namespace {

class RenderPlate : public Plate {
 public:
  explicit RenderPlate(passes::FrameFiles render) : render_(std::move(render)) {
    display = render_.layout.main.display;
    for (const passes::Group& group : render_.plan.groups) {
      for (const auto* channels : {&group.beauty, &group.layers}) {
        for (const passes::BlurredChannel& channel : *channels) {
          if (!channel.written) continue;
          mixed_.push_back(channel.id);
          radiance.push_back(render_.channels.at(channel.id));
          channel_names.push_back(channel.id.name);
        }
      }
    }
  }

  EncodeStep rewrite_with(std::span<const Plane> mixed, const passes::OutputFile& file,
                          Log& log) const override {
    passes::Changes changes;
    for (std::size_t i = 0; i < mixed.size(); ++i) changes.radiance[mixed_[i]] = mixed[i];
    return passes::rewrite(render_, changes, file, log);
  }

 private:
  passes::FrameFiles render_;
  std::vector<passes::ChannelId> mixed_;
};

class RasterPlate : public Plate {
 public:
  explicit RasterPlate(passes::PassFile source)
      : source_(std::move(source)), stored_(source_.read_raster()) {
    display = stored_.description.display;
    radiance = raster::to_linear(stored_);
    channel_names = source_.channel_names();
  }

  EncodeStep rewrite_with(std::span<const Plane> mixed, const passes::OutputFile& output,
                          Log& /*log*/) const override {
    const passes::OutputFile file = passes::inherit_blur(output, source_);
    if (raster::has_same_format(path, file.path))
      return passes::rewrite_raster(source_, stored_, radiance, mixed, file);
    std::vector<passes::NewChannel> channels;
    for (int i = 0; i < std::ssize(mixed); ++i)
      channels.push_back({channel_names[i], {mixed[i], get_component(i)}});
    return passes::encode_new(channels, display, passes::get_color_space(stored_.description),
                              stored_.description.bits > 8 ? 16 : 8, file);
  }

 private:
  Component get_component(int index) const {
    constexpr std::array kColors{Component::Red, Component::Green, Component::Blue};
    if (index == stored_.description.alpha) return Component::Coverage;
    return radiance.size() < 3 || index >= 3 ? Component::Gray : kColors[index];
  }

  passes::PassFile source_;
  raster::RasterImage stored_;
};

}  // namespace

void declare_plates(Options& options, PlateOptions& plates) {
  options.begin_group("Files");
  declare_transfer(options, plates.input.transfer);
  declare_keep(options, plates.exr.keep);
  declare_compression(options, plates.exr.compression);
  options.add_text("--views", "LIST", "The views that %V and %v in the names stand for.",
                   plates.input.views);
  declare_layers(options, plates.input.layers, false);
  options.add_text(
      "--beauty", "LAYER",
      "The beauty layer, if the names are ambiguous. This also selects one of several view layers.",
      plates.input.layers.beauty);
  declare_color(options, plates.color);
}

std::unique_ptr<Plate> load_plate(const passes::Input& input, int frame,
                                  const PlateOptions& options, bool rewrite) {
  const std::filesystem::path path = input.patterns.main.path(frame);
  std::unique_ptr<Plate> plate;
  if (raster::is_raster_path(path)) {
    plate = std::make_unique<RasterPlate>(passes::PassFile(path, options.input.transfer));
  } else {
    plate = std::make_unique<RenderPlate>(
        passes::load(input, frame, rewrite ? options.exr.keep : passes::Keep::Blurred));
  }
  plate->path = path;
  return plate;
}

}  // namespace moblur
