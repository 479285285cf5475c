#include "batch/provenance.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace moblur {
namespace {

using SortedJson = nlohmann::json;

ReportValue parse_report_value(const SortedJson& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  return value.get<std::string>();
}

}  // namespace

std::string to_json(const Provenance& provenance) {
  SortedJson json{
      {"stamp", provenance.fingerprint},       {"origin", provenance.origin},
      {"input_count", provenance.input_count}, {"source_count", provenance.source_count},
      {"neighbors", provenance.neighbors},     {"warnings", SortedJson::array()},
      {"facts", SortedJson::object()}};
  for (const auto& [code, frames, text, count] : provenance.warnings) {
    json["warnings"].push_back(
        {{"code", get_code_name(code)}, {"frames", frames}, {"text", text}, {"count", count}});
  }
  for (const auto& [name, report_value] : provenance.report_values)
    json["facts"][name] =
        std::visit([](const auto& value) { return SortedJson(value); }, report_value);
  return json.dump(-1, ' ', false, SortedJson::error_handler_t::replace);
}

std::optional<Provenance> parse_provenance(const std::string& text) try {
  const SortedJson json = SortedJson::parse(text);
  Provenance provenance{json.at("stamp"), json.at("origin"), json.at("input_count"),
                        json.at("source_count"), json.at("neighbors")};
  for (const SortedJson& warning : json.at("warnings")) {
    const auto* code = std::ranges::find(kWarningCodeNames, warning.at("code").get<std::string>());
    if (code == std::end(kWarningCodeNames)) return std::nullopt;
    provenance.warnings.push_back({static_cast<WarningCode>(code - kWarningCodeNames),
                                   warning.at("frames"), warning.at("text"), warning.at("count")});
  }
  for (const auto& [name, value] : json.at("facts").items())
    provenance.report_values[name] = parse_report_value(value);
  return provenance;
} catch (const SortedJson::exception&) {
  return std::nullopt;
}

}  // namespace moblur
