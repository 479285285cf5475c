#include "commands/blur_run.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "batch/runner.h"
#include "commands/options/color_options.h"
#include "commands/options/render_options.h"
#include "commands/options/setting_names.h"
#include "commands/options/shot_options.h"
#include "moblur/dilate.h"
#include "passes/encoding_detection.h"
#include "passes/names.h"

namespace moblur {
namespace {

// One frame, with an entry for each view.
using Views = std::vector<passes::PreparedFrameFiles>;

void declare_filter(Options& options, BlurSettings& settings) {
  options.begin_group("Filter");
  options.add_choice(
      "--method",
      "layered is for final frames. classic is the real-time filter, for drafts and for "
      "matching a game engine.",
      settings.method, kMethodNames);
  options.add_choice("--light-motion",
                     "With auto, layered detects shadows, reflections and objects behind glass in "
                     "the neighboring frames, and blurs them by their own motion. With off, they "
                     "move with the surface that they appear on.",
                     settings.light_motion, kLightMotionNames);
  options.add_number(
      "--samples", "N",
      "Time steps for layered, by default as many as each region needs. Samples for classic, "
      "by default 16.",
      settings.samples, 1, BlurSettings::kMaxSamples);
  options.add_number(
      "--max-radius", "PX",
      "The maximum streak length in each direction from a pixel. By default there is no limit.",
      settings.max_radius_px, 0, 1e6);
  options.add_number("--depth-scale", "UNITS",
                     "The minimum depth difference at which two surfaces count as foreground and "
                     "background. By default it is relative to their depth.",
                     settings.depth_scale, kMinPositiveValue, kMaxValue);
}

// Omits an image's path: the fingerprint identifies input files by name and modification time.
std::string to_fingerprint_value(const std::string& matte) {
  return passes::Matte::is_image_path(matte) ? "given" : matte;
}

void declare_amount(Options& options, std::vector<std::pair<std::string, float>>& amounts) {
  Option& option = options.add_parsed(
      "--amount", "WHAT=FACTOR",
      "Scales the blur of an object or region: 0.5 halves its streaks, and 0 keeps it sharp. WHAT "
      "is Cryptomatte names with wildcards, a matte layer or channel of IN, or an image or "
      "sequence.",
      [&amounts](const std::string& text) {
        const std::size_t equals = text.rfind('=');
        if (equals == 0 || equals == std::string::npos)
          throw Error(fmt::format("'{}' is not WHAT=FACTOR, like 'Wheel*=0.5'.", text));
        amounts.emplace_back(passes::trim(text.substr(0, equals)),
                             parse_number(passes::trim(text.substr(equals + 1)), 0, kMaxAmount));
      });
  option.repeats = true;
  const auto format_amounts = [&amounts](bool for_fingerprint) {
    std::vector<std::string> texts;
    for (const auto& [matte, factor] : amounts)
      texts.push_back(
          fmt::format("{}={}", for_fingerprint ? to_fingerprint_value(matte) : matte, factor));
    return fmt::to_string(fmt::join(texts, "\t"));
  };
  option.get = std::bind_front(format_amounts, false);
  option.get_fingerprint_value = std::bind_front(format_amounts, true);
}

void declare_neighbors(Options& options, NeighborPolicy& policy) {
  Option& option =
      options.add_choice("--neighbors",
                         "Whether the frames before and after fill in occluded pixels. With auto, "
                         "a frame fails if one is missing or damaged, unless the shot is rendered "
                         "at a regular step. With require, it also fails if one has another size "
                         "or other layers. With available, it is blurred without that neighbor.",
                         policy,
                         {{"auto", NeighborPolicy::Auto},
                          {"off", NeighborPolicy::Off},
                          {"require", NeighborPolicy::Require},
                          {"available", NeighborPolicy::Available}});
  // All policies except Off give the same output for a frame that had its neighbors.
  option.get_fingerprint_value = [&policy] { return policy == NeighborPolicy::Off ? "off" : "on"; };
}

std::string format_options(const BlurSettings& settings) {
  const Shutter& shutter = settings.shutter;
  std::string flags =
      fmt::format("--method {} --shutter-angle {} --shutter-phase {} --shutter-shape {}",
                  get_name(settings.method, kMethodNames), shutter.angle_deg, format_phase(shutter),
                  get_name(shutter.shape, kShapeNames));
  if (shutter.shape == ShutterShape::Trapezoid) {
    flags += fmt::format(" --shutter-efficiency {}", shutter.efficiency);
  }
  if (settings.method == Method::Layered) {
    flags += fmt::format(" --light-motion {}", get_name(settings.light_motion, kLightMotionNames));
  }
  if (settings.samples > 0) flags += fmt::format(" --samples {}", settings.samples);
  if (std::isfinite(settings.max_radius_px)) {
    flags += fmt::format(" --max-radius {}", settings.max_radius_px);
  }
  if (settings.depth_scale > 0) flags += fmt::format(" --depth-scale {}", settings.depth_scale);
  if (settings.method == Method::Classic && settings.dilate_px > 0)
    flags += fmt::format(" --dilate {}", settings.dilate_px);
  if (!settings.holdouts) flags += " --holdouts off";
  return flags;
}

// Returns the comma-separated frame numbers of the neighbors that were used.
std::string format_used_neighbors(int frame, std::span<const BlurResult> groups) {
  std::vector<int> used;
  for (const Side side : kSides) {
    if (std::ranges::any_of(groups, [&](const BlurResult& result) { return result.used[side]; }))
      used.push_back(frame + time_of(side));
  }
  return fmt::to_string(fmt::join(used, ","));
}

// An unquoted pattern may have been expanded by the shell into several arguments.
void reject_extra_inputs(const passes::InputOptions& input) {
  if (input.extra_paths.empty()) return;
  throw UsageError(
      fmt::format("'{}' is an unexpected argument. Name a sequence once and in quotes, like "
                  "'shot.####.exr', or give -o a directory for the passes of one render.",
                  input.extra_paths[0].string()));
}

// Returns the indices in FrameFiles::files() of the files that have channels to write.
std::vector<std::size_t> list_written_files(const passes::FrameFiles& render, passes::Keep keep) {
  std::set<std::size_t> files;
  for (std::size_t i = 0; keep == passes::Keep::All && i < render.files().size(); ++i)
    files.insert(i);
  const auto add = [&](const passes::ChannelId& id) {
    files.insert(&render.locate_part(id).file - render.files().data());
  };
  for (const passes::Group& group : render.plan.groups) {
    for (const auto* channels : {&group.beauty, &group.layers}) {
      for (const passes::BlurredChannel& channel : *channels) {
        if (channel.written) add(channel.id);
      }
    }
    for (const passes::CryptomatteRanks& ranks : group.cryptomattes) {
      for (const auto& [id, coverage] : ranks) add(id);
    }
  }
  if (files.empty()) files.insert(0);  // assemble_parts then reports that no layer is left
  return {files.begin(), files.end()};
}

}  // namespace

void declare_blur(Options& options, BlurRequest& request) {
  declare_chunk(options, request.input.shot);
  declare_keep(options, request.exr.keep);
  declare_compression(options, request.exr.compression);
  options
      .add_flag("--blur-again", "Accepts input whose header records an earlier blur by moblur.",
                request.allow_reblur)
      .affects_output = false;
  declare_shutter(options, request.settings.shutter, request.timing ? &*request.timing : nullptr);
  declare_amount(options, request.amounts);
  declare_filter(options, request.settings);
  declare_neighbors(options, request.neighbors);
  options.add_choice("--holdouts",
                     "Whether objects stay behind holdouts, which are detected from other view "
                     "layers and from the neighbors.",
                     request.settings.holdouts, {{"auto", true}, {"off", false}});
  options.add_number(
      "--dilate", "PX",
      "Extends the vectors by this many pixels past silhouettes before the classic filter.",
      request.settings.dilate_px, 0, kMaxDilateRadiusPx);
  Option& mask = options.add_text(
      "--mask", "MASK",
      "Keeps the image sharp where the mask is white. MASK has the same forms as WHAT in --amount.",
      request.mask);
  mask.is_path = true;
  mask.get_fingerprint_value = [&name = request.mask] { return to_fingerprint_value(name); };
  declare_layers(options, request.input.layers);
  declare_passes(options, request.input);
  declare_color(options, request.color);
}

BlurRun::BlurRun(BlurRequest request, Session& session)
    : request_(std::move(request)), log_(session.log()), memory_bytes_(session.memory_bytes()) {
  validate(request_.settings);
  request_.input.output = request_.output;
  to_directory_ = passes::is_output_directory(request_.input, request_.output);
  if (!to_directory_) passes::check_format(request_.output);
  if (request_.settings.method == Method::Layered && request_.settings.dilate_px > 0) {
    log_.note("--dilate is ignored: the layered method repairs edges itself.");
  }
  const bool to_raster = !to_directory_ && raster::is_raster_path(request_.output);
  if (to_raster) {
    request_.input.layers.scope = passes::Scope::FirstBeauty;
    request_.exr.keep = passes::Keep::Blurred;
  }
  if (!to_directory_ && !to_raster) reject_extra_inputs(request_.input);
  inputs_ = passes::find_inputs(request_.input);
  if (request_.neighbors == NeighborPolicy::Auto && request_.input.shot.job)
    request_.neighbors = NeighborPolicy::Require;
  // In a stepped sequence no frame has a neighbor, so skipping them causes no flicker.
  if (request_.neighbors == NeighborPolicy::Auto && inputs_[0].shot.is_stepped())
    request_.neighbors = NeighborPolicy::Available;
  if (to_raster) {
    viewer_ = request_.is_for_display
                  ? passes::Viewer(request_.color, log_)
                  : passes::make_viewer(inputs_[0], request_.output, request_.color, log_);
  }
  passes::FrameFiles first = passes::open_first_readable(inputs_[0]);
  // Check this first: a blurred file may also lack vectors, which is the less useful error.
  if (!request_.allow_reblur) passes::reject_if_blurred(first.main());
  if (!to_directory_ && !to_raster && first.files().size() > 1) {
    throw UsageError(
        fmt::format("{}: it contains {} sequences, so -o must be a directory, like blurred/.",
                    request_.input.shot.input.string(), first.files().size()));
  }
  if (request_.timing)
    request_.settings.shutter.angle_deg = request_.timing->resolve(inputs_.data(), log_);
  for (const std::string& text : inputs_[0].exclusion_messages)
    log_.warn(WarningCode::PassExcluded, inputs_[0].shot.frames, text);
  if (request_.convention) {
    first.plan = passes::make_plan(first.layout, inputs_[0].layers);
    for (passes::Input& input : inputs_) input.convention = *request_.convention;
  } else {
    passes::resolve_encoding(first, request_.input, inputs_, log_);
  }
  if (!request_.allow_reblur) passes::reject_if_blurred(first);
  warn_of_unknown_range(session.is_given("--frames"));
  plan_description_ = passes::describe_plan(first.plan);
  written_files_ =
      to_directory_ ? list_written_files(first, request_.exr.keep) : std::vector<std::size_t>{0};
  const auto is_sharp_matte = [](const passes::LayerAction& layer_action) {
    return layer_action.role == "cryptomatte";
  };
  if (request_.exr.keep == passes::Keep::All && !request_.input.layers.blur_cryptomatte &&
      std::ranges::any_of(first.plan.layer_actions, is_sharp_matte)) {
    log_.note(
        "Cryptomatte is kept sharp. For mattes that fit the streaks, add --cryptomatte blur.");
  }
  summary_ = to_raster ? fmt::format("Blurred {}.", first.plan.groups[0].beauty_layer.name)
                       : passes::summarize_plan(first.plan, "Blurred",
                                                request_.exr.keep == passes::Keep::All);
  resolve_mattes();
}

// A run over all frames on disk treats them as the whole shot. A run over a subset may be one task
// of an unfinished render.
void BlurRun::warn_of_unknown_range(bool has_frame_list) const {
  const Shot& shot = inputs_[0].shot;
  const bool is_partial = has_frame_list || (shot.is_single_file && shot.on_disk.size() > 1);
  const NeighborPolicy policy = request_.neighbors;
  if (request_.input.shot.job || policy == NeighborPolicy::Off ||
      policy == NeighborPolicy::Available || (!is_partial && policy != NeighborPolicy::Require))
    return;
  std::vector<int> frames = shot.frames;
  std::erase_if(frames, [&](int frame) { return shot.list_possible_neighbors(frame).empty(); });
  if (frames.empty()) return;
  log_.warn(WarningCode::ShotRangeUnknown, frames,
            "treated as an end of the shot, since no frame beyond it is on disk. If the render is "
            "unfinished, run again with --skip-existing. --shot-range sets the shot's range.");
}

void BlurRun::resolve_mattes() {
  std::vector<passes::Matte::Request> requests;
  for (const auto& [name, factor] : request_.amounts) requests.push_back({name, "--amount"});
  if (!request_.mask.empty()) requests.push_back({request_.mask, "--mask"});
  for (const passes::Input& input : inputs_) {
    const std::vector<passes::Matte> mattes = passes::Matte::resolve(input, requests);
    if (!request_.mask.empty()) masks_.push_back(mattes.back());
    amounts_.emplace_back();
    for (const auto& [matte, amount] : std::views::zip(mattes, request_.amounts))
      amounts_.back().push_back({matte, amount.second});
  }
}

BlurSettings BlurRun::get_frame_settings(int frame) const {
  BlurSettings settings = request_.settings;
  if (request_.timing)
    settings.shutter = request_.timing->evaluate(settings.shutter, inputs_[0].get_time(frame));
  return settings;
}

Job BlurRun::make_job() const {
  Job job = passes::make_frame_job(inputs_);
  job.settings = job.encoding = passes::format_encoding_flags(inputs_[0]);
  job.settings += plan_description_ + viewer_.settings();
  job.summary = summary_;
  job.neighbors = request_.neighbors;
  // A time in seconds depends on the header's frame rate.
  job.settings += fmt::format(" up to {} degrees", request_.settings.shutter.angle_deg);
  for (const passes::Matte& mask : masks_) {
    if (const auto& file = mask.file()) job.frame_inputs.push_back(*file);
    job.settings += mask.describe_resolution();
  }
  // Amount mattes are job inputs, since each neighbor is scaled by its own matte.
  for (const passes::Amount& amount : amounts_ | std::views::join) {
    if (const auto& file = amount.matte.file()) job.inputs.push_back(*file);
    job.settings += amount.matte.describe_resolution();
  }
  job.get_dependencies = [this](int frame) {
    if (get_frame_settings(frame).shutter.duration() == 0) return FrameDependencies{{frame, frame}};
    const Shot& shot = inputs_[0].shot;
    return FrameDependencies{
        {frame, frame}, shot.neighbors(frame), shot.list_possible_neighbors(frame)};
  };
  job.load = [this](int frame) {
    // A frame that is only a neighbor is not written, so load only its blurred channels.
    const bool is_written = std::ranges::binary_search(inputs_[0].shot.frames, frame);
    Views views;
    for (std::size_t view = 0; view < inputs_.size(); ++view) {
      views.push_back(passes::prepare(
          inputs_[view], frame, is_written ? request_.exr.keep : passes::Keep::Blurred,
          request_.settings, amounts_[view], memory_bytes_ / std::ssize(inputs_)));
      if (!request_.allow_reblur) passes::reject_if_blurred(views.back().render);
    }
    return std::any(std::move(views));
  };
  return job;
}

const passes::FrameFiles& BlurRun::get_frame_files(FrameContext& context, std::size_t view) {
  return context.source<Views>()[view].render;
}

Neighbors BlurRun::get_neighbors(FrameContext& context, std::size_t view, std::size_t group) const {
  const passes::PreparedFrameFiles& current = context.source<Views>()[view];
  Neighbors found;
  for (const Side side : kSides) {
    const int number = context.frame + time_of(side);
    const auto* views = context.neighbor<Views>(number);
    if (views == nullptr) continue;
    if (const std::string cause =
            passes::check_neighbor_compatibility(current.render, (*views)[view].render);
        cause.empty()) {
      found[side] = (*views)[view].frames[group];
    } else {
      context.skip_neighbor(number, cause);
    }
  }
  return found;
}

std::vector<std::vector<BlurResult>> BlurRun::blur_groups(FrameContext& context, std::size_t view,
                                                          const Blur& blur) const {
  const passes::PreparedFrameFiles& current = context.source<Views>()[view];
  std::vector<std::vector<BlurResult>> results;
  for (std::size_t group = 0; group < current.frames.size(); ++group) {
    const Neighbors group_neighbors = get_neighbors(context, view, group);
    const Plane mask = masks_.empty() ? Plane()
                                      : masks_[view].read(current.render, context.frame,
                                                          current.render.plan.groups[group]);
    std::vector<BlurResult> shutters;
    try {
      shutters = blur(current.frames[group], group_neighbors, mask);
    } catch (const Error& failure) {
      throw Error(fmt::format("{}: {}", current.render.layout.main.path, failure.what()));
    }
    results.resize(shutters.size());
    for (std::size_t i = 0; i < shutters.size(); ++i) results[i].push_back(std::move(shutters[i]));
  }
  // All open shutters use the same neighbors, so report on any one of them.
  const auto representative = std::ranges::max_element(results, {}, [](const auto& groups) {
    return groups[0].sky != SkyMotion::Still || groups[0].used.previous || groups[0].used.next;
  });
  report_results(context, view, *representative);
  return results;
}

void BlurRun::report_results(FrameContext& context, std::size_t view,
                             std::span<const BlurResult> groups) const {
  const passes::PreparedFrameFiles& current = context.source<Views>()[view];
  const std::string& name = inputs_[view].view;
  const auto get_report_value = [&](const std::string& key) -> ReportValue& {
    return context.report_values[name.empty() ? key : name + "." + key];
  };
  std::int64_t repaired = 0;
  std::int64_t clamped = 0;
  std::int64_t nonfinite = 0;
  double longest_px = 0;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const BlurResult& result = groups[group];
    passes::log_motion_warnings(current, group, result.sky, result.overruled, context.frame,
                                context.log);
    for (const Side side : kSides) {
      if (!result.cut[side]) continue;
      context.log.warn(WarningCode::NeighborDissimilar, {context.frame},
                       fmt::format("the {} frame does not match the vectors, as at a cut, so it is "
                                   "not used as a neighbor.",
                                   side == Side::Next ? "next" : "previous"));
    }
    repaired += current.frames[group].repaired_pixels();
    clamped += current.findings[group].clamped_pixels;
    nonfinite += result.nonfinite_samples;
    longest_px = std::max<double>(
        longest_px, longest_streak_px(result.motion, get_frame_settings(context.frame)));
  }
  if (std::ranges::none_of(groups, &BlurResult::moves)) {
    context.log.note("frames whose vectors are all zero are copied unchanged.");
  }
  if (nonfinite > 0)
    context.log.warn(WarningCode::BadColor, {context.frame},
                     "NaN or infinite color samples are kept in place and not blurred.", nonfinite);
  get_report_value("neighbors_used") = format_used_neighbors(context.frame, groups);
  get_report_value("repaired_pixels") = repaired;
  get_report_value("clamped_pixels") = clamped;
  get_report_value("nonfinite_samples") = nonfinite;
  get_report_value("longest_streak_px") = longest_px;
}

