#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "batch/runner.h"
#include "commands/blur_run.h"
#include "commands/options/number_list.h"
#include "commands/options/render_options.h"
#include "commands/options/setting_names.h"
#include "commands/options/shot_options.h"
#include "commands/wedge/statistics.h"
#include "moblur/error.h"

namespace moblur {
namespace {

// Limits memory: the image for every angle is kept until the frame is written.
constexpr std::size_t kMaxAngles = 64;

std::vector<double> parse_angles(const std::string& text) {
  auto angles = parse_numbers(text, {"a list of angles like 0,90,180", 0, Shutter::kMaxAngleDeg});
  if (angles.size() > kMaxAngles) {
    throw Error(
        fmt::format("{} angles were given; expected at most {}.", angles.size(), kMaxAngles));
  }
  return angles;
}

Window parse_crop(const std::string& text) {
  const auto numbers = parse_numbers(text, {"x,y,width,height", 0, 1e6, {4}, true});
  const auto at = [&](int index) { return static_cast<int>(numbers[index]); };
  if (at(2) == 0 || at(3) == 0)
    throw Error(fmt::format("'{}' has a width or height of 0; expected at least 1.", text));
  return {at(0), at(1), at(0) + at(2), at(1) + at(3)};
}

constexpr std::string_view kAngleToken = "{angle}";

std::filesystem::path with_angle(std::string name, double angle_deg) {
  for (std::size_t at = 0; (at = name.find(kAngleToken)) != std::string::npos;) {
    name.replace(at, kAngleToken.size(), fmt::format("{}", angle_deg));
  }
  return name;
}

// Whether the output is one sheet, and not a file for each angle.
bool is_sheet(const std::filesystem::path& output) {
  if (output.string().contains(kAngleToken)) return false;
  if (raster::is_raster_path(output)) return true;
  throw UsageError(fmt::format(
      "{0}: it names neither a sheet nor a file for each angle. Give a name like sheet.png or "
      "sheet.jpg, or like blur_{1}.png or blur_{1}.exr.",
      output.string(), kAngleToken));
}

// Each angle would need its own directory, and one inside the input would be scanned as a pass.
void reject_multi_sequence_exr(const passes::InputOptions& input) {
  std::error_code ignored;
  if (raster::is_raster_path(input.output) ||
      (input.extra_paths.empty() && !std::filesystem::is_directory(input.shot.input, ignored)))
    return;
  throw UsageError(
      fmt::format("{}: a wedge of several sequences cannot be written as EXR. Use the extension "
                  ".png or .jpg, or name one sequence in quotes.",
                  input.output.string()));
}

Viewing make_wedge_viewing(const passes::FrameFiles& render, const passes::Viewer& viewer,
                           const std::optional<Window>& crop, float bloom_threshold) {
  const Window display = render.layout.main.display;
  Viewing viewing = viewer.make_viewing(passes::get_color_space(render), display);
  viewing.pixel_aspect = render.main().headers()[0].pixelAspectRatio();
  viewing.bloom_threshold = bloom_threshold;
  if (crop) {
    viewing.window = intersection(display, {display.x0 + crop->x0, display.y0 + crop->y0,
                                            display.x0 + crop->x1, display.y0 + crop->y1});
  }
  if (viewing.window.empty()) {
    throw Error(fmt::format("{}: --crop lies outside the image's {}x{} pixels.",
                            render.layout.main.path, display.width(), display.height()));
  }
  return viewing;
}

class WedgeCommand : public Command {
 public:
  CommandInfo get_info() const override {
    return {
        .name = "wedge",
        .arguments = "IN -o OUT",
        .summary = "compare shutter angles",
        .description =
            "Blurs a frame at several shutter angles, reading and analyzing it once. It writes a "
            "labeled contact sheet, or with {angle} in OUT the image that a plain run would give "
            "at each angle. Blur spreads a fixed amount of energy, so a small highlight can fall "
            "below the bloom threshold and stop glowing: a table shows how much stays above it. "
            "For a sequence it uses the middle frame, unless --frames is given or OUT is a "
            "sequence too.",
        .examples = {"moblur wedge sharp.1012.exr --angles 0,90,180,360 -o sheet.png",
                     "moblur wedge sharp.1012.exr --crop 640,200,800,450 --mark-lost -o sheet.jpg",
                     "moblur wedge 'sharp.####.exr' --angles 90,180 -o 'sheet.####.jpg'",
                     "moblur wedge render/ --angles 90,180 -o 'w_{angle}.####.png'",
                     "moblur wedge sharp.1012.exr --angles 90,180 -o 'blur_{angle}.exr' --json"}};
  }

