#include <deque>

#include "commands/blur_run.h"
#include "commands/options/render_options.h"
#include "commands/options/shot_options.h"

namespace moblur {
namespace {

class BlurCommand : public Command {
 public:
  CommandInfo get_info() const override {
    return {
        .name = "blur",
        .arguments = "IN -o OUT",
        .summary = "blur a still or a sequence",
        .description =
            "Adds motion blur to EXR renders that have motion vectors and depth. The passes and "
            "their encoding are detected from the files. The beauty and all color AOVs get the "
            "same blur, and data AOVs are copied unchanged. Frames n-1 and n+1 supply the pixels "
            "that moving objects reveal, even if they lie outside --frames or IN is one numbered "
            "file.",
        .examples = {
            "moblur 'sharp.####.exr' -o 'out/blur.####.exr'", "moblur render/ -o blurred/",
            "moblur sharp.1001.exr -o draft.exr --method classic --shutter-angle 90",
            "moblur 'beauty.%V.####.exr' --motion-file 'mv.%V.####.exr' -o 'blur.%V.####.exr'"}};
  }

  void declare(Options& options) override {
    declare_render(options, request_.input);
    declare_output(options,
                   "The blurred file, or a pattern for a sequence. With a .png, .jpg, .tif, .dpx "
                   "or .tga extension, only the beauty is written, for viewing. In a directory, "
                   "such as blurred/, files keep their names.",
                   request_.output);
    declare_blur(options, request_);
  }

  void run(Session& session) override {
    request_.input.output = request_.output;
    BlurRequest request = request_;
    std::deque<BlurRun> runs;  // one per subframe offset
    std::vector<Job> jobs;
    for (const passes::InputOptions& input : passes::split_by_fraction(request_.input)) {
      request.input = input;
      jobs.push_back(make_job(runs.emplace_back(request, session)));
      request.convention = runs.back().inputs()[0].convention;
    }
    session.run(std::move(jobs));
  }

 private:
  Job make_job(const BlurRun& run) const {
    Job job = run.make_job();
    std::vector<std::vector<FilePattern>> outputs;  // by view
    for (std::size_t view = 0; view < run.inputs().size(); ++view) {
      outputs.push_back(run.list_output_patterns(view, request_.output));
      job.outputs.append_range(outputs[view]);
    }
    job.process = [&run, outputs](FrameContext& context) {
      const BlurSettings settings = run.get_frame_settings(context.frame);
      const auto blur_group = [&](const PreparedFrame& frame, const Neighbors& neighbors,
                                  const Plane& mask) {
        std::vector results{blur(frame, neighbors, settings)};
        if (mask) hold_sharp(frame, mask, results[0]);
        return results;
      };
      std::vector<EncodeStep> steps;
      for (std::size_t view = 0; view < outputs.size(); ++view) {
        run.write(context, view, run.blur_groups(context, view, blur_group)[0], settings,
                  outputs[view], steps);
      }
      return steps;
    };
    return job;
  }

  BlurRequest request_{.timing = ShutterTiming()};
};

}  // namespace

std::unique_ptr<Command> make_blur_command() { return std::make_unique<BlurCommand>(); }

}  // namespace moblur
