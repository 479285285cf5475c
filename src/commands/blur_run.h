#pragma once

// The options and the per-frame pipeline that the blur and wedge commands share.

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "commands/command.h"
#include "commands/options/shutter_options.h"
#include "passes/matte.h"
#include "passes/output.h"

namespace moblur {

struct BlurRequest {
  passes::InputOptions input;
  std::filesystem::path output;
  passes::ExrOptions exr;
  passes::ColorOptions color;
  BlurSettings settings;  // with the widest shutter angle, if there is a `timing`
  std::optional<ShutterTiming> timing;
  NeighborPolicy neighbors = NeighborPolicy::Auto;
  std::string mask;
  std::vector<std::pair<std::string, float>> amounts;  // a matte and its factor
  bool allow_reblur = false;
  // applies the view transform even if the output has the input's format
  bool is_for_display = false;
  std::optional<Convention> convention;  // if an earlier run on the same shot resolved it
};

// Declares all options except the input and output. The first few join the current option group.
// The shutter angle is included if `request.timing` is set.
void declare_blur(Options& options, BlurRequest& request);

class BlurRun {
 public:
  // Opens the input, and measures its encoding if necessary. Throws Error.
  BlurRun(BlurRequest request, Session& session);

  const BlurRequest& request() const { return request_; }
  BlurSettings get_frame_settings(int frame) const;
  // One for each view.
  const std::vector<passes::Input>& inputs() const { return inputs_; }
  const passes::Viewer& viewer() const { return viewer_; }

  // Returns a job without `outputs` and `process`, which the caller builds from the functions
  // below. The job must not outlive this run.
  Job make_job() const;

  static const passes::FrameFiles& get_frame_files(FrameContext& context, std::size_t view);

  // Blurs one group, with one result per shutter. `mask` may be null.
  using Blur = std::function<std::vector<BlurResult>(const PreparedFrame&, const Neighbors&,
                                                     const Plane& mask)>;
  // Calls `blur` for each group of `view` and logs the results. Returns them by shutter, then by
  // group.
  std::vector<std::vector<BlurResult>> blur_groups(FrameContext& context, std::size_t view,
                                                   const Blur& blur) const;

  // Returns the output patterns of `view` for `name`: one, or one per sequence for a directory.
  std::vector<FilePattern> list_output_patterns(std::size_t view,
                                                const std::filesystem::path& name) const;
  // Appends an encode step to `steps` for each of `outputs`.
  void write(FrameContext& context, std::size_t view, std::span<const BlurResult> groups,
             const BlurSettings& settings, std::span<const FilePattern> outputs,
             std::vector<EncodeStep>& steps) const;

 private:
  void warn_of_unknown_range(bool has_frame_list) const;
  void resolve_mattes();
  Neighbors get_neighbors(FrameContext& context, std::size_t view, std::size_t group) const;
  void report_results(FrameContext& context, std::size_t view,
                      std::span<const BlurResult> groups) const;

  BlurRequest request_;
  Log& log_;
  std::int64_t memory_bytes_;
  std::vector<passes::Input> inputs_;
  // Both are indexed by view.
  std::vector<passes::Matte> masks_;
  std::vector<std::vector<passes::Amount>> amounts_;
  passes::Viewer viewer_;
  std::string summary_;
  std::string plan_description_;
  bool to_directory_ = false;
  std::vector<std::size_t> written_files_;  // for each output, its index in FrameFiles::files()
};

}  // namespace moblur
