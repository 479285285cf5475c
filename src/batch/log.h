#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace moblur {

// The kinds of warning. docs/batch.md explains each.
enum class WarningCode : std::uint8_t {
  EncodingDoubtful,
  NoDepth,
  NoVectors,
  BackgroundSharp,
  VectorsClamped,
  BadMotion,
  BadColor,
  NeighborMissing,
  NeighborUnusable,
  NeighborDissimilar,
  FramesMissing,
  ShotRangeUnknown,
  ShutterTruncated,
  PatternUnused,
  ManifestMissing,
  LevelsDropped,
  VectorsOverruled,
  VectorsAbsent,
  PassExcluded,
};

// Indexed by WarningCode. Scripts depend on these names, so they never change.
inline constexpr std::string_view kWarningCodeNames[] = {
    "encoding-doubtful", "no-depth",        "no-vectors",       "sky-sharp",
    "vectors-clamped",   "bad-motion",      "bad-color",        "neighbor-missing",
    "neighbor-unusable", "neighbor-unlike", "frames-missing",   "shot-range-unknown",
    "shutter-cut-short", "pattern-unused",  "manifest-missing", "levels-dropped",
    "vectors-overruled", "vectors-absent",  "pass-left-out"};

constexpr std::string_view get_code_name(WarningCode code) {
  return kWarningCodeNames[static_cast<int>(code)];
}

struct Warning {
  WarningCode code;
  std::set<int> frames;
  std::string text;
  std::int64_t count = 0;  // affected pixels or samples, if counted
};

// Formats as "frames 1-3: some text. There are 12."
std::string describe(const Warning& warning);

// The notes and warnings of a run. Thread-safe. Messages are deduplicated by text, so omit the
// frame number from it.
class Log {
 public:
  // Adds an informational message, which --quiet hides.
  void note(const std::string& text);
  void warn(WarningCode code, const std::vector<int>& frames, const std::string& text,
            std::int64_t count = 0);
  void add_warnings(std::span<const Warning> warnings);

  std::vector<std::string> notes() const;
  std::vector<Warning> warnings() const;

  // Called for each new note. Calls are serialized.
  std::function<void(const std::string&)> on_note = [](const std::string&) {};

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> notes_;
  std::vector<Warning> warnings_;
  std::map<std::string, std::size_t> indices_;  // of each text in notes_ or warnings_
};

}  // namespace moblur
