#include <algorithm>

#include "commands/command.h"
#include "commands/inspect/inspection.h"
#include "commands/options/render_options.h"
#include "commands/options/shot_options.h"

namespace moblur {
namespace {

class InspectCommand : public Command {
 public:
  CommandInfo get_info() const override {
    return {.name = "inspect",
            .arguments = "IN",
            .summary = "show a render's contents and how it would be blurred",
            .description =
                "Lists the layers and the action for each, the encoding of the vectors and depth "
                "with its evidence, speed statistics, and the missing or damaged frames. It reads "
                "every frame, or those of --frames.",
            .examples = {"moblur inspect 'sharp.####.exr'",
                         "moblur inspect sharp.1001.exr --json -o vectors.png"},
            .runs_jobs = false};
  }

  void declare(Options& options) override {
    declare_render(options, request_.input);
    declare_output(
        options,
        "Draws the decoded vectors, the depth, and the motion of shadows and reflections: for the "
        "frame with the longest streak, or for every frame if OUT is a pattern.",
        request_.image)
        .required = false;
    options.add_flag("--json", "Prints JSON instead of text.", json_);
    declare_shutter(options, request_.settings.shutter, &request_.timing);
    declare_layers(options, request_.input.layers);
    declare_passes(options, request_.input);
  }

  void run(Session& session) override {
    std::vector<Inspection> inspections;
    InspectRequest request = request_;
    for (const passes::InputOptions& input : passes::split_by_fraction(request_.input)) {
      request.input = input;
      std::ranges::move(inspect(request, session), std::back_inserter(inspections));
    }
    if (json_) {
      session.print(to_json(inspections));
      return;
    }
    for (const Inspection& inspection : inspections) {
      session.print((&inspection == inspections.data() ? "" : "\n") + to_text(inspection));
    }
  }

 private:
  InspectRequest request_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace moblur