  void declare(Options& options) override {
    declare_render(options, request_.input);
    declare_output(options,
                   "A PNG or JPEG sheet, or an image name that contains {angle}. With a frame "
                   "number, every frame gets a wedge.",
                   request_.output);
    options
        .add_parsed("--angles", "LIST", "The shutter angles in degrees, separated by commas.",
                    [this](const std::string& text) { angles_deg_ = parse_angles(text); })
        .default_text = "0,90,180,360";
    options.add_parsed("--crop", "X,Y,W,H",
                       "The pixels to show and to measure, from the image's top left corner.",
                       [this](const std::string& text) { crop_ = parse_crop(text); });
    options.add_number("--bloom-threshold", "LUMINANCE",
                       "The linear luminance above which pixels bloom. --exposure does not affect "
                       "it. Giving it adds the statistics to a sheet.",
                       bloom_threshold_, 0, 1e9);
    options.add_flag("--json", "Prints the statistics as JSON instead of a table.", json_)
        .affects_output = false;
    declare_blur(options, request_);

    SheetStyle& style = style_;
    options.begin_group("Sheet");
    options.add_number("--exposure", "STOPS", "Adjusts the exposure of the images.",
                       style.exposure_stops, -30, 30);
    options.add_choice(
        "--tone",
        "Highlight handling: soft rolls highlights off, and clip leaves them to the view transform "
        "and clamps at 1. By default soft for a sheet of a render with no OpenColorIO config.",
        tone_, {{"soft", Tone::Soft}, {"clip", Tone::Clip}});
    options.add_flag("--mark-lost",
                     "Circles the highlights that have fallen below the bloom threshold, and adds "
                     "the statistics to the sheet.",
                     style.mark_lost);
    options.add_number("--columns", "N", "Panels per row. By default the grid is nearly square.",
                       style.columns, 1, kMaxAngles);
    options.add_number(
        "--panel-width", "PX",
        "The width of each panel. By default the image's width, clamped to the range 320 to 960.",
        style.panel_width_px, 256, SheetStyle::kMaxSidePx);
    options.add_text(
        "--caption", "TEXT",
        "The line at the foot of the sheet, instead of the file's name and the settings.",
        style.caption);
  }

  void run(Session& session) override {
    const bool sheet = is_sheet(request_.output);
    style_.figures = style_.mark_lost || session.is_given("--bloom-threshold");
    request_.is_for_display = true;
    request_.input.output = request_.output;
    reject_multi_sequence_exr(request_.input);
    choose_frame(session.log());
    // Frames are prepared once, for the largest angle.
    request_.settings.shutter.angle_deg = std::ranges::max(angles_deg_);
    const BlurRun run(request_, session);
    Job job = run.make_job();
    // The option values do not distinguish an explicit --bloom-threshold from the default.
    if (sheet && style_.figures) job.settings += " figures";
    for (const passes::Input& input : run.inputs()) {
      for (const double angle_deg : std::span(angles_deg_).first(sheet ? 1 : angles_deg_.size())) {
        job.outputs.push_back(make_output_pattern(input, angle_deg));
      }
    }
    job.process = [&](FrameContext& context) {
      std::vector<EncodeStep> steps;
      for (std::size_t view = 0; view < run.inputs().size(); ++view)
        make_view(run, context, view, steps);
      return steps;
    };
    session.print("");  // reserves standard output, so that no progress is printed there
    session.run({job});
    std::ranges::stable_sort(statistics_, {}, &WedgeStatistics::frame);
    session.print(json_ ? to_json(statistics_, bloom_threshold_)
                        : to_table(statistics_, bloom_threshold_));
  }

