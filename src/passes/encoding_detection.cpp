#include "passes/encoding_detection.h"

#include "moblur/error.h"
#include "passes/load.h"
#include "passes/names.h"
#include "passes/read_ahead.h"
#include "passes/renderers.h"

namespace moblur::passes {
namespace {

RendererMatch choose_preset(const FileLayout& file, const std::optional<Layer>& vectors,
                            const std::string& name) {
  if (!name.empty()) return {&find_renderer(name), true, "--renderer"};
  return identify_renderer(file, vectors ? &*vectors : nullptr);
}

VectorPreset make_vector_preset(const RendererMatch& writer, const Layer& vectors,
                                bool named_by_user) {
  const Renderer& renderer = *writer.renderer;
  VectorPreset preset{std::string(renderer.name), renderer.encoding};
  // In optical flow, y points down.
  if (has_word(vectors.pass(), "flow")) preset.encoding.flip = Flip::None;
  if (has_word(vectors.pass(), "backward back")) preset.encoding.direction = Direction::Backward;
  if (vectors.channels.size() < 4) preset.encoding.second_pair = SecondPair::None;
  // A renderer's preset is not confirmed for a user-defined layer.
  const bool is_native = is_native_pass(renderer, vectors);
  preset.second_pair_confirmed = renderer.vectors_confirmed && is_native;
  preset.confirmed =
      renderer.vectors_confirmed && writer.is_certain &&
      (named_by_user || (is_native && contains_token("x r u", vectors.channels[0].leaf)));
  return preset;
}

std::vector<StoredFrame> load_passes(Input input, int frame, std::span<const int> rows,
                                     ReadAhead& read_ahead) try {
  input.layers.scope = Scope::Beauties;
  const FrameFiles render = load(input, frame, Keep::Blurred, rows);
  if (rows.empty()) read_ahead.store_if_needed(input.shot, frame, render);
  std::vector<StoredFrame> stored;
  for (const Group& group : render.plan.groups) stored.push_back(render.make_stored_frame(group));
  return stored;
} catch (const Error&) {
  return {};  // the run reports the frame if it needs it
}

}  // namespace

EncodingDetection detect_encoding(const FrameFiles& first, const InputOptions& options,
                                  std::vector<Input>& inputs) {
  const RenderLayout& layout = first.layout;
  const Group& group = first.plan.groups[0];
  const Input& input = inputs[0];
  const auto read_ahead = std::make_shared<ReadAhead>();
  Footage footage{input.patterns.motion.value_or(input.patterns.main).text(),
                  input.shot.on_disk,
                  [&](int frame) { return load_passes(input, frame, {}, *read_ahead); },
                  std::nullopt,
                  std::nullopt,
                  input.shot.frames,
                  [&](int frame, const std::vector<int>& rows) {
                    return load_passes(input, frame, rows, *read_ahead);
                  }};
  const RendererMatch writer = choose_preset(layout.motion_file(), group.vectors, options.renderer);
  if (group.vectors)
    footage.vectors = make_vector_preset(writer, *group.vectors, !options.renderer.empty());
  // Vectors rendered at another resolution are in that resolution's pixels.
  for (int axis = 0;
       footage.vectors && footage.vectors->encoding.units == Units::Pixels && axis < 2; ++axis)
    footage.vectors->encoding.scale[axis] *= first.get_scale_factors(*group.vectors)[axis];
  if (group.depth) {
    // Depth that is not in the vectors' file may have another writer.
    const auto [renderer, is_certain, evidence] =
        layout.depth_file().path == layout.motion_file().path
            ? writer
            : choose_preset(layout.depth_file(), std::nullopt, options.renderer);
    footage.depth = {std::string(renderer->name), renderer->depth,
                     is_certain && renderer->depth_confirmed};
  }
  const Calibration calibration = calibrate(footage, options.encoding);
  for (Input& target : inputs) target.convention = calibration.convention;
  inputs[0].read_ahead = read_ahead;
  return {std::string(writer.renderer->name), writer.evidence, calibration};
}

void resolve_encoding(FrameFiles& first, const InputOptions& options, std::vector<Input>& inputs,
                      Log& log) {
  first.plan = make_plan(first.layout, inputs[0].layers);
  require_motion(first, inputs[0].layers);
  const Calibration calibration = detect_encoding(first, options, inputs).calibration;
  for (const Evidence& evidence : {calibration.vectors, calibration.depth}) {
    if (evidence.doubtful) {
      log.warn(WarningCode::EncodingDoubtful, inputs[0].shot.frames, evidence.text);
    } else if (evidence.basis == Basis::Measured || evidence.basis == Basis::Assumed) {
      log.note(evidence.text);
    }
  }
}

std::string format_encoding_flags(const Input& input) {
  return (input.layers.uses_camera_motion() ? "--motion camera " : "") +
         format_options(input.convention);
}

}  // namespace moblur::passes
