#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "commands/command.h"
#include "commands/options/color_options.h"
#include "commands/options/number_list.h"
#include "commands/options/render_options.h"
#include "commands/options/shot_options.h"
#include "commands/options/shutter_options.h"
#include "core/image/tiles.h"
#include "moblur/discs.h"
#include "moblur/error.h"
#include "passes/names.h"
#include "passes/output.h"

namespace moblur {
namespace {

constexpr double kMaxSidePx = 16384;
constexpr double kMaxValuePx = DiscScene::kMaxPx;

Window parse_size(const std::string& text) {
  const auto sides = parse_numbers(passes::to_lower_case(text),
                                   {"a size like 1920x1080", 1, kMaxSidePx, {2}, true, 'x'});
  return {0, 0, static_cast<int>(sides[0]), static_cast<int>(sides[1])};
}

Rgb to_color(const double* numbers) {
  return {static_cast<float>(numbers[0]), static_cast<float>(numbers[1]),
          static_cast<float>(numbers[2])};
}

Disc parse_disc(const std::string& text) {
  const auto numbers = parse_numbers(
      text, {"x,y,radius,vx,vy with or without ,r,g,b", -kMaxValuePx, kMaxValuePx, {5, 8}});
  Disc disc{numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]};
  if (disc.radius_px <= 0) throw Error(fmt::format("the radius in '{}' must be above 0.", text));
  if (numbers.size() == 8) disc.color = to_color(&numbers[5]);
  return disc;
}

// Marks a file for the renderer preset that reads it back. Its value is the layout's version.
constexpr const char* kDiscsAttribute = "moblur:discs";

template <class Function>
Plane transform_plane(const Plane& plane, Function function) {
  Plane result(plane.window(), SampleType::Float);
  for_each_band(plane.window(), [&](const Window& band) {
    for (int y = band.y0; y < band.y1; ++y) {
      const auto* row = plane.at<float>(band.x0, y);
      std::transform(row, row + band.width(), result.at<float>(band.x0, y), function);
    }
  });
  return result;
}

// Uses Nuke's channel names with y up. Empty depth is 1e10.
std::vector<passes::NewChannel> make_motion_channels(const MotionField& motion) {
  const auto flip_y = [](float y) { return 0 - y; };
  return {
      {"Z", {transform_plane(motion.depth, [](float depth) { return std::min(depth, 1e10F); })}},
      {"forward.u", {motion.next_x}},
      {"forward.v", {transform_plane(motion.next_y, flip_y)}},
      {"backward.u", {motion.previous_x}},
      {"backward.v", {transform_plane(motion.previous_y, flip_y)}}};
}

bool has_visible_disc(const DiscScene& scene, double time) {
  return std::ranges::any_of(scene.discs, [&](const Disc& disc) {
    const double x = disc.x + disc.velocity_x * time;
    const double y = disc.y + disc.velocity_y * time;
    const Window& window = scene.window;
    return std::hypot(x - std::clamp<double>(x, window.x0, window.x1),
                      y - std::clamp<double>(y, window.y0, window.y1)) < disc.radius_px;
  });
}

class DiscsCommand : public Command {
 public:
  CommandInfo get_info() const override {
    return {.name = "discs",
            .arguments = "-o OUT",
            .summary = "draw moving discs with exact blur",
            .description =
                "Draws moving discs whose blur is computed analytically, not sampled in time. With "
                "no --disc it draws a chart of sizes and speeds. --sharp gives the same scene "
                "unblurred, with depth and vectors, so that a blur or a whole pipeline can be "
                "measured against the exact result.",
            .examples = {"moblur discs -o chart.png",
                         "moblur discs --size 256x128 --disc 100,64,20,60,0,1,0.5,0 -o exact.exr",
                         "moblur discs --sharp --frames 0-2 -o 'sharp.####.exr'"}};
  }

