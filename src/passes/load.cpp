#include "passes/load.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "moblur/error.h"
#include "moblur/holdouts.h"
#include "passes/attributes.h"
#include "passes/read_ahead.h"

namespace moblur::passes {
namespace {

std::set<ChannelId> list_beauty_channels(const Plan& plan) {
  std::set<ChannelId> beauties;
  for (const Group& group : plan.groups) {
    for (const BlurredChannel& channel : group.beauty) beauties.insert(channel.id);
  }
  return beauties;
}

std::set<ChannelId> list_blurred_channels(const Plan& plan) {
  std::set<ChannelId> blurred = list_beauty_channels(plan);
  for (const Group& group : plan.groups) {
    for (const BlurredChannel& channel : group.layers) blurred.insert(channel.id);
    for (const CryptomatteRanks& ranks : group.cryptomattes) {
      for (const auto& [id, coverage] : ranks) blurred.insert({id, coverage});
    }
  }
  return blurred;
}

void keep_only(const std::set<ChannelId>& kept, Channels& channels) {
  std::erase_if(channels, [&](const auto& entry) { return !kept.contains(entry.first); });
}

bool has_same_channels(const std::vector<BlurredChannel>& current,
                       const std::vector<BlurredChannel>& neighbor) {
  return std::ranges::equal(current, neighbor, [](const auto& a, const auto& b) {
    return a.id.name == b.id.name && a.component == b.component;
  });
}

// A run holds three source frames and one result, and about half as much again in other data.
bool fits_in_memory(const Channels& channels, std::int64_t memory_bytes) {
  constexpr int kFrameCopyCount = 6;
  std::int64_t bytes = 0;
  for (const auto& [id, plane] : channels)
    bytes += plane.window().area() * sample_bytes(plane.type());
  return bytes <= memory_bytes / kFrameCopyCount;
}

LayerReader make_layer_reader(const FrameFiles& render, const Group& group) {
  std::vector<ChannelId> ids;
  for (const BlurredChannel& layer : group.layers) {
    // A raster image cannot be read by rows.
    if (render.locate_part(layer.id).file.exr() == nullptr) return {};
    ids.push_back(layer.id);
  }
  if (ids.empty()) return {};
  const auto files = std::make_shared<FrameFiles>(render);
  files->channels.clear();
  return [files, ids](std::span<const std::size_t> layers, const Window& region) {
    std::set<ChannelId> requested;
    for (const std::size_t layer : layers) requested.insert(ids[layer]);
    const Channels read = files->read_rows(requested, region);
    std::vector<Plane> planes;
    for (const std::size_t layer : layers) planes.push_back(read.at(ids[layer]));
    return planes;
  };
}

std::string describe_override(Overruled reason, float factor) {
  switch (reason) {
    case Overruled::Cut:
      return "cut detected next to this frame, so only the motion within its own shot is used.";
    case Overruled::Jump:
      return "objects jump, or hold a pose as on twos. They are not blurred along the jump.";
    case Overruled::Length:
      return fmt::format(
          "the image motion is {:.2g} times as far as the vectors, as after a resize or a retime. "
          "The vectors are rescaled to match.",
          factor);
    case Overruled::Supplied:
      return "the vectors are missing or out of date, so they are taken from the frame before or "
             "after.";
    default:
      return "the image moves but all vectors are zero, so nothing is blurred. If the renderer's "
             "own motion blur is on, as Cycles' can be, the frames are already blurred.";
  }
}

}  // namespace

FrameFiles load(const Input& input, int frame, Keep keep, std::span<const int> rows,
                std::span<const Amount> amounts) {
  FrameFiles render(input, frame);
  std::set<ChannelId> motion;
  for (const Group& group : render.plan.groups) {
    for (const auto& layer : {group.depth, group.vectors}) {
      for (const LayerChannel& channel : layer.value_or(Layer()).channels)
        motion.insert(channel.id);
      // Read all rows of a pass at another resolution, whose row indices differ.
      if (layer && render.get_scale_factors(*layer) != std::array{1.0, 1.0}) rows = {};
    }
  }
  std::set<ChannelId> requested = list_blurred_channels(render.plan);
  if (keep == Keep::All)
    requested.merge(
        render.expand_to_whole_parts(input.layers.scope == Scope::Motion ? motion : requested));
  requested.merge(motion);
  for (const Amount& amount : amounts)
    requested.merge(amount.matte.list_channel_ids(render.layout.main));
  if (input.read_ahead) render.channels = input.read_ahead->take(frame, render);
  render.channels = render.read(requested, rows);
  return render;
}

PreparedFrameFiles prepare(const Input& input, int frame, Keep keep, const BlurSettings& settings,
                           std::span<const Amount> amounts, std::int64_t memory_bytes) {
  PreparedFrameFiles prepared{load(input, frame, keep, {}, amounts)};
  FrameFiles& render = prepared.render;
  require_motion(render, input.layers);
  std::vector<StoredFrame> stored;
  std::vector<Plane> amount_planes;
  for (const Group& group : render.plan.groups) {
    if (group.beauty.empty() && group.layers.empty()) {
      throw Error(fmt::format(
          "{}: the layer '{}' has no color channels to blur. Name another with --beauty.",
          render.layout.main.path, group.beauty_layer.name));
    }
    stored.push_back(render.make_stored_frame(group));
    amount_planes.push_back(read_amount(amounts, render, frame, group));
  }
  // Depth and vectors that will not be encoded again are decoded in place.
  std::set<ChannelId> kept = list_blurred_channels(render.plan);
  if (keep == Keep::All) kept = render.expand_to_whole_parts(kept);
  keep_only(kept, render.channels);
  const bool keeps_all_channels = fits_in_memory(render.channels, memory_bytes);
  if (!keeps_all_channels) keep_only(list_beauty_channels(render.plan), render.channels);
  std::vector<Frame> frames;
  for (StoredFrame& element : stored)
    frames.push_back(
        decode(std::move(element), input.convention, &prepared.findings.emplace_back()));
  std::map<std::string, std::vector<Frame*>> by_view;
  for (std::size_t index = 0; index < frames.size(); ++index) {
    const Group& group = render.plan.groups[index];
    frames[index].divided = group.divided;
    frames[index].amount = std::move(amount_planes[index]);
    if (!keeps_all_channels) frames[index].read_layers = make_layer_reader(render, group);
    if (settings.holdouts && group.depth && group.vectors)
      by_view[group.view].push_back(&frames[index]);
  }
  for (const auto& [view, view_layers] : by_view) share_holdouts(view_layers);
  for (Frame& element : frames) prepared.frames.emplace_back(std::move(element), settings);
  return prepared;
}

void require_motion(const FrameFiles& render, const LayerChoices& choices) {
  const RenderLayout& layout = render.layout;
  const bool has_camera = layout.camera().has_value();
  for (const Group& group : render.plan.groups) {
    if (group.vectors) continue;
    if (!choices.uses_camera_motion()) {
      std::set<std::string> names;
      for (const auto& layer : list_layers(layout.motion_file(), {})) names.insert(layer.name);
      throw Error(fmt::format(
          "{}: it has no motion vectors among its layers ({}). Render a vector pass, or name one "
          "with --motion or --motion-file{}.",
          layout.motion_file().path, fmt::join(names, ", "),
          has_camera && group.depth ? ", or blur the camera's move alone with --motion camera"
                                    : ""));
    }
    if (!has_camera) {
      throw Error(
          fmt::format("{}: --motion camera needs the attributes worldToCamera and "
                      "worldToNDC, which it lacks. Render a vector pass instead.",
                      layout.main.path));
    }
  }
}

void reject_if_blurred(const FrameFiles& render) {
  reject_if_blurred(render.main());
  for (const ChannelId& id : list_blurred_channels(render.plan))
    reject_if_blurred(render.locate_part(id).file);
}

std::string check_neighbor_compatibility(const FrameFiles& render, const FrameFiles& neighbor) {
  const bool same_size = neighbor.layout.main.display == render.layout.main.display;
  const bool same_layers = std::ranges::equal(
      render.plan.groups, neighbor.plan.groups, [](const auto& a, const auto& b) {
        return has_same_channels(a.beauty, b.beauty) && has_same_channels(a.layers, b.layers) &&
               a.cryptomattes.size() == b.cryptomattes.size();
      });
  if (same_size && same_layers) return "";
  const std::string name = render.main().path().filename();
  if (!same_size) {
    return fmt::format("{}: its display window is {}; expected {}, as in {}. Render it again.",
                       neighbor.layout.main.path, format_window(neighbor.layout.main.display),
                       format_window(render.layout.main.display), name);
  }
  return fmt::format(
      "{}: it has other layers than {} ({} channels to blur; expected {} with the same names). "
      "Render it again.",
      neighbor.layout.main.path, name, list_blurred_channels(neighbor.plan).size(),
      list_blurred_channels(render.plan).size());
}

void log_motion_warnings(const PreparedFrameFiles& prepared, std::size_t index,
                         SkyMotion background_motion, const Sides<Overruling>& overruled, int frame,
                         Log& log) {
  const Group& group = prepared.render.plan.groups[index];
  const DecodeFindings& findings = prepared.findings[index];
  const auto warn = [&](WarningCode code, const std::string& text) {
    log.warn(code, {frame}, text);
  };
  if (!group.depth) {
    warn(WarningCode::NoDepth,
         fmt::format("'{}' has no depth, so {}. For correct occlusion, render a depth pass, or "
                     "name one with --depth or --depth-file.",
                     group.label(),
                     group.vectors
                         ? "pixels that move differently from the rest are treated as foreground"
                         : "all pixels are treated as distant"));
  }
  if (findings.vectors_premultiplied)
    log.note("the vectors are multiplied by alpha, which is divided out.");
  if (findings.depth_premultiplied)
    log.note("the depth is multiplied by alpha, which is divided out.");
  if (findings.clamped_pixels > 0) {
    log.warn(WarningCode::VectorsClamped, {frame},
             "some pixels' vectors are clamped to 0..1, so their streaks are too short. Turn "
             "clamping off in the renderer, or raise its maximum velocity.",
             findings.clamped_pixels);
  }
  if (const std::int64_t count = prepared.frames[index].repaired_pixels(); count > 0) {
    log.warn(WarningCode::BadMotion, {frame},
             "pixels with a NaN, infinite or out-of-range vector or depth use the motion of "
             "adjacent pixels.",
             count);
  }
  for (const auto [reason, factor] : {overruled.previous, overruled.next}) {
    if (reason == Overruled::No) continue;
    warn(reason == Overruled::Absent ? WarningCode::VectorsAbsent : WarningCode::VectorsOverruled,
         describe_override(reason, factor));
  }
  if (background_motion == SkyMotion::Found) {
    log.note("the background has no vectors, so its motion is taken from the neighbors.");
  } else if (background_motion == SkyMotion::Unexplained) {
    warn(WarningCode::BackgroundSharp,
         "the background (pixels without depth) has no vectors, and no camera move fits it. Only "
         "--light-motion can blur it.");
  } else if (background_motion == SkyMotion::NoNeighbor) {
    log.note("the background has no vectors, and without a neighboring frame it stays sharp.");
  }
}

}  // namespace moblur::passes