 private:
  void choose_frame(Log& log) {
    std::vector<int>& requested_frames = request_.input.shot.frames;
    const std::vector<int> frames = passes::find_inputs(request_.input)[0].shot.frames;
    if (!requested_frames.empty() || frames.size() == 1 ||
        FilePattern(request_.output).is_sequence())
      return;
    requested_frames = {frames[(frames.size() - 1) / 2]};
    log.note(fmt::format("using frame {}, the middle of the shot. --frames selects another.",
                         requested_frames[0]));
  }

  FilePattern make_output_pattern(const passes::Input& input, double angle_deg) const {
    return passes::make_output_pattern(input, with_angle(request_.output, angle_deg));
  }

  SheetStyle make_style(const passes::FrameFiles& render, const Viewing& viewing) const {
    SheetStyle style = style_;
    // A view transform has its own highlight roll-off, and a display-referred image has had one
    // applied.
    const bool is_scene_referred =
        !viewing.view_transform && !passes::get_color_space(render).is_display_referred;
    style.tone = tone_.value_or(is_scene_referred ? Tone::Soft : Tone::Clip);
    if (!style.caption.empty()) return style;
    style.caption = fmt::format("{} · {}", render.main().path().filename().string(),
                                get_name(request_.settings.method, kMethodNames));
    if (style.figures) style.caption += fmt::format(" · bloom threshold {:g}", bloom_threshold_);
    if (style.exposure_stops != 0)
      style.caption += fmt::format(" · exposure {:+g}", style.exposure_stops);
    return style;
  }

  void make_view(const BlurRun& run, FrameContext& context, std::size_t view,
                 std::vector<EncodeStep>& steps) {
    const passes::FrameFiles& render = BlurRun::get_frame_files(context, view);
    const passes::Input& input = run.inputs()[view];
    const Viewing viewing = make_wedge_viewing(render, run.viewer(), crop_, bloom_threshold_);
    std::vector<WedgePanel> first_panels;  // of the first group
    const auto by_angle = run.blur_groups(
        context, view, [&](const auto& frame, const auto& neighbors, const auto& mask) {
          const std::vector<WedgePanel> panels =
              wedge(frame, neighbors, request_.settings, angles_deg_, viewing, mask);
          if (first_panels.empty()) first_panels = panels;
          std::vector<BlurResult> results;
          for (const WedgePanel& panel : panels) results.push_back(panel.blurred);
          return results;
        });
    WedgeStatistics statistics{render.layout.main.path, context.frame};
    for (const WedgePanel& panel : first_panels)
      statistics.rows.push_back({panel.angle_deg, panel.highlights});
    const auto make_raster_file = [&](double angle_deg) {
      Shutter shutter = request_.settings.shutter;
      shutter.angle_deg = angle_deg;
      return passes::inherit_blur(
          {make_output_pattern(input, angle_deg).path(context.frame), {context.frame, shutter}},
          render.main());
    };
    if (is_sheet(request_.output)) {
      steps.push_back(
          passes::encode_raster({contact_sheet(first_panels, viewing, make_style(render, viewing))},
                                make_raster_file(0)));
    } else if (raster::is_raster_path(request_.output)) {
      const Grade grade{style_.exposure_stops, tone_.value_or(Tone::Clip)};
      for (const WedgePanel& panel : first_panels)
        steps.push_back(passes::encode_display_image(panel.beauty, viewing, grade, 16,
                                                     make_raster_file(panel.angle_deg)));
    } else {
      BlurSettings settings = request_.settings;
      for (std::size_t i = 0; i < angles_deg_.size(); ++i) {
        settings.shutter.angle_deg = angles_deg_[i];
        run.write(context, view, by_angle[i], settings,
                  std::array{make_output_pattern(input, angles_deg_[i])}, steps);
      }
    }
    const std::scoped_lock lock(mutex_);
    statistics_.push_back(std::move(statistics));
  }

  BlurRequest request_;
  std::vector<double> angles_deg_{0, 90, 180, 360};
  std::optional<Window> crop_;  // from the display window's top left corner
  float bloom_threshold_ = 1;
  SheetStyle style_;
  std::optional<Tone> tone_;
  bool json_ = false;
  std::mutex mutex_;  // guards statistics_
  std::vector<WedgeStatistics> statistics_;
};

}  // namespace

std::unique_ptr<Command> make_wedge_command() { return std::make_unique<WedgeCommand>(); }

}  // namespace moblur
