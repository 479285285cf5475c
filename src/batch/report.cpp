#include "batch/report.h"

#include <nlohmann/json.hpp>

#include <fstream>

#include "batch/resources.h"
#include "io/files/checksum.h"
#include "io/sequence/frame_list.h"

namespace moblur {
namespace {

using Json = nlohmann::ordered_json;

// Keys may be added within a version. Their meanings stay.
constexpr int kFormatVersion = 1;

const char* get_outcome_name(Outcome outcome) {
  constexpr const char* kNames[] = {"failed", "pending", "written", "skipped"};
  return kNames[static_cast<int>(outcome)];
}

Json to_nullable_json(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json to_frame_json(const FrameResult& result) {
  Json entry;
  entry["frame"] = result.frame;
  entry["status"] = get_outcome_name(result.outcome);
  entry["outputs"] = std::vector<std::string>(result.outputs.begin(), result.outputs.end());
  entry["error"] = to_nullable_json(result.error);
  entry["lost_neighbors"] = result.lost_neighbors;
  entry["missing_sources"] = result.missing_sources;
  entry["seconds"] = result.seconds;
  Json& report_values = entry["facts"] = Json::object();
  for (const auto& [name, report_value] : result.report_values) {
    report_values[name] = std::visit([](const auto& value) { return Json(value); }, report_value);
  }
  return entry;
}

}  // namespace

EncodedFile encode_report(const std::filesystem::path& path, const Report& report) {
  Json json;
  json["report_version"] = kFormatVersion;
  json["moblur_version"] = MOBLUR_VERSION;
  json["checksum"] = kBlankChecksum;
  json["command_line"] = report.command_line;
  json["exit_code"] = report.exit_code;
  json["error"] = to_nullable_json(report.error);
  json["threads"] = report.threads;
  json["seconds"] = report.seconds;
  json["peak_memory_bytes"] = get_memory_usage().peak_bytes;
  for (const Outcome outcome :
       {Outcome::Written, Outcome::Skipped, Outcome::Failed, Outcome::Pending}) {
    json[get_outcome_name(outcome)] = format_frame_list(filter_frames(outcome, report.frames));
  }
  json["settings"] = report.settings;
  json["encoding"] = to_nullable_json(report.encoding);
  json["notes"] = report.notes;
  json["warnings"] = Json::array();
  for (const Warning& warning : report.warnings) {
    json["notes"].push_back(describe(warning));
    json["warnings"].push_back(
        {{"code", get_code_name(warning.code)},
         {"frames", format_frame_list({warning.frames.begin(), warning.frames.end()})},
         {"text", describe(warning)}});
  }
  Json& frames = json["frames"] = Json::array();
  for (const FrameResult& result : report.frames) frames.push_back(to_frame_json(result));
  EncodedFile file =
      make_encoded_file(path, json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
  embed_checksum(file);
  return file;
}

OutputStatus probe_report(const std::filesystem::path& path) {
  constexpr std::size_t kHeadBytes = 128;  // holds the keys up to the checksum
  std::ifstream file(path, std::ios::binary);
  std::string head(kHeadBytes, '\0');
  file.read(head.data(), kHeadBytes);
  if (!head.contains("\"report_version\"") || !head.contains("\"moblur_version\""))
    return {OutputState::Foreign};
  // Reports of the releases before 0.3.0 have no checksum.
  const bool is_unchecked =
      head.contains("_version\": \"0.1.") || head.contains("_version\": \"0.2.");
  return {is_unchecked || verify_checksum(path, head) ? OutputState::Intact
                                                      : OutputState::Modified};
}

}  // namespace moblur
