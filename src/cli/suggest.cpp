#include "cli/suggest.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace moblur::cli {
namespace {

// Levenshtein distance, computed one row at a time.
std::size_t compute_edit_distance(const std::string& from, const std::string& to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t index = 1; index < row.size(); ++index) {
      const std::size_t replaced = diagonal + (letter == to[index - 1] ? 0 : 1);
      diagonal =
          std::exchange(row[index], std::min({replaced, row[index] + 1, row[index - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string format_suggestion(const std::string& word, const std::vector<std::string>& names) {
  std::string best;
  std::size_t min_distance = word.size() / 4 + 2;
  for (const std::string& name : names) {
    const bool abbreviates = word.size() > 4 && name.starts_with(word);
    const std::size_t distance = abbreviates ? 1 : compute_edit_distance(word, name);
    if (distance < min_distance) {
      min_distance = distance;
      best = name;
    }
  }
  return best.empty() ? "" : " Did you mean " + best + "?";
}

}  // namespace moblur::cli
