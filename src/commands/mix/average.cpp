#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "commands/command.h"
#include "commands/mix/mix.h"
#include "commands/options/shot_options.h"
#include "commands/options/shutter_options.h"
#include "moblur/accumulate.h"

namespace moblur {
namespace {

constexpr int kMaxSubframes = 4096;

class SubframeMixer : public Mixer {
 public:
  SubframeMixer(const FrameRange& range, int count, int first_frame, const Shutter& shutter,
                const ShutterTiming& timing)
      : range_(range),
        count_(count),
        first_frame_(first_frame),
        shutter_(shutter),
        timing_(timing) {}

  int count_extra_subframes() const { return (range_.last - range_.first + 1) % count_; }

  // Lists the output frames that the subframe range fully spans and whose shutter overlaps it.
  std::vector<int> list_possible_frames() const {
    const auto frame_count = std::min<int>((range_.last - range_.first + 1) / count_, kMaxFrames);
    std::vector<int> frames;
    for (int frame = first_frame_; frame < first_frame_ + frame_count; ++frame) {
      if (get_source_range(frame).first <= get_source_range(frame).last) frames.push_back(frame);
    }
    return frames;
  }

  bool is_shutter_truncated(int frame) const {
    return get_source_range(frame).last - get_source_range(frame).first + 1 <
           std::ssize(compute_weights(frame));
  }

  FrameRange get_source_range(int frame) const override {
    const std::vector<SubframeWeight> open_weights = compute_weights(frame);
    return {std::max(get_first_subframe(frame) + open_weights.front().index, range_.first),
            std::min(get_first_subframe(frame) + open_weights.back().index, range_.last)};
  }

  // The subframe nearest to the frame's time.
  int get_template_frame(int frame) const override {
    return std::clamp(get_first_subframe(frame) + count_ / 2, get_source_range(frame).first,
                      get_source_range(frame).last);
  }

  std::optional<Shutter> get_shutter(int frame) const override {
    return timing_.evaluate(shutter_, frame);
  }

  std::int64_t add(int frame, int source, std::span<const Plane> radiance, bool restart) override {
    if (restart) {
      average_ = {};
      weights_ = compute_weights(frame);
    }
    return average_.add(radiance,
                        weights_.at(source - get_first_subframe(frame) - weights_[0].index).weight);
  }

  std::vector<Plane> result() const override { return average_.result(); }

 private:
  int get_first_subframe(int frame) const { return range_.first + (frame - first_frame_) * count_; }
  std::vector<SubframeWeight> compute_weights(int frame) const {
    return subframe_weights(timing_.evaluate(shutter_, frame), count_);
  }

  FrameRange range_;
  int count_;
  int first_frame_;
  Shutter shutter_;
  const ShutterTiming& timing_;
  std::vector<SubframeWeight> weights_;  // of the frame being accumulated
  Average average_;
};

class AverageCommand : public Command {
 public:
  CommandInfo get_info() const override {
    return {
        .name = "average",
        .arguments = "IN --subframes N -o OUT",
        .summary = "average rendered subframes",
        .description =
            "Motion blur by brute force. N consecutively numbered renders span each whole frame, "
            "from half a frame before its time to half a frame after, and each is weighted by the "
            "fraction of the exposure that falls in its time interval. Only subframes within the "
            "exposure are read. --frames counts output frames, and --shot-range counts subframes.",
        .examples = {"moblur average 'sub.####.exr' --subframes 16 -o 'blur.####.exr'",
                     "moblur average 'sub.%d.exr' --subframes 8 --shutter-angle 360 "
                     "--first-frame 1001 -o 'blur.####.exr'"}};
  }

  void declare(Options& options) override {
    declare_input(options, plates_.input.shot);
    declare_output(options, "The averaged file, or a pattern for a sequence.", plates_.output);
    options
        .add_number("--subframes", "N", "The number of renders per frame.", subframes_, 1,
                    kMaxSubframes)
        .required = true;
    options.add_number("--first-frame", "FRAME",
                       "The output frame number for the shot's first N renders. By default that of "
                       "the first render.",
                       first_frame_, -kMaxFrameNumber, kMaxFrameNumber);
    declare_shutter(options, shutter_, &timing_);
    declare_plates(options, plates_);
  }

  void run(Session& session) override {
    // --frames selects output frames, so it must not filter the input's subframes.
    std::vector<int> frames = std::exchange(plates_.input.shot.frames, {});
    const std::vector<passes::Input> inputs = find_plates(plates_);
    const Shot& shot = inputs[0].shot;
    if (shot.is_single_file) {
      throw Error(
          fmt::format("{}: it is one file; expected a sequence with #### for the subframe number.",
                      plates_.input.shot.input.string()));
    }
    // A subframe's header may have the rate of the frames, or that of the subframes.
    timing_.resolve(nullptr, session.log());
    SubframeMixer mixer(shot.range, subframes_, first_frame_.value_or(shot.range.first), shutter_,
                        timing_);
    const std::vector<int> possible = mixer.list_possible_frames();
    if (frames.empty()) frames = possible;
    if (frames.empty() || !std::ranges::includes(possible, frames)) {
      throw Error(fmt::format(
          "{}: at {} per frame, subframes {} to {} make {}. Check --subframes{}.",
          shot.files.text(), subframes_, shot.range.first, shot.range.last,
          possible.empty() ? "no whole frame" : "only the frames " + format_frame_list(possible),
          possible.empty() ? " and --shot-range" : ", --frames and --first-frame"));
    }
    if (const int extra_count = mixer.count_extra_subframes();
        extra_count > 0 && frames.back() == possible.back()) {
      session.log().note(
          fmt::format("subframes left over after the last whole frame: {}.", extra_count));
    }
    Job job = make_mix_job(plates_, inputs, frames, mixer, session.log());
    std::set<int> sources;
    std::vector<int> truncated_frames;
    for (const int frame : frames) {
      const auto [first, last] = mixer.get_source_range(frame);
      for (int source = first; source <= last; ++source) sources.insert(source);
      if (mixer.is_shutter_truncated(frame)) truncated_frames.push_back(frame);
    }
    job.sources.assign(sources.begin(), sources.end());
    if (!truncated_frames.empty()) {
      session.log().warn(
          WarningCode::ShutterTruncated, truncated_frames,
          "the shutter is open beyond the shot's subframes, so the blur is shorter.");
    }
    session.run({job});
  }

 private:
  PlateOptions plates_;
  int subframes_ = 0;
  Shutter shutter_;
  ShutterTiming timing_;
  std::optional<int> first_frame_;
};

}  // namespace

std::unique_ptr<Command> make_average_command() { return std::make_unique<AverageCommand>(); }

}  // namespace moblur
