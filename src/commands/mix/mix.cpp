#include "commands/mix/mix.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/text/name_list.h"
#include "moblur/error.h"

namespace moblur {
namespace {

// One source frame, with a plate for each view.
using Plates = std::vector<std::shared_ptr<const Plate>>;

struct MixResult {
  Plates template_plates;
  std::vector<Plane> radiance;  // of all views, concatenated
  std::vector<Warning> warnings;
};

// The properties that all plates of one mix must share.
struct PlateFormat {
  std::filesystem::path example;
  Window display;
  std::vector<std::string> channel_names;
};

void require_format(const Plate& plate, const PlateFormat& format) {
  const bool same_size = plate.display == format.display;
  if (same_size && plate.channel_names == format.channel_names) return;
  const std::string difference = same_size ? fmt::format("it has other channels ({}); expected {}",
                                                         format_name_list(plate.channel_names, 8),
                                                         format_name_list(format.channel_names, 8))
                                           : fmt::format("its display window is {}; expected {}",
                                                         passes::format_window(plate.display),
                                                         passes::format_window(format.display));
  throw Error(
      fmt::format("{}: {}, as in {}. Render it again, or keep to one shot with --shot-range.",
                  plate.path.string(), difference, format.example.string()));
}

class PlateFold {
 public:
  explicit PlateFold(Mixer& mixer) : mixer_(mixer) {}

  void add(int frame, int source, const Plates& plates, bool restart) {
    if (restart) formats_.clear();
    std::vector<Plane> radiance;
    for (std::size_t view = 0; view < plates.size(); ++view) {
      const Plate& plate = *plates[view];
      if (restart) formats_.push_back({plate.path, plate.display, plate.channel_names});
      require_format(plate, formats_[view]);
      radiance.append_range(plate.radiance);
    }
    std::int64_t count = 0;
    try {
      count = mixer_.add(frame, source, radiance, restart);
    } catch (const Error& failure) {
      throw Error(fmt::format("{}: {}", plates[0]->path.string(), failure.what()));
    }
    if (count > 0)
      warnings_.push_back({WarningCode::BadColor,
                           {source},
                           "NaN or infinite samples are excluded from the mix.",
                           count});
    if (source == mixer_.get_template_frame(frame)) template_plates_ = plates;
  }

  MixResult result() {
    return {std::exchange(template_plates_, {}), mixer_.result(), std::exchange(warnings_, {})};
  }

 private:
  Mixer& mixer_;
  std::vector<Warning> warnings_;  // of the sources since the last result
  std::vector<PlateFormat> formats_;
  Plates template_plates_;
};

}  // namespace

std::vector<passes::Input> find_plates(PlateOptions& options) {
  passes::check_format(options.output);
  if (raster::is_raster_path(options.output)) {
    options.input.layers.scope = passes::Scope::FirstBeauty;
    options.exr.keep = passes::Keep::Blurred;
  }
  return passes::find_inputs(options.input);
}

Job make_mix_job(const PlateOptions& options, const std::vector<passes::Input>& inputs,
                 const std::vector<int>& frames, Mixer& mixer, Log& log) {
  Job job = passes::make_frame_job(inputs);
  job.frames = frames;
  for (const passes::Input& input : inputs)
    job.outputs.push_back(passes::make_output_pattern(input, options.output));
  const passes::Viewer viewer = passes::make_viewer(inputs[0], options.output, options.color, log);
  job.settings = viewer.settings();
  std::set<int> template_frames;
  for (const int frame : frames) template_frames.insert(mixer.get_template_frame(frame));

  job.get_dependencies = [&mixer](int frame) {
    return FrameDependencies{mixer.get_source_range(frame)};
  };
  job.load = [&options, &inputs, template_frames](int frame) {
    Plates plates;
    for (const passes::Input& input : inputs)
      plates.push_back(load_plate(input, frame, options, template_frames.contains(frame)));
    return std::any(plates);
  };
  const auto fold = std::make_shared<PlateFold>(mixer);
  job.fold.add = [fold](int frame, int source, const std::any& loaded, bool restart) {
    fold->add(frame, source, std::any_cast<const Plates&>(loaded), restart);
  };
  job.fold.result = [fold](int /*frame*/) { return std::any(fold->result()); };
  job.process = [&options, &mixer, outputs = job.outputs, viewer](FrameContext& context) {
    const auto& [template_plates, radiance, warnings] =
        std::any_cast<const MixResult&>(context.folded);
    context.log.add_warnings(warnings);
    std::span<const Plane> rest = radiance;
    std::vector<EncodeStep> steps;
    for (std::size_t view = 0; view < template_plates.size(); ++view) {
      const std::size_t count = template_plates[view]->radiance.size();
      steps.push_back(
          template_plates[view]->rewrite_with(rest.first(count),
                                              {outputs[view].path(context.frame),
                                               {context.frame, mixer.get_shutter(context.frame)},
                                               options.exr,
                                               viewer},
                                              context.log));
      rest = rest.subspan(count);
    }
    return steps;
  };
  return job;
}

}  // namespace moblur
