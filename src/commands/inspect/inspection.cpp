#include "commands/inspect/inspection.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/inspect/drawing.h"
#include "core/image/sampling.h"
#include "core/motion/field.h"
#include "core/pipeline/blur_plan.h"
#include "io/exr/compression.h"
#include "io/raster/raster_image.h"
#include "moblur/error.h"
#include "passes/load.h"
#include "passes/output.h"

namespace moblur {
namespace {

// Slower pixels count as static.
constexpr float kMinSpeedPx = 0.01F;

float get_speed(const MotionField& field, int x, int y) {
  return std::max(length(get_vector(field, Side::Previous, {x, y})),
                  length(get_vector(field, Side::Next, {x, y})));
}

// Reads the frames in order, holding three at a time.
class Inspector {
 public:
  Inspector(const InspectRequest& request, Inspection& result)
      : request_(request), result_(result), input_(result.input), timing_(request.timing) {
    timing_.resolve(&input_, log_);
    input_.layers.scope = passes::Scope::Beauties;
  }

  void run() {
    for (const int frame : input_.shot.frames) {
      try {
        result_.frames.push_back(analyze_frame(frame));
      } catch (const Error& failure) {
        result_.frames.push_back({frame, failure.what()});
      }
    }
    result_.median_speed = select_quantile(speeds_, 0.5);
    result_.speed_99th = select_quantile(speeds_, 0.99);
    result_.notes = log_.notes();
    result_.notes.append_range(input_.exclusion_messages);
    for (const Warning& warning : log_.warnings()) result_.notes.push_back(describe(warning));
  }

  // Call after run().
  void draw(const FilePattern& image_pattern, OutputGuard& guard) {
    const FrameMotion* longest = result_.find_longest_streak_frame();
    if (longest == nullptr) throw Error(result_.frames[0].error);
    for (const FrameMotion& motion : result_.frames) {
      if (!motion.error.empty() || (!image_pattern.is_sequence() && &motion != longest)) continue;
      const EncodeStep encode =
          passes::encode_raster(draw_motion(compute_views(motion.frame), result_.file.display,
                                            get_frame_settings(motion.frame)),
                                {image_pattern.path(motion.frame)});
      guard.write(encode({}));
    }
  }

 private:
  // The classic method skips surface segmentation.
  static constexpr BlurSettings kMotionOnly{.method = Method::Classic};

  BlurSettings get_frame_settings(int frame) const {
    BlurSettings settings = request_.settings;
    settings.shutter = timing_.evaluate(settings.shutter, input_.get_time(frame));
    return settings;
  }

  const passes::PreparedFrameFiles& get_prepared(int frame) {
    if (!renders_.contains(frame))
      renders_.emplace(frame, passes::prepare(input_, frame, passes::Keep::Blurred, kMotionOnly));
    return renders_.at(frame);
  }

  PreparedFrame get_neighbor(const passes::FrameFiles& current, int frame, std::size_t group) try {
    const bool is_usable =
        std::ranges::binary_search(input_.shot.on_disk, frame) &&
        passes::check_neighbor_compatibility(current, get_prepared(frame).render).empty();
    return is_usable ? get_prepared(frame).frames[group] : PreparedFrame();
  } catch (const Error&) {
    return {};
  }

  std::vector<MotionField> compute_fields(int frame) {
    std::erase_if(renders_, [&](const auto& entry) { return std::abs(entry.first - frame) > 1; });
    const passes::PreparedFrameFiles& current = get_prepared(frame);
    for (const auto& [code, text] : current.render.plan.warnings) log_.warn(code, {frame}, text);
    std::vector<MotionField> fields;
    for (std::size_t group = 0; group < current.frames.size(); ++group) {
      Neighbors neighbors;
      for (const Side side : kSides)
        neighbors[side] = get_neighbor(current.render, frame + time_of(side), group);
      const RepairedFrames repaired = repair_frames(current.frames[group], neighbors, kMotionOnly);
      passes::log_motion_warnings(current, group, repaired.report.background,
                                  repaired.report.overruled, frame, log_);
      fields.push_back(repaired.triplet.current().motion);
    }
    return fields;
  }

  std::vector<MotionView> compute_views(int frame) {
    const std::vector<MotionField> fields = compute_fields(frame);
    const passes::PreparedFrameFiles& current = get_prepared(frame);
    std::vector<MotionView> views;
    for (std::size_t group = 0; group < fields.size(); ++group) {
      Neighbors neighbors;
      for (const Side side : kSides)
        neighbors[side] = get_neighbor(current.render, frame + time_of(side), group);
      const BlurSettings settings = get_frame_settings(frame);
      const RepairedFrames repaired = repair_frames(current.frames[group], neighbors, settings);
      views.push_back({fields[group], estimate_illumination_flow(repaired, settings)});
    }
    return views;
  }

