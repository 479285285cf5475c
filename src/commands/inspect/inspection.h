#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "commands/command.h"
#include "commands/options/shutter_options.h"
#include "moblur/blur.h"
#include "passes/encoding_detection.h"

namespace moblur {

struct InspectRequest {
  passes::InputOptions input;
  BlurSettings settings;  // the shutter and maximum radius, for streak lengths
  ShutterTiming timing;
  std::filesystem::path image;
};

// Speeds are in pixels per frame.
struct FrameMotion {
  int frame = 0;
  std::string error;  // why the frame cannot be blurred, in which case the rest is unset
  double moving_fraction = 0;
  double max_speed = 0;
  double longest_streak_px = 0;
  std::int64_t repaired_pixels = 0;
  std::int64_t clamped_pixels = 0;
};

// The contents of one input, and the blur's plan for it.
struct Inspection {
  passes::Input input;
  passes::EncodingDetection detection;
  passes::FileLayout file;                // of the first frame that opens
  std::vector<Window> data_windows;       // by part
  std::vector<std::string> compressions;  // by part
  passes::Plan plan;
  std::string problem;  // the error that would stop a blur, or empty
  std::vector<std::string> notes;
  std::vector<FrameMotion> frames;
  // Over the moving pixels of all frames.
  double median_speed = 0;
  double speed_99th = 0;

  // Null if no frame could be read.
  const FrameMotion* find_longest_streak_frame() const;
};

// Over all frames.
struct Totals {
  double moving_fraction = 0;
  double max_speed = 0;
  std::int64_t repaired_pixels = 0;
  std::int64_t clamped_pixels = 0;
  std::vector<int> unreadable;
};

Totals compute_totals(const Inspection& inspection);

std::vector<std::string> list_channel_names(const std::optional<passes::Layer>& layer);

// Returns one inspection per view of the input, and writes `request.image` if it is set. Throws
// Error if no frame can be opened.
std::vector<Inspection> inspect(const InspectRequest& request, Session& session);

std::string to_text(const Inspection& inspection);
std::string to_json(const std::vector<Inspection>& inspections);

}  // namespace moblur
