#include "commands/options/shutter_options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "batch/runner.h"
#include "commands/options/setting_names.h"
#include "io/sequence/frame_list.h"
#include "moblur/error.h"
#include "passes/frame_files.h"
#include "passes/names.h"

namespace moblur {
namespace {

constexpr double kMaxShutterFrames = Shutter::kMaxAngleDeg / 360;

void set_phase(const std::string& text, Shutter& shutter) {
  shutter.phase = ShutterPhase::Center;
  shutter.offset_frames = 0;
  for (const auto& [name, phase] : kPhaseNames) {
    if (name != text) continue;
    shutter.phase = phase;
    return;
  }
  try {
    shutter.offset_frames =
        parse_number(text, -Shutter::kMaxOffsetFrames, Shutter::kMaxOffsetFrames);
  } catch (const Error&) {
    throw Error(fmt::format("'{}' is not center, start, end, or a number of frames from -{} to {}.",
                            text, Shutter::kMaxOffsetFrames, Shutter::kMaxOffsetFrames));
  }
}

double parse_angle(const std::string& text) { return parse_number(text, 0, Shutter::kMaxAngleDeg); }

double parse_time(const std::string& text) try {
  const std::size_t slash = text.find('/');
  return parse_number(text.substr(0, slash), 0, kMaxValue) /
         (slash == std::string::npos
              ? 1
              : parse_number(text.substr(slash + 1), kMinPositiveValue, kMaxValue));
} catch (const Error&) {
  throw Error(fmt::format("'{}' is not a time in seconds, like 1/48 or 0.02.", text));
}

// One value for the whole shot, or a list of FRAME=VALUE.
std::map<double, double> parse_keys(const std::string& text,
                                    double (*parse_value)(const std::string&)) {
  if (!text.contains('=')) return {{0, parse_value(text)}};
  std::map<double, double> keys;
  for (const std::string& key : passes::split(text, ',')) {
    const std::vector<std::string> fields = passes::split(key, '=');
    if (fields.size() != 2)
      throw Error(fmt::format("'{}' is not FRAME=VALUE, as in 1001=180,1020=45.", key));
    const double frame = parse_number(passes::trim(fields[0]), -kMaxFrameNumber, kMaxFrameNumber);
    if (!keys.emplace(frame, parse_value(passes::trim(fields[1]))).second)
      throw Error(fmt::format("frame {} has two keys.", frame));
  }
  return keys;
}

std::string format_keys(const std::map<double, double>& keys) {
  if (keys.size() == 1) return fmt::to_string(keys.begin()->second);
  std::vector<std::string> pieces;
  for (const auto& [frame, value] : keys) pieces.push_back(fmt::format("{}={}", frame, value));
  return fmt::to_string(fmt::join(pieces, ","));
}

// Nuke and Blender count the shutter in frames.
std::string format_frames_hint(double frames) {
  return fmt::format(
      "A shutter of {0:g} frames, as in Nuke or Blender, is {1:g} degrees: give "
      "--shutter-angle {1:g}.",
      frames, 360 * frames);
}

}  // namespace

void ShutterTiming::declare(Options& options) {
  Option& angle = options.add_parsed(
      "--shutter-angle", "DEG",
      "The shutter is open for DEG/360 of a frame. Keys like 1001=180,1020=45 change it over the "
      "shot.",
      [this](const std::string& text) { angles_deg_ = parse_keys(text, parse_angle); });
  angle.get = [this] { return times_s_.empty() ? format_keys(angles_deg_) : ""; };
  angle.default_text = angle.get();
  Option& time = options.add_parsed(
      "--shutter-time", "SECONDS",
      "The exposure, like 1/48, instead of an angle. It takes keys too.",
      [this](const std::string& text) { times_s_ = parse_keys(text, parse_time); });
  time.get = [this] { return format_keys(times_s_); };
  make_mutually_exclusive(angle, time);
  options.add_number("--fps", "RATE",
                     "Frames per second, for --shutter-time. By default the header's.",
                     frames_per_second_, 0.001, 10000);
  options.add_hint("--shutter", [](const std::string& text) {
    const double number = std::strtod(text.c_str(), nullptr);
    return number > kMaxShutterFrames ? fmt::format("Did you mean --shutter-angle {:g}?", number)
                                      : format_frames_hint(number > 0 ? number : 0.5);
  });
}

double ShutterTiming::resolve(const passes::Input* input, Log& log) {
  const auto get_max_value = [](const Keys& keys) {
    return std::ranges::max_element(keys, {}, &Keys::value_type::second)->second;
  };
  if (times_s_.empty()) {
    if (frames_per_second_) log.note("--fps has no effect without --shutter-time.");
    const double angle_deg = get_max_value(angles_deg_);
    if (angle_deg > 0 && angle_deg <= kMaxShutterFrames) {
      log.note(fmt::format("{:g} degrees give almost no blur. {}", angle_deg,
                           format_frames_hint(angle_deg)));
    }
    return angle_deg;
  }
  if (!frames_per_second_ && input == nullptr) throw UsageError("--shutter-time needs --fps here.");
  const double rate =
      frames_per_second_ ? *frames_per_second_ : passes::read_frame_rate(*input, "--shutter-time");
  angles_deg_ = times_s_;
  // Rounded, so that 1/48 s at 24 fps is exactly 180 degrees.
  for (auto& [frame, value] : angles_deg_) value = std::round(value * rate * 360e6) / 1e6;
  const std::string equation =
      fmt::format("{:.4g} s at {:.5g} frames per second is {:.4g} degrees", get_max_value(times_s_),
                  rate, get_max_value(angles_deg_));
  if (get_max_value(angles_deg_) > Shutter::kMaxAngleDeg) {
    throw UsageError(fmt::format("--shutter-time: {}; expected at most {}. Give a time like 1/48.",
                                 equation, Shutter::kMaxAngleDeg));
  }
  log.note(equation + ".");
  return get_max_value(angles_deg_);
}

Shutter ShutterTiming::evaluate(Shutter shutter, double frame) const {
  const auto after = angles_deg_.upper_bound(frame);
  const auto before = after == angles_deg_.begin() ? after : std::prev(after);
  shutter.angle_deg = after == before || after == angles_deg_.end()
                          ? before->second
                          : std::lerp(before->second, after->second,
                                      (frame - before->first) / (after->first - before->first));
  return shutter;
}

void declare_shutter(Options& options, Shutter& shutter, ShutterTiming* timing) {
  options.begin_group("Shutter");
  if (timing != nullptr) timing->declare(options);
  Option& phase = options.add_parsed(
      "--shutter-phase", "PHASE",
      "Whether the shutter is centered on the frame (center), opens on it (start) or "
      "closes on it (end). A number moves a centered one that many frames later.",
      [&shutter](const std::string& text) { set_phase(text, shutter); });
  phase.default_text = "center";
  phase.get = [&shutter] { return format_phase(shutter); };
  Option& shape = options.add_choice(
      "--shutter-shape", "The shutter's weight over time, which sets how softly streaks end.",
      shutter.shape, kShapeNames);
  Option& efficiency = options.add_number("--shutter-efficiency", "FRACTION",
                                          "How soft a trapezoid is: 0.5 is a "
                                          "triangle and 1 a box. It selects "
                                          "that shape unless another is given.",
                                          shutter.efficiency, 0.5, 1);
  efficiency.set = [&shutter, &shape, set = efficiency.set](const std::string& text) {
    set(text);
    if (shape.given_values.empty()) shutter.shape = ShutterShape::Trapezoid;
  };
}

}  // namespace moblur
