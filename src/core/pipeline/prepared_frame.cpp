#include "core/pipeline/prepared_frame.h"

#include <algorithm>
#include <utility>

#include "core/motion/panorama_wrap.h"
#include "core/motion/sanitize.h"
#include "core/motion/shutter_scale.h"
#include "core/pipeline/channel_selection.h"
#include "core/repair/defocus.h"
#include "moblur/error.h"

namespace moblur {
namespace {

constexpr BlurSettings kLongestStreaks{.shutter = {.angle_deg = Shutter::kMaxAngleDeg,
                                                   .phase = ShutterPhase::Start,
                                                   .offset_frames = Shutter::kMaxOffsetFrames}};

// Pads a cropped render with empty pixels, as far as its streaks and its vectors extend. The window
// is aligned to the display's corner, so that tiles and blocks lie as in the full frame.
void pad_data_window(MotionField& field, const Window& display, const BlurSettings& settings) {
  constexpr int kAlignmentPx = 64;
  const Window data = field.window();
  if (intersection(data, display) == display) return;
  Window padded = display;
  if (field.has_previous || field.has_next) {
    const int margin = ceil_int(max_speed_px(field));
    padded = bounding(streak_bounds(field, settings), grown(data, margin, margin));
    padded = intersection(grown(padded, kAlignmentPx, kAlignmentPx), display);
    padded.x0 -= (padded.x0 - display.x0) % kAlignmentPx;
    padded.y0 -= (padded.y0 - display.y0) % kAlignmentPx;
  }
  padded = bounding(padded, data);
  for (Plane* plane : get_vector_planes(field)) *plane = reframed(*plane, padded);
  field.depth = reframed(field.depth, padded, INFINITY);
}

}  // namespace

Prepared::Prepared(Frame decoded, const BlurSettings& settings) : frame(std::move(decoded)) {
  MotionField& motion = frame.motion;
  for (const Plane* plane : get_all_planes(motion)) {
    if (plane->type() != SampleType::Float || plane->window() != motion.window())
      throw Error(
          "the motion field's planes differ in type or window; expected five float planes with one "
          "window");
  }
  if (frame.display.empty()) frame.display = motion.window();
  auto [repaired_count, bounds] = sanitize_motion(motion, frame.display);
  repaired_pixels = repaired_count;
  // A step that changes the motion must replace `motion.depth`, which is how this detects it.
  auto update_bounds = [&, depth = motion.depth] mutable {
    if (!std::exchange(depth, motion.depth).shares_pixels(motion.depth))
      bounds = compute_tile_bounds(motion);
  };
  wrap_panorama(frame);
  if (frame.amount) {
    frame.amount = clamp_shutter_scale(frame.amount);
    max_amount = std::max(replace_nonfinite(frame.amount).range.max, 1.0F);
  }
  pad_data_window(motion, frame.display, scale_to_max_amount(settings));
  if (frame.amount) frame.amount = reframed(frame.amount, motion.window(), 1);
  channels = std::make_unique<ChannelStore>(frame);
  const ChannelGroup rgba = make_rgba_group(frame.beauty);
  update_bounds();
  if (bounds->has_motion()) {
    repair_defocused_edges(motion, *bounds, rgba);
    despeckle_depth(motion);
  }
  update_bounds();
  const bool is_opaque = std::ranges::none_of(
      std::span(channels->entries()).first(frame.beauty.size()), [](const auto& entry) {
        return entry.component == Component::Coverage && entry.finite.range.get_constant() != 1;
      });
  const ProxyTransform transform = make_proxy_transform(motion.window(), frame.display);
  analyzed = {motion, frame.beauty, frame.display, frame.camera,
              bounds, is_opaque,    rgba,          make_beauty_proxy(frame.beauty, transform)};
  if (!frame.read_layers) return;
  // The layers' proxies are made while the layers are still held, which saves reading them again.
  if (settings.method == Method::Layered && settings.light_motion != LightMotion::Off) {
    std::vector<ChannelRequest> layers =
        ChannelSelection(std::array<const ChannelStore*, 1>{channels.get()}).requests;
    std::erase_if(layers, [&](const ChannelRequest& request) {
      return request.channel < frame.beauty.size();
    });
    channels->get_proxies(layers, transform.downsample_2x());
  }
  channels->release_layers(frame.read_layers);
  for (LightChannel& layer : frame.layers) layer.plane = Plane(Window(), layer.plane.type());
}

std::shared_ptr<const Matting> Prepared::get_matting(const AnalyzedFrame& repaired,
                                                     float depth_scale) const {
  const auto compute = [&](const AnalyzedFrame& source) {
    return std::make_shared<const Matting>(compute_matting(source, depth_scale));
  };
  // Rendered vectors that are all zero show no edges, and a new depth has other edges.
  if (repaired.bounds != analyzed.bounds &&
      (!analyzed.has_motion() || !repaired.motion.depth.shares_pixels(analyzed.motion.depth)))
    return compute(repaired);
  return mattings_.get(depth_scale, [&] { return compute(analyzed); });
}

std::shared_ptr<const Segmentation> Prepared::get_segmentation(const AnalyzedFrame& repaired,
                                                               float depth_scale) const {
  const auto compute = [&] {
    return std::make_shared<const Segmentation>(
        segment_frame(repaired, get_matting(repaired, depth_scale), depth_scale));
  };
  return repaired.bounds == analyzed.bounds ? segmentations_.get(depth_scale, compute) : compute();
}

ProxyPyramid Prepared::get_pyramid(const AnalyzedFrame& repaired,
                                   const ProxyTransform& transform) const {
  const auto compute = [&] { return make_proxy_pyramid(repaired, frame.amount, transform); };
  const bool is_unchanged =
      repaired.bounds == analyzed.bounds && transform == analyzed.proxy.luma.transform;
  return is_unchanged ? pyramid_.get(0, compute) : compute();
}

BlurSettings Prepared::scale_to_max_amount(BlurSettings settings) const {
  settings.shutter.angle_deg *= max_amount;
  settings.shutter.offset_frames *= max_amount;
  return settings;
}

PreparedFrame::PreparedFrame(Frame frame)
    : prepared_(std::make_shared<const Prepared>(std::move(frame), kLongestStreaks)) {}

PreparedFrame::PreparedFrame(const Frame* frame)
    : PreparedFrame(frame == nullptr ? PreparedFrame() : PreparedFrame(*frame)) {}

PreparedFrame::PreparedFrame(Frame frame, const BlurSettings& settings) {
  validate(settings);
  prepared_ = std::make_shared<const Prepared>(std::move(frame), settings);
  // Computed now, so that blurs on several threads do not wait for each other.
  if (settings.method == Method::Layered && settings.shutter.duration() > 0 &&
      prepared_->analyzed.has_motion())
    prepared_->get_matting(prepared_->analyzed, settings.depth_scale);
}

const Frame& PreparedFrame::frame() const { return prepared_->frame; }

std::int64_t PreparedFrame::repaired_pixels() const { return prepared_->repaired_pixels; }

}  // namespace moblur