std::vector<FilePattern> BlurRun::list_output_patterns(std::size_t view,
                                                       const std::filesystem::path& name) const {
  if (!to_directory_) return {passes::make_output_pattern(inputs_[view], name)};
  const std::vector<FilePattern> all = passes::make_directory_outputs(inputs_[view], name);
  if (inputs_[view].patterns.sequences.size() != inputs_[0].patterns.sequences.size()) {
    throw Error(
        fmt::format("the view {} has {} passes; expected {}, as in the view {}. Blur each view in "
                    "a separate run.",
                    inputs_[view].view, inputs_[view].patterns.sequences.size(),
                    inputs_[0].patterns.sequences.size(), inputs_[0].view));
  }
  std::vector<FilePattern> written;
  for (const std::size_t index : written_files_) written.push_back(all[index]);
  return written;
}

void BlurRun::write(FrameContext& context, std::size_t view, std::span<const BlurResult> groups,
                    const BlurSettings& settings, std::span<const FilePattern> outputs,
                    std::vector<EncodeStep>& steps) const {
  const std::string used = format_used_neighbors(context.frame, groups);
  const passes::OutputMetadata metadata{
      context.frame,
      settings.shutter,
      {{"moblur:settings", format_options(settings)},
       {"moblur:encoding", passes::format_encoding_flags(inputs_[view])},
       {"moblur:neighbors", used.empty() ? "none" : used}}};
  const passes::FrameFiles& sharp = get_frame_files(context, view);
  const passes::Changes changes = passes::collect_changes(sharp, groups);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    steps.push_back(passes::rewrite(
        sharp, changes, {outputs[i].path(context.frame), metadata, request_.exr, viewer_},
        context.log, written_files_[i]));
  }
}

}  // namespace moblur
