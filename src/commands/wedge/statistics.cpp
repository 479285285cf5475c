#include "commands/wedge/statistics.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "io/text/escape.h"

namespace moblur {
namespace {

using Json = nlohmann::ordered_json;

// Keys may be added within a version. Their meanings stay.
constexpr int kWedgeFormatVersion = 1;

}  // namespace

std::string to_table(std::span<const WedgeStatistics> wedges, float bloom_threshold) {
  std::string table;
  for (const WedgeStatistics& wedge : wedges) {
    table += fmt::format("{}: highlights above a luminance of {:g}\n", escape_controls(wedge.input),
                         bloom_threshold);
    table += "  angle       peak  pixels above  glow kept      spots lost\n";
    for (const auto& [angle_deg, highlights] : wedge.rows) {
      const bool has_spots = highlights.spots > 0;
      table += fmt::format(
          "{:>7g} {:>10.3f} {:>13} {:>10} {:>15}\n", angle_deg, highlights.peak_luminance,
          highlights.pixels_above,
          has_spots ? fmt::format("{:.1f}%", 100 * highlights.share_kept) : "-",
          has_spots ? fmt::format("{} of {}", highlights.lost_spots.size(), highlights.spots)
                    : "-");
    }
  }
  return table;
}

std::string to_json(std::span<const WedgeStatistics> wedges, float bloom_threshold) {
  Json json;
  json["wedge_version"] = kWedgeFormatVersion;
  json["bloom_threshold"] = bloom_threshold;
  Json& frames = json["frames"] = Json::array();
  for (const WedgeStatistics& wedge : wedges) {
    Json& frame = frames.emplace_back();
    frame["input"] = wedge.input;
    frame["frame"] = wedge.frame;
    for (const auto& [angle_deg, highlights] : wedge.rows) {
      Json& row = frame["angles"].emplace_back();
      row["angle"] = angle_deg;
      row["peak_luminance"] = highlights.peak_luminance;
      row["pixels_above"] = highlights.pixels_above;
      row["light_above"] = highlights.light_above;
      row["glow_kept"] = highlights.share_kept;
      row["spots"] = highlights.spots;
      row["spots_lost"] = highlights.lost_spots.size();
    }
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace moblur
