#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace moblur::passes {

std::string to_lower_case(std::string_view text);

// Empty pieces are dropped.
std::vector<std::string> split(std::string_view text, char separator);

// Removes leading and trailing spaces.
std::string trim(std::string_view text);

// A name's words in lower case: "VRayZDepth_left2" gives v, ray, z, depth and left.
std::vector<std::string> split_into_words(std::string_view name);

// Only the letters and digits, in lower case, so that "Motion vector" equals "motion_vector".
std::string normalize_name(std::string_view name);

// Whether the space-separated `list` contains `entry`.
bool contains_token(std::string_view list, std::string_view entry);

struct Terms {
  std::vector<std::string> terms;
  bool is_whole_name = false;  // otherwise further words follow them

  // Counts the terms that are in the space-separated `list`.
  std::size_t count(std::string_view list) const;
};

// Splits the leading words of `name` into terms of the space-separated `vocabulary`: "RawGI",
// "raw_gi" and "rawgi" all give raw and gi.
Terms split_into_terms(std::string_view name, std::string_view vocabulary);

// Whether any word of `name` is in the space-separated `list`.
bool has_word(std::string_view name, std::string_view list);

// Matches shell-style wildcards, ignoring case.
bool matches(std::string_view pattern, std::string_view name);
bool has_wildcard(std::string_view pattern);

}  // namespace moblur::passes