  void declare(Options& options) override {
    DiscScene& scene = scene_;
    declare_output(options,
                   "An EXR, PNG, JPEG, TIFF, DPX or Targa file, or a pattern for a sequence.",
                   output_);
    declare_frames(options, "The frames to draw, like 0-2. By default the first frame alone.",
                   frames_);
    options.add_number("--first-frame", "FRAME",
                       "The frame at which the discs have the positions given by --disc.",
                       first_frame_, -kMaxFrameNumber, kMaxFrameNumber);
    options.add_flag("--sharp", "Draws no blur, and adds depth and vectors.", sharp_);
    options.begin_group("Scene");
    options
        .add_parsed("--size", "WxH", "The image's size in pixels.",
                    [&scene](const std::string& text) { scene.window = parse_size(text); })
        .default_text = fmt::format("{}x{}", scene.window.width(), scene.window.height());
    options
        .add_parsed(
            "--disc", "DISC",
            "x,y,radius,vx,vy[,r,g,b] adds a disc in front of the earlier ones, in pixels from the "
            "top left corner and pixels per frame, with y down. It is white by default.",
            [&scene](const std::string& text) { scene.discs.push_back(parse_disc(text)); })
        .repeats = true;
    options.add_parsed(
        "--background", "R,G,B",
        "A static, opaque background color. By default the background is transparent.",
        [&scene](const std::string& text) {
          scene.background =
              to_color(parse_numbers(text, {"r,g,b", -kMaxValuePx, kMaxValuePx, {3}}).data());
        });
    declare_shutter(options, shutter_, &timing_);
    declare_color(options, color_);
  }

  void run(Session& session) override {
    if (scene_.discs.empty())
      scene_.discs = disc_chart(scene_.window.width(), scene_.window.height()).discs;
    validate(scene_);
    timing_.resolve(nullptr, session.log());
    if (sharp_ && raster::is_raster_path(output_)) {
      throw UsageError(
          fmt::format("{}: its format cannot store the depth and vectors of --sharp; expected the "
                      "extension .exr.",
                      output_.string()));
    }
    passes::check_format(output_);
    if (raster::is_raster_path(output_)) viewer_ = passes::Viewer(color_, session.log());
    Job job = passes::make_frame_job({});
    job.settings = viewer_.settings();
    job.outputs = {FilePattern(output_)};
    job.frames = frames_.empty() ? std::vector{first_frame_} : frames_;
    job.process = [&](FrameContext& context) {
      return std::vector{draw(job.outputs[0].path(context.frame), context, session.log())};
    };
    session.run({job});
  }

 private:
  EncodeStep draw(const std::filesystem::path& path, const FrameContext& context, Log& log) const {
    passes::OutputMetadata metadata{context.frame};
    const double time = context.frame - first_frame_;
    if (!has_visible_disc(scene_, time)) {
      log.note(
          fmt::format("in some frames every disc lies outside the image. --disc gives their "
                      "positions in frame {}, and --first-frame changes that frame.",
                      first_frame_));
    }
    std::vector<Plane> rgba;
    std::vector<passes::NewChannel> channels;
    if (sharp_) {
      const Frame frame = sharp_discs(scene_, time);
      for (const LightChannel& channel : frame.beauty) rgba.push_back(channel.plane);
      channels = make_motion_channels(frame.motion);
      metadata.texts[kDiscsAttribute] = "1";
    } else {
      metadata.shutter = timing_.evaluate(shutter_, context.frame);
      rgba = blurred_discs(scene_, *metadata.shutter, time);
    }
    if (raster::is_raster_path(path)) rgba.pop_back();  // drops alpha, which composites over black
    constexpr std::array kComponents{Component::Red, Component::Green, Component::Blue,
                                     Component::Coverage};
    for (std::size_t c = 0; c < rgba.size(); ++c)
      channels.push_back({std::string(1, "RGBA"[c]), {rgba[c], kComponents[c]}});
    return passes::encode_new(channels, scene_.window, {}, 8, {path, metadata, {}, viewer_});
  }

  DiscScene scene_{.window = {0, 0, 1280, 720}};
  Shutter shutter_;
  ShutterTiming timing_;
  bool sharp_ = false;
  passes::ColorOptions color_;
  passes::Viewer viewer_;
  std::filesystem::path output_;
  std::vector<int> frames_;
  int first_frame_ = 1;  // the scene's time 0
};

}  // namespace

std::unique_ptr<Command> make_discs_command() { return std::make_unique<DiscsCommand>(); }

}  // namespace moblur
