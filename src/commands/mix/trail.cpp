#include <fmt/format.h>

#include <algorithm>

#include "commands/command.h"
#include "commands/mix/mix.h"
#include "commands/options/shot_options.h"
#include "moblur/accumulate.h"

namespace moblur {
namespace {

class TrailMixer : public Mixer {
 public:
  TrailMixer(int first, double strength, TrailStart start)
      : first_(first), strength_(strength), start_(start) {}

  FrameRange get_source_range(int frame) const override {
    return {std::max(frame - preroll_, std::min(first_, frame)), frame};
  }

  int get_template_frame(int frame) const override { return frame; }
  std::optional<Shutter> get_shutter(int /*frame*/) const override { return std::nullopt; }

  std::int64_t add(int /*frame*/, int source, std::span<const Plane> radiance,
                   bool restart) override {
    // Mid-shot, the first pre-roll frame is the best estimate of the earlier frames.
    if (restart) trail_ = Trail(strength_, source == first_ ? start_ : TrailStart::First);
    const int elapsed = restart ? 1 : source - last_added_;
    last_added_ = source;
    return trail_.add(radiance, elapsed);
  }

  std::vector<Plane> result() const override { return trail_.result(); }

 private:
  int first_;
  double strength_;
  TrailStart start_;
  Trail trail_{strength_};
  int preroll_ = trail_.preroll_frames();
  int last_added_ = 0;
};

// Lists the frames of `range` that are on disk. If `must_be_complete`, also lists both ends of each
// gap, which suffices to fail every frame that depends on it.
std::vector<int> list_trail_sources(const Shot& shot, const FrameRange& range,
                                    bool must_be_complete) {
  std::set<int> sources;
  for (const int frame : shot.on_disk) {
    for (int adjacent = frame - (must_be_complete ? 1 : 0);
         adjacent <= frame + (must_be_complete ? 1 : 0); ++adjacent) {
      if (range.contains(adjacent)) sources.insert(adjacent);
    }
  }
  if (must_be_complete) sources.insert(range.first);
  return {sources.begin(), sources.end()};
}

class TrailCommand : public Command {
 public:
  CommandInfo get_info() const override {
    return {
        .name = "trail",
        .arguments = "IN -o OUT",
        .summary = "leave fading trails, with no vectors",
        .description =
            "Accumulation-buffer blur: each output is mix(frame, previous output, strength), in "
            "linear light. It takes EXR renders and PNG, TIFF and DPX plates. Earlier frames are "
            "read as a pre-roll, so a chunk of a shot matches a run over all of it.",
        .examples = {"moblur trail 'shot.####.exr' --strength 0.7 -o 'trail.####.exr'",
                     "moblur trail 'plate.####.png' --duration 0.5 --fps 24 -o 'trail.####.png'"}};
  }

  void declare(Options& options) override {
    declare_input(options, plates_.input.shot);
    declare_output(options, "The pattern for the frames with trails.", plates_.output);
    declare_chunk(options, plates_.input.shot);
    options.begin_group("Trail");
    Option& strength = options.add_number(
        "--strength", "K", "The weight of the previous output in each frame, below 1.", strength_,
        0, 1);
    Option& duration =
        options.add_number("--duration", "SECONDS",
                           "The time that a trail takes to fade to 1%, instead of --strength.",
                           duration_s_, 0.001, 3600);
    make_mutually_exclusive(strength, duration);
    options.add_number("--fps", "RATE",
                       "Frames per second, for --duration. By default the header's.",
                       frames_per_second_, 0.001, 10000);
    options.add_choice("--start", "What comes before the shot: its first frame, or black.", start_,
                       {{"first", TrailStart::First}, {"black", TrailStart::Black}});
    declare_plates(options, plates_);
  }

  void run(Session& session) override {
    const std::vector<passes::Input> inputs = find_plates(plates_);
    const Shot& shot = inputs[0].shot;
    if (duration_s_) {
      const double rate = frames_per_second_ ? *frames_per_second_
                                             : passes::read_frame_rate(inputs[0], "--duration");
      strength_ = trail_strength(*duration_s_, rate);
      session.log().note(fmt::format("{:g} s at {:g} frames per second is a strength of {:.6g}.",
                                     *duration_s_, rate, strength_));
    } else if (frames_per_second_) {
      session.log().note("--fps has no effect without --duration.");
    }
    if (!shot.files.is_sequence()) {
      session.log().note(
          fmt::format("{}: a still has no earlier frames to leave a trail.", shot.files.text()));
    }
    // With an explicit range, every frame is required. Otherwise the shot is the frames on disk.
    const bool must_be_complete =
        (plates_.input.shot.range || plates_.input.shot.job) && shot.files.is_sequence();
    TrailMixer mixer(must_be_complete ? shot.range.first : shot.on_disk.front(), strength_, start_);
    Job job = make_mix_job(plates_, inputs, shot.frames, mixer, session.log());
    job.sources = list_trail_sources(
        shot, {mixer.get_source_range(shot.frames.front()).first, shot.frames.back()},
        must_be_complete);
    job.frame_inputs = job.inputs;  // so that a requested frame fails if it is missing
    job.fold.continues = true;
    session.run({job});
  }

 private:
  PlateOptions plates_;
  double strength_ = 0.8;
  std::optional<double> duration_s_;
  std::optional<double> frames_per_second_;
  TrailStart start_ = TrailStart::First;
};

}  // namespace

std::unique_ptr<Command> make_trail_command() { return std::make_unique<TrailCommand>(); }

}  // namespace moblur
