#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "batch/log.h"

namespace moblur {

// A named value in a frame's entry of the report.
using ReportValue = std::variant<bool, std::int64_t, double, std::string>;

// An output frame's inputs and diagnostics, stored in each of its files. It contains no directory,
// and does not depend on how a job is split.
struct Provenance {
  // A hash of all that determines the output: the release, the settings and the input files.
  std::string fingerprint;
  // A hash of the options and the frame's main input file, which identifies a restart.
  std::string origin;
  int input_count = 0;                   // files per source frame
  int source_count = 0;                  // source frames, excluding the neighbors
  std::map<int, std::string> neighbors;  // the hash of each neighbor's files, by frame
  std::vector<Warning> warnings;
  std::map<std::string, ReportValue> report_values;
};

// One line of JSON.
std::string to_json(const Provenance& provenance);
// Returns nullopt unless `text` has the format of to_json.
std::optional<Provenance> parse_provenance(const std::string& text);

}  // namespace moblur
