#include <fmt/format.h>

#include <limits>

#include "commands/command.h"
#include "commands/options/render_options.h"
#include "commands/options/shot_options.h"
#include "core/decode/decode.h"
#include "core/motion/field.h"
#include "moblur/dilate.h"
#include "passes/encoding_detection.h"
#include "passes/output.h"

namespace moblur {
namespace {

// Includes z of a 3D velocity, which the blur ignores but which must be dilated with x and y.
std::vector<passes::ChannelId> list_vector_channels(const passes::RenderLayout& layout,
                                                    const passes::Group& group) {
  std::vector<passes::ChannelId> ids;
  for (const passes::LayerChannel& channel : group.vectors->channels) ids.push_back(channel.id);
  for (const passes::Layer& layer : passes::list_layers(layout.motion_file(), ids[0].file)) {
    const auto& all = layer.channels;
    if (all.size() != 3 || ids != std::vector{all[0].id, all[1].id}) continue;
    const bool is_depth = group.depth && group.depth->channels[0].id.name == all[2].id.name;
    if (!is_depth) ids.push_back(all[2].id);
  }
  return ids;
}

// Repairs depth, but sets invalid vectors to NaN. A repaired vector could be selected, and its
// invalid stored value would then be copied. Returns the number of invalid pixels.
std::int64_t invalidate_bad_vectors(MotionField& field, const Window& display) {
  const MotionField raw = field;
  const std::int64_t invalid_count = sanitize(field, display);
  const Window& window = raw.window();
  for (int y = window.y0; y < window.y1 && invalid_count > 0; ++y) {
    for (int x = window.x0; x < window.x1; ++x) {
      if (get_vector(raw, Side::Previous, {x, y}) != get_vector(field, Side::Previous, {x, y}) ||
          get_vector(raw, Side::Next, {x, y}) != get_vector(field, Side::Next, {x, y})) {
        *field.next_x.at<float>(x, y) = std::numeric_limits<float>::quiet_NaN();
      }
    }
  }
  return invalid_count;
}

void dilate_group(const passes::FrameFiles& render, const passes::Group& group, int radius_px,
                  int frame, Log& log, passes::Channels& dilated) {
  const std::vector<passes::ChannelId> ids = list_vector_channels(render.layout, group);
  const passes::Channels stored = render.read({ids.begin(), ids.end()});
  Window window;
  for (const passes::ChannelId& id : ids) window = bounding(window, render.get_data_window(id));
  StoredFrame encoded = render.make_stored_frame(group);
  DecodeFindings ignored;
  MotionField field = decode_motion(encoded, render.convention, window, ignored);
  if (!group.depth) {
    log.warn(
        WarningCode::NoDepth, {frame},
        fmt::format("'{}' has no depth, so the fastest vector is selected.", group.vectors->name));
    field.depth = filled_plane(window, SampleType::Float, 1);
  }
  if (const std::int64_t invalid_count = invalidate_bad_vectors(field, render.layout.main.display);
      invalid_count > 0) {
    log.warn(WarningCode::BadMotion, {frame},
             "pixels with a NaN, infinite or out-of-range vector or depth are not dilated.",
             invalid_count);
  }
  std::vector<Plane> planes;
  for (const passes::ChannelId& id : ids) {
    planes.push_back(
        reframed(stored.at(id), window, static_cast<float>(render.convention.vectors.offset)));
  }
  planes = dilate(field, radius_px, planes);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    // The vectors' file is the one that is rewritten, so its role here is Main.
    dilated[{passes::FileRole::Main, ids[i].part, ids[i].name}] =
        reframed(planes[i], render.get_data_window(ids[i]));
  }
}

class DilateCommand : public Command {
 public:
  CommandInfo get_info() const override {
    return {
        .name = "dilate",
        .arguments = "IN -o OUT",
        .summary = "extend vectors past silhouettes",
        .description =
            "Gives each pixel the vectors of the nearest surface within a radius, for denoisers, "
            "temporal filters and other blurs. At equal depth, the faster vector is selected. The "
            "vectors keep their names and encoding and are copied exactly, and all other channels "
            "are unchanged. With --motion-file, that file is the one that is rewritten.",
        .examples = {"moblur dilate 'sharp.####.exr' --radius 2 -o 'dilated.####.exr'"}};
  }

  void declare(Options& options) override {
    declare_input(options, input_.shot);
    declare_output(options, "The file with dilated vectors, or a pattern for a sequence.", output_);
    options.add_number("--radius", "PX",
                       "The search radius on each side of a pixel. 0 changes nothing.", radius_px_,
                       0, kMaxDilateRadiusPx);
    declare_compression(options, exr_.compression);
    declare_passes(options, input_);
  }

  void run(Session& session) override {
    if (input_.layers.uses_camera_motion())
      throw Error("--motion camera gives no stored vectors to dilate. Name a layer of vectors.");
    passes::check_format(output_, false);
    std::vector<passes::Input> inputs = passes::find_inputs(input_);
    const std::string vectors = inputs[0].patterns.motion.value_or(inputs[0].patterns.main).text();
    if (raster::is_raster_path(vectors))
      throw Error(
          fmt::format("{}: dilate rewrites vectors in EXR files only. Convert it.", vectors));
    passes::FrameFiles first = passes::open_first_readable(inputs[0]);
    passes::resolve_encoding(first, input_, inputs, session.log());
    Job job = passes::make_frame_job(inputs);
    job.settings = job.encoding = passes::format_encoding_flags(inputs[0]);
    for (const passes::Input& input : inputs)
      job.outputs.push_back(passes::make_output_pattern(input, output_));
    job.load = [&](int frame) {
      std::vector<passes::FrameFiles> views;
      for (const passes::Input& input : inputs) {
        passes::require_motion(views.emplace_back(passes::load(input, frame, passes::Keep::All)),
                               input.layers);
      }
      return std::any(std::move(views));
    };
    job.process = [&](FrameContext& context) {
      std::vector<EncodeStep> steps;
      for (std::size_t view = 0; view < inputs.size(); ++view) {
        const passes::FrameFiles& render = context.source<std::vector<passes::FrameFiles>>()[view];
        passes::Changes changes;
        for (const passes::Group& group : render.plan.groups)
          dilate_group(render, group, radius_px_, context.frame, context.log, changes.data);
        const auto& motion_file = inputs[view].patterns.motion;
        const passes::OutputMetadata metadata{context.frame};
        const passes::OutputFile file{job.outputs[view].path(context.frame), metadata, exr_};
        steps.push_back(passes::rewrite(
            motion_file ? passes::FrameFiles(passes::Patterns{*motion_file}, context.frame)
                        : render,
            changes, file, context.log));
      }
      return steps;
    };
    session.run({job});
  }

 private:
  passes::InputOptions input_{.layers = {.scope = passes::Scope::Motion}};
  std::filesystem::path output_;
  passes::ExrOptions exr_;
  int radius_px_ = 2;
};

}  // namespace

std::unique_ptr<Command> make_dilate_command() { return std::make_unique<DilateCommand>(); }

}  // namespace moblur
