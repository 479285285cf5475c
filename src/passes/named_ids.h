#pragma once

// Finding objects in a render's Cryptomattes by name.

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "passes/frame_files.h"

namespace moblur::passes {

// Some of one Cryptomatte's IDs.
struct NamedIds {
  std::vector<Layer> ranks;        // each has one or two pairs of ID and coverage
  std::vector<std::uint32_t> ids;  // the bits of floats, ascending
};

// A comma-separated list of names and wildcards, optionally prefixed with a Cryptomatte's name and
// a colon. A manifest may list only its own frame's objects, so each item is resolved for the whole
// shot from all observed frames.
class NameSelector {
 public:
  // Observes `first`.
  NameSelector(const std::string& text, const FrameFiles& first);

  void observe(const FrameFiles& render);

  bool has_match() const;
  // Whether every item is an exact name, or has a * and a match.
  bool is_resolved() const;
  std::vector<std::string> list_unmatched() const;
  // Describes the items and their match kinds, for the fingerprint.
  std::string describe() const;

  // An entry for each Cryptomatte in which something is selected. Throws Error if the frame lacks
  // the Cryptomatte, or a manifest that a wildcard needs.
  std::vector<NamedIds> find_ids(const FrameFiles& render) const;

 private:
  // In increasing precedence. An item uses the highest kind that matches any name.
  enum class Match : std::uint8_t { None, AnyCase, Wildcard, Exact };

  // Consecutive pieces of the list, since a name may contain commas.
  struct Item {
    std::string text;
    std::size_t end = 0;  // the index of the piece after it
    bool may_be_pattern = false;
    Match match = Match::None;
  };

  bool is_in_scope(const CryptomatteLayers& cryptomatte) const;
  void observe_manifest(const CryptomatteLayers& cryptomatte);
  void observe_pixels(const FrameFiles& render, const CryptomatteLayers& cryptomatte);
  // Returns the longest matching runs, and the remaining single pieces.
  std::vector<const Item*> choose_items() const;

  std::string scope_;                      // the Cryptomatte's name, if one is given
  std::vector<std::vector<Item>> runs_;    // by their first piece, the shortest first
  std::set<std::string> pattern_sources_;  // the Cryptomattes in which a pattern has matched
};

// Returns the per-pixel coverage of the `found` IDs, or a null plane if none belongs to `group`.
Plane read_coverage(const FrameFiles& render, const Group& group,
                    const std::vector<NamedIds>& found);

}  // namespace moblur::passes
