// Formats an inspection as JSON.

#include <nlohmann/json.hpp>

#include "commands/inspect/inspection.h"
#include "core/decode/encoding.h"

namespace moblur {
namespace {

using Json = nlohmann::ordered_json;

// Stays 1 for as long as the fields keep their meaning. New ones may be added.
constexpr int kInspectFormatVersion = 1;

constexpr Names<Basis, 5> kBasisNames{{{"absent", Basis::Absent},
                                       {"confirmed", Basis::Confirmed},
                                       {"flags", Basis::Flags},
                                       {"measured", Basis::Measured},
                                       {"assumed", Basis::Assumed}}};

Json to_nullable_json(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json window_to_json(const Window& window) {
  return {
      {"x", window.x0}, {"y", window.y0}, {"width", window.width()}, {"height", window.height()}};
}

Json encoding_to_json(const passes::EncodingDetection& detection, const Window& display) {
  const Calibration& found = detection.calibration;
  if (detection.renderer.empty()) return {};
  const VectorEncoding& vectors = found.convention.vectors;
  Json json{{"renderer", detection.renderer},
            {"evidence", detection.renderer_evidence},
            {"vectors", {}},
            {"depth", {}}};
  if (found.vectors.basis != Basis::Absent) {
    json["vectors"] = {{"basis", get_name(found.vectors.basis, kBasisNames)},
                       {"evidence", found.vectors.text},
                       {"units", get_name(vectors.units, kUnitNames)},
                       {"scale", vectors.scale},
                       {"flip", get_name(vectors.flip, kFlipNames)},
                       {"offset", vectors.offset},
                       {"direction", get_name(vectors.direction, kDirectionNames)},
                       {"second_pair", get_name(vectors.second_pair, kSecondPairNames)},
                       {"pixels_per_value", get_pixel_scale(vectors, display)},
                       {"flags", format_options(vectors)}};
  }
  if (found.depth.basis != Basis::Absent) {
    json["depth"] = {{"basis", get_name(found.depth.basis, kBasisNames)},
                     {"evidence", found.depth.text},
                     {"meaning", get_name(found.convention.depth.meaning, kDepthNames)}};
  }
  return json;
}

Json motion_to_json(const Inspection& inspection) {
  const FrameMotion* longest = inspection.find_longest_streak_frame();
  if (longest == nullptr) return {};
  const Totals totals = compute_totals(inspection);
  return {{"moving_share", totals.moving_fraction},
          {"median_speed_px", inspection.median_speed},
          {"p99_speed_px", inspection.speed_99th},
          {"max_speed_px", totals.max_speed},
          {"longest_streak_px", longest->longest_streak_px},
          {"longest_streak_frame", longest->frame},
          {"repaired_pixels", totals.repaired_pixels},
          {"clamped_pixels", totals.clamped_pixels}};
}

Json source_to_json(const Inspection& inspection) {
  const Shot& shot = inspection.input.shot;
  Json json{{"input", shot.files.text()},
            {"view", to_nullable_json(inspection.input.view)},
            {"problem", to_nullable_json(inspection.problem)},
            {"frames_on_disk", format_frame_list(shot.on_disk)},
            {"missing_frames", format_frame_list(shot.list_gaps())},
            {"unreadable_frames", format_frame_list(compute_totals(inspection).unreadable)},
            {"display_window", window_to_json(inspection.file.display)}};
  for (const char* list : {"parts", "layers", "groups", "frames"}) json[list] = Json::array();
  for (std::size_t part = 0; part < inspection.file.parts.size(); ++part) {
    json["parts"].push_back({{"name", inspection.file.parts[part].name},
                             {"file", inspection.file.get_part_owner(static_cast<int>(part)).path},
                             {"data_window", window_to_json(inspection.data_windows[part])},
                             {"compression", inspection.compressions[part]}});
  }
  for (const passes::LayerAction& layer_action : inspection.plan.layer_actions) {
    json["layers"].push_back({{"name", layer_action.layer},
                              {"view", to_nullable_json(layer_action.view)},
                              {"channels", layer_action.channels},
                              {"role", layer_action.role},
                              {"blurred", layer_action.blurred}});
  }
  for (const passes::Group& group : inspection.plan.groups) {
    json["groups"].push_back({{"beauty", group.beauty_layer.name},
                              {"view", to_nullable_json(group.view)},
                              {"depth", list_channel_names(group.depth)},
                              {"vectors", list_channel_names(group.vectors)}});
  }
  for (const FrameMotion& frame : inspection.frames) {
    json["frames"].push_back({{"frame", frame.frame},
                              {"error", to_nullable_json(frame.error)},
                              {"moving_share", frame.moving_fraction},
                              {"max_speed_px", frame.max_speed},
                              {"longest_streak_px", frame.longest_streak_px}});
  }
  json["convention"] = encoding_to_json(inspection.detection, inspection.file.display);
  json["motion"] = motion_to_json(inspection);
  json["notes"] = inspection.notes;
  return json;
}

}  // namespace

std::string to_json(const std::vector<Inspection>& inspections) {
  Json json{{"inspect_version", kInspectFormatVersion},
            {"moblur_version", MOBLUR_VERSION},
            {"sources", Json::array()}};
  for (const Inspection& inspection : inspections)
    json["sources"].push_back(source_to_json(inspection));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace moblur
