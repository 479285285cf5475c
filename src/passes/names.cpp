#include "passes/names.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <ranges>

namespace moblur::passes {
namespace {

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
char to_lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

std::string to_lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), to_lower);
  return result;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(' ') + 1));
}

std::vector<std::string> split_into_words(std::string_view name) {
  std::string spaced;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    const bool after_lower = i > 0 && is_lower(name[i - 1]);
    const bool before_lower = i + 1 < name.size() && is_lower(name[i + 1]);
    if (is_upper(c) && (after_lower || before_lower)) spaced += ' ';
    spaced += is_upper(c) || is_lower(c) ? to_lower(c) : ' ';
  }
  return split(spaced, ' ');
}

std::string normalize_name(std::string_view name) {
  std::string result = to_lower_case(name);
  std::erase_if(result, [](char c) { return !is_lower(c) && !is_digit(c); });
  return result;
}

bool contains_token(std::string_view list, std::string_view entry) {
  if (entry.empty() || entry.contains(' ')) return false;
  for (std::size_t index = 0; (index = list.find(entry, index)) != std::string_view::npos;
       ++index) {
    const std::size_t end = index + entry.size();
    if ((index == 0 || list[index - 1] == ' ') && (end == list.size() || list[end] == ' '))
      return true;
  }
  return false;
}

Terms split_into_terms(std::string_view name, std::string_view vocabulary) {
  std::string letters;
  std::vector<std::size_t> word_ends;
  for (const std::string& word : split_into_words(name))
    word_ends.push_back((letters += word).size());
  // For each prefix that consists of terms, where its last term starts. The longest one wins.
  std::map<std::size_t, std::size_t> term_starts{{0, 0}};
  for (const std::size_t start : std::views::keys(term_starts)) {
    for (const auto term : std::views::split(vocabulary, ' ')) {
      if (std::string_view(letters).substr(start).starts_with(std::string_view(term)))
        term_starts.emplace(start + term.size(), start);
    }
  }
  std::erase_if(word_ends, [&](std::size_t end) { return !term_starts.contains(end); });
  std::size_t end = word_ends.empty() ? 0 : word_ends.back();
  Terms result{.is_whole_name = end == letters.size()};
  for (; end > 0; end = term_starts[end])
    result.terms.push_back(letters.substr(term_starts[end], end - term_starts[end]));
  return result;
}

std::size_t Terms::count(std::string_view list) const {
  return std::ranges::count_if(terms,
                               [&](const std::string& term) { return contains_token(list, term); });
}

bool has_word(std::string_view name, std::string_view list) {
  return std::ranges::any_of(split_into_words(name),
                             [&](const auto& word) { return contains_token(list, word); });
}

bool matches(std::string_view pattern, std::string_view name) {
  const std::string lower_pattern = to_lower_case(pattern);
  const std::string text = to_lower_case(name);
  return lower_pattern == text || ::fnmatch(lower_pattern.c_str(), text.c_str(), 0) == 0;
}

bool has_wildcard(std::string_view pattern) {
  return pattern.find_first_of("*?[") != std::string_view::npos;
}

}  // namespace moblur::passes
