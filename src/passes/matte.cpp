#include "passes/matte.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "core/image/nonfinite.h"
#include "core/image/transform.h"
#include "io/raster/raster_image.h"
#include "io/text/escape.h"
#include "io/text/name_list.h"
#include "moblur/error.h"
#include "passes/find_passes.h"
#include "passes/names.h"

namespace moblur::passes {
namespace {

// How many frames are sampled across the shot to find a shape in alpha or a closer name match.
constexpr int kMaxSampledFrames = 8;

// Orders `frames` as first, middle, quarters and so on, so that any prefix spans the shot.
std::vector<int> order_by_bisection(const std::vector<int>& frames) {
  std::vector<int> order;
  for (std::size_t step = std::bit_ceil(frames.size()); step > 0; step /= 2) {
    for (std::size_t i = order.empty() ? 0 : step; i < frames.size(); i += 2 * step)
      order.push_back(frames[i]);
  }
  return order;
}

Plane align_to_display(const Plane& plane, const Window& display,
                       const std::filesystem::path& path) {
  const Window& window = plane.window();
  if (window.width() != display.width() || window.height() != display.height()) {
    throw Error(fmt::format("{}: it is {}x{}; expected the render's size, {}x{}.", path.string(),
                            window.width(), window.height(), display.width(), display.height()));
  }
  return InputView{plane.at<float>(window.x0, window.y0), display, SampleType::Float, sizeof(float),
                   plane.stride_bytes()};
}

[[noreturn]] void reject_unmatched(const FrameFiles& first, const std::string& item,
                                   const std::string& option) {
  std::set<std::string> all;
  for (const CryptomatteLayers& candidate : first.get_cryptomattes()) {
    if (candidate.manifest) all.insert_range(std::views::keys(*candidate.manifest));
  }
  const std::vector<std::string> names(std::from_range, all);
  throw Error(fmt::format(
      "{}: it has no layer or channel '{}', and {}. {}", first.layout.main.path, item,
      first.get_cryptomattes().empty() ? "no Cryptomatte"
      : names.empty()
          ? "no such ID in its Cryptomattes, which have no valid manifest for wildcards"
          : fmt::format("no such name in its Cryptomattes ({})", format_name_list(names, 12)),
      item.contains('=')
          ? fmt::format("Repeat {} for each factor.", option)
          : fmt::format("Give {} such a name, a layer that moblur inspect lists, or an image file.",
                        option)));
}

// Returns the value of `plane` if it is constant over `display`. Pixels outside the plane are 0.
std::optional<float> find_uniform_value(const Plane& plane, const Window& display) {
  const Window overlap = intersection(plane.window(), display);
  const Range range = overlap.empty() ? Range() : replace_nonfinite(reframed(plane, overlap)).range;
  return (overlap == display ? range : unite_ranges(range, {})).get_constant();
}

}  // namespace

bool Matte::is_image_path(const std::string& name) {
  return raster::is_raster_path(name) || matches("*.exr", name);
}

Matte::Matte(const Input& input, const FrameFiles& first, const Request& request)
    : name_(request.name), option_(request.option), selector_(std::in_place, name_, first) {
  const FileLayout& layout = first.layout.main;
  if (is_image_path(name_)) {
    file_ = resolve_auxiliary_pattern(input, name_);
  } else if (const auto layer = find_layer(layout, layout.views.empty() ? "" : layout.views[0])) {
    layers_.push_back(*layer);
  }
  const bool has_other_meaning =
      file_ ? !file_->list_frames_on_disk().empty() || get_file_status(file_->text())
            : !layers_.empty();
  if (!has_other_meaning) return;
  if (!selector_->has_match()) {
    selector_.reset();
  } else if (!has_wildcard(name_)) {
    throw Error(fmt::format(
        "{}: '{}' is both a {} and a name in a Cryptomatte. Give {} {}, or {}.", layout.path, name_,
        file_ ? "file" : "layer", option_,
        file_ ? quote_for_shell("./" + name_) : "a channel of the layer",
        quote_for_shell(
            find_cryptomatte_name(selector_->find_ids(first).at(0).ranks[0], layout).value_or("") +
            ":" + name_)));
  }
}

std::vector<Matte> Matte::resolve(const Input& input, std::span<const Request> requests) {
  if (requests.empty()) return {};
  const FrameFiles first = open_first_readable(input);
  std::vector<Matte> mattes;
  for (const Request& request : requests) mattes.push_back({input, first, request});
  const bool has_cryptomatte = !first.get_cryptomattes().empty();
  for (const auto [index, frame] : std::views::enumerate(order_by_bisection(input.shot.on_disk))) {
    std::vector<NameSelector*> pending;
    for (Matte& matte : mattes) {
      if (!matte.selector_ || matte.selector_->is_resolved()) continue;
      if (index < kMaxSampledFrames ||
          (has_cryptomatte && !matte.selector_->list_unmatched().empty()))
        pending.push_back(&*matte.selector_);
    }
    if (pending.empty()) break;
    try {
      const FrameFiles render(input.patterns, frame);
      for (NameSelector* selector : pending) selector->observe(render);
    } catch (const Error&) {
      continue;  // the run reports the frame if it needs it
    }
  }
  for (Matte& matte : mattes) matte.finish(input, first);
  return mattes;
}

void Matte::finish(const Input& input, const FrameFiles& first) {
  // The run reports a file that is missing.
  if (file_ && selector_ && !selector_->has_match()) selector_.reset();
  if (!selector_) {
    in_alpha_ = has_shape_in_alpha(input);
    return;
  }
  file_.reset();
  const std::vector<std::string> unmatched = selector_->list_unmatched();
  if (!unmatched.empty() || !selector_->has_match())
    reject_unmatched(first, unmatched.empty() ? name_ : unmatched[0], option_);
  if (first.get_cryptomattes().empty()) return;
  for (const NamedIds& found : selector_->find_ids(first)) layers_.append_range(found.ranks);
}

std::set<ChannelId> Matte::list_channel_ids(const FileLayout& file) const {
  std::set<ChannelId> ids;
  for (const Layer& layer : layers_) {
    for (const LayerChannel& channel : layer.channels) {
      const ChannelId& id = channel.id;
      if (id.part < std::ssize(file.parts) && file.parts[id.part].channels.contains(id.name))
        ids.insert(id);
    }
  }
  return ids;
}

std::string Matte::describe_resolution() const {
  return selector_   ? " matte by name " + selector_->describe()
         : in_alpha_ ? " matte in alpha"
                     : " matte in color";
}

// A matte is either in alpha, or white on opaque black. One frame may be ambiguous, since the shape
// can fill it or lie outside it.
bool Matte::has_shape_in_alpha(const Input& input) const {
  const bool is_still = file_ && !file_->is_sequence();
  int first_channel_shape_count = 0;
  bool opaque = false;
  for (const int frame :
       is_still ? std::vector{input.shot.frames[0]} : order_by_bisection(input.shot.on_disk)) {
    try {
      const FrameFiles render(input, frame);
      const auto [first, alpha] = read_matte_channels(render, frame, render.plan.groups[0].view);
      if (!alpha) return false;
      const Window& display = render.layout.main.display;
      const std::optional<float> level = find_uniform_value(alpha, display);
      if (!level) return true;
      opaque = opaque || level == 1;
      if (!find_uniform_value(first, display) && ++first_channel_shape_count == kMaxSampledFrames)
        return false;
    } catch (const Error&) {
      continue;  // the run reports the frame if it needs it
    }
  }
  return first_channel_shape_count == 0 && !opaque;
}

std::optional<Layer> Matte::find_layer(const FileLayout& file, const std::string& view) const {
  for (Layer layer : list_layers(file, {})) {
    if (layer.view != view) continue;
    if (!matches_layer(name_, layer)) {
      std::erase_if(layer.channels, [&](const auto& candidate) {
        return !matches_channel(name_, layer, candidate);
      });
    }
    if (!layer.channels.empty()) return layer;
  }
  return std::nullopt;
}

Matte::MatteChannels Matte::read_matte_channels(const FrameFiles& render, int frame,
                                                const std::string& view) const {
  const FileLayout& main = render.layout.main;
  const auto read_layer = [](const FrameFiles& from, const Layer& layer) {
    const LayerChannel* alpha = layer.channels.size() > 1 ? layer.find("a") : nullptr;
    const ChannelId& first = layer.channels[0].id;
    const Channels planes = from.read({first, alpha != nullptr ? alpha->id : first});
    return MatteChannels{planes.at(first), alpha != nullptr ? planes.at(alpha->id) : Plane()};
  };
  if (file_ && raster::is_raster_path(name_)) {
    const std::filesystem::path path = file_->path(frame);
    const auto [channels, description] = raster::read(path, Transfer());
    return {align_to_display(channels[0], main.display, path),
            description.alpha < 0
                ? Plane()
                : align_to_display(channels[description.alpha], main.display, path)};
  }
  if (file_) {
    const FrameFiles matte_files(Patterns{*file_}, frame);
    check_alignment(render.main(), matte_files.main());
    const std::vector<Layer> layers = list_layers(matte_files.layout.main, {});
    const auto in_view = std::ranges::find(layers, view, &Layer::view);
    return read_layer(matte_files, in_view == layers.end() ? layers.at(0) : *in_view);
  }
  if (const auto layer = find_layer(main, view)) return read_layer(render, *layer);
  throw Error(fmt::format("{}: it has no layer or channel '{}', which {} names. Render it again.",
                          main.path, name_, option_));
}

Plane Matte::read(const FrameFiles& render, int frame, const Group& group) const {
  if (selector_) return read_coverage(render, group, selector_->find_ids(render));
  const auto [first, alpha] = read_matte_channels(render, frame, group.view);
  return in_alpha_ && alpha ? alpha : first;
}

// Mattes that share a pixel are usually disjoint within it, so their coverages are summed.
Plane read_amount(std::span<const Amount> amounts, const FrameFiles& render, int frame,
                  const Group& group) {
  Plane total;
  Plane remaining;
  for (const auto& [matte, factor] : amounts | std::views::reverse) {
    const Plane matte_plane = matte.read(render, frame, group);
    if (!matte_plane) continue;
    if (!total) total = remaining = filled_plane(matte_plane.window(), SampleType::Float, 1);
    const Window window = bounding(total.window(), matte_plane.window());
    total = reframed(total, window, 1);
    remaining = reframed(remaining, window, 1);
    // Snap to 0 and 1: a renderer's summed coverages have rounding errors.
    const auto compute_weight = [](float available, float coverage) {
      constexpr float kRounding = 0.002F;
      return coverage > available - kRounding ? available : coverage > kRounding ? coverage : 0;
    };
    total = transform_planes(
        SampleType::Float,
        [&, excess = factor - 1](float sum, float available, float coverage) {
          return sum + excess * compute_weight(available, coverage);
        },
        total, remaining, matte_plane);
    if (&matte == &amounts.front().matte) break;
    remaining = transform_planes(
        SampleType::Float,
        [&](float available, float coverage) {
          return available - compute_weight(available, coverage);
        },
        remaining, matte_plane);
  }
  return total;
}

}  // namespace moblur::passes