  FrameMotion analyze_frame(int frame) {
    FrameMotion motion{frame};
    double sampled = 0;
    const std::size_t before = speeds_.size();
    for (const MotionField& field : compute_fields(frame)) {
      motion.max_speed = std::max<double>(motion.max_speed, max_speed_px(field));
      motion.longest_streak_px = std::max<double>(
          motion.longest_streak_px, longest_streak_px(field, get_frame_settings(frame)));
      for_each_grid_pixel(field.window(), 10'000, [&](int x, int y) {
        ++sampled;
        if (get_speed(field, x, y) > kMinSpeedPx) speeds_.push_back(get_speed(field, x, y));
      });
    }
    motion.moving_fraction = static_cast<double>(speeds_.size() - before) / std::max(sampled, 1.0);
    for (const PreparedFrame& prepared_frame : get_prepared(frame).frames)
      motion.repaired_pixels += prepared_frame.repaired_pixels();
    for (const DecodeFindings& found : get_prepared(frame).findings)
      motion.clamped_pixels += found.clamped_pixels;
    return motion;
  }

  const InspectRequest& request_;
  Inspection& result_;
  passes::Input input_;
  ShutterTiming timing_;
  Log log_;
  std::map<int, passes::PreparedFrameFiles> renders_;
  std::vector<float> speeds_;
};

void describe_file(const passes::FrameFiles& first, Inspection& result) {
  result.file = first.layout.main;
  for (const passes::PassFile& file : first.files()) {
    for (const Imf::Header& header : file.headers()) {
      result.data_windows.push_back(exr::to_window(header.dataWindow()));
      result.compressions.emplace_back(
          file.exr() != nullptr ? exr::get_compression_name(header.compression()) : "picture");
    }
  }
  // Fallback entries, replaced if make_plan succeeds.
  for (const passes::Layer& layer : passes::list_layers(result.file, passes::FileRole::Main)) {
    passes::LayerAction& layer_action = result.plan.layer_actions.emplace_back(
        passes::LayerAction{layer.name, layer.view, {}, false, "unknown"});
    for (const passes::LayerChannel& channel : layer.channels)
      layer_action.channels.push_back(channel.id.name);
  }
}

// Returns a job that lists the inputs and one output image per view, for output validation.
Job make_inspect_job(const std::vector<passes::Input>& inputs, const std::filesystem::path& image) {
  Job job = passes::make_frame_job(inputs);
  for (const passes::Input& input : inputs)
    job.outputs.push_back(passes::make_output_pattern(input, image));
  if (!job.outputs[0].is_sequence()) job.frames.resize(1);
  return job;
}

}  // namespace

const FrameMotion* Inspection::find_longest_streak_frame() const {
  const auto best = std::ranges::max_element(frames, {}, [](const FrameMotion& motion) {
    return motion.error.empty() ? motion.longest_streak_px : -1;
  });
  return best != frames.end() && best->error.empty() ? &*best : nullptr;
}

Totals compute_totals(const Inspection& inspection) {
  Totals totals;
  for (const FrameMotion& frame : inspection.frames) {
    if (!frame.error.empty()) totals.unreadable.push_back(frame.frame);
    totals.moving_fraction += frame.moving_fraction;
    totals.max_speed = std::max(totals.max_speed, frame.max_speed);
    totals.repaired_pixels += frame.repaired_pixels;
    totals.clamped_pixels += frame.clamped_pixels;
  }
  totals.moving_fraction /=
      std::max<double>(inspection.frames.size() - totals.unreadable.size(), 1);
  return totals;
}

std::vector<std::string> list_channel_names(const std::optional<passes::Layer>& layer) {
  std::vector<std::string> names;
  for (const auto& channel : layer.value_or(passes::Layer()).channels)
    names.push_back(channel.id.name);
  return names;
}

std::vector<Inspection> inspect(const InspectRequest& request, Session& session) {
  validate(request.settings);
  if (!request.image.empty() && !raster::is_raster_path(request.image)) {
    throw UsageError(fmt::format(
        "{}: unsupported format for the -o of inspect; expected the extension .png, .jpg or .tif.",
        request.image.string()));
  }
  std::vector<passes::Input> inputs = passes::find_inputs(request.input);
  OutputGuard* guard =
      request.image.empty()
          ? nullptr
          : &session.validate_outputs(std::array{make_inspect_job(inputs, request.image)});
  std::vector<Inspection> results;
  passes::EncodingDetection detection;  // detected on the first view, and shared by all
  for (const passes::Input& input : inputs) {
    passes::FrameFiles first = passes::open_first_readable(input);
    Inspection& result = results.emplace_back(Inspection{input});
    describe_file(first, result);
    try {
      result.plan = first.plan = passes::make_plan(first.layout, input.layers);
      if (results.size() == 1) detection = passes::detect_encoding(first, request.input, inputs);
      result.input = input;
      result.detection = detection;
      passes::require_motion(first, request.input.layers);
    } catch (const Error& failure) {
      if (!request.image.empty()) throw;
      result.problem = failure.what();
    }
    if (result.problem.empty()) {
      Inspector inspector(request, result);
      inspector.run();
      if (guard != nullptr)
        inspector.draw(passes::make_output_pattern(input, request.image), *guard);
    } else {
      result.notes = input.exclusion_messages;
    }
    try {
      passes::reject_if_blurred(first);
    } catch (const Error& failure) {
      result.problem = failure.what();
    }
  }
  return results;
}

}  // namespace moblur
