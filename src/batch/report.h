#pragma once

#include <map>
#include <string>
#include <vector>

#include "batch/runner.h"

namespace moblur {

// The result of one run of the program.
struct Report {
  std::vector<std::string> command_line;
  int threads = 0;
  int exit_code = 0;
  double seconds = 0;
  std::string error;                            // a fatal error that is not specific to a frame
  std::map<std::string, std::string> settings;  // by option
  std::string encoding;
  std::vector<std::string> notes;
  std::vector<Warning> warnings;
  std::vector<FrameResult> frames;
};

// Encodes the report as JSON, with U+FFFD for invalid UTF-8. The format is in docs/batch.md.
EncodedFile encode_report(const std::filesystem::path& path, const Report& report);

// An OutputGuard::Probe for reports.
OutputStatus probe_report(const std::filesystem::path& path);

}  // namespace moblur
