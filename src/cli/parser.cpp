#include "cli/parser.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>

#include "cli/suggest.h"
#include "moblur/error.h"

namespace moblur::cli {
namespace {

[[noreturn]] void reject_extras(const std::vector<std::string>& extras,
                                const std::vector<std::string>& arguments, const Options& options) {
  const auto unknown = std::find_if(extras.begin(), extras.end(),
                                    [](const std::string& word) { return word.starts_with('-'); });
  if (unknown == extras.end()) {
    throw Error(
        "'" + extras.front() +
        "' is an unexpected argument. Name a sequence once and in quotes, like 'shot.####.exr'.");
  }
  std::vector<std::string> names;
  for (const Option& option : options.all()) names.push_back(option.name);
  const std::string name = unknown->substr(0, unknown->find('='));
  std::string value = unknown->substr(std::min(name.size() + 1, unknown->size()));
  if (const auto at = std::ranges::find(arguments, name); arguments.end() - at > 1) value = at[1];
  const std::string hint = options.get_hint(name, value);
  throw Error("there is no option " + name + "." +
              (hint.empty() ? format_suggestion(name, names) : hint));
}

// CLI11 would truncate a value at the #### of a sequence. Here a comment starts only outside
// quotes, at the start of a line or after a space. Quotes within a word, or from `bare_start` on,
// are plain text.
std::string strip_comment(const std::string& line, std::size_t bare_start) {
  char quote = 0;
  for (std::size_t index = 0; index < line.size(); ++index) {
    const char letter = line[index];
    if (quote != 0) {
      if (letter == quote) quote = 0;
    } else if (index < bare_start && (letter == '"' || letter == '\'') &&
               (index == 0 || std::isalnum(line[index - 1] & 255) == 0)) {
      quote = letter;
    } else if (letter == '#' && (index == 0 || line[index - 1] == ' ' || line[index - 1] == '\t')) {
      return line.substr(0, index);
    }
  }
  return line;
}

// The index after the = of a line whose value is neither quoted nor an array, or npos.
std::size_t find_bare_value(const std::string& line) {
  const std::size_t equals = line.find_first_of("=\"'#");
  if (equals == std::string::npos || line[equals] != '=') return std::string::npos;
  const std::size_t start = line.find_first_not_of(" \t", equals + 1);
  return start != std::string::npos && std::string_view("\"'[").contains(line[start])
             ? std::string::npos
             : equals + 1;
}

// CLI11 would split an unquoted value at spaces, commas and quotes, unlike the command line. It
// parses a placeholder instead: this character and an index.
constexpr char kBareValueMark = '\x01';

}  // namespace

void read_arguments(const std::vector<std::string>& arguments, Options& options) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<std::pair<Option*, const CLI::Option*>> declared;
  for (Option& option : options.all()) {
    const std::string names =
        option.short_name.empty() ? option.name : option.short_name + "," + option.name;
    CLI::Option* parsed = option.is_flag() ? app.add_flag(names) : app.add_option(names);
    if (option.is_positional() && option.repeats) parsed->expected(1, -1)->allow_extra_args();
    declared.emplace_back(&option, parsed->multi_option_policy(CLI::MultiOptionPolicy::TakeAll));
  }
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ArgumentMismatch& failure) {
    const std::string message = failure.what();
    throw Error(message.substr(0, message.find(':')) + " needs a value.");
  } catch (const CLI::ParseError& failure) {
    throw Error(failure.what());
  }
  std::vector<std::string> extras = app.remaining();
  std::erase(extras, "--");
  if (!extras.empty()) reject_extras(extras, arguments, options);
  for (const auto& [option, parsed] : declared) {
    option->given_values = parsed->results();
    for (const std::string& value : option->given_values) {
      const bool is_option = value.starts_with("--") && app.get_option_no_throw(value) != nullptr;
      if (is_option) throw Error(option->name + " needs a value.");
    }
    // The last one wins, so that a wrapper's options can be overridden.
    if (!option->repeats && option->given_values.size() > 1)
      option->given_values = {option->given_values.back()};
  }
}

std::vector<ConfigEntry> read_config_entries(const std::string& text) {
  std::istringstream lines(text);
  std::stringstream bare;
  std::map<std::string, std::string> bare_values;
  bool is_in_array = false;
  for (std::string line; std::getline(lines, line);) {
    const std::size_t bare_start = is_in_array ? std::string::npos : find_bare_value(line);
    line = strip_comment(line, bare_start);
    if (bare_start != std::string::npos) {
      const std::string mark = kBareValueMark + std::to_string(bare_values.size());
      bare_values[mark] = CLI::detail::trim_copy(line.substr(bare_start));
      line = line.substr(0, bare_start) + mark;
    }
    const std::string plain = CLI::detail::trim_copy(line);
    const std::string value = CLI::detail::trim_copy(plain.substr(plain.find('=') + 1));
    is_in_array = (is_in_array || value.starts_with('[')) && !plain.ends_with(']');
    // CLI11 2.1 misses an array whose first line holds no item.
    bare << plain << (plain.ends_with('[') ? "" : "\n");
  }

  CLI::ConfigTOML format;
  format.comment('\0');
  std::vector<ConfigEntry> entries;
  try {
    for (CLI::ConfigItem& item : format.from_config(bare)) {
      if (item.name == "++" || item.name == "--") continue;  // a section's start or end
      std::erase(item.inputs, "%%");                         // between two arrays of one key
      for (std::string& value : item.inputs) {
        if (bare_values.contains(value)) value = bare_values[value];
      }
      entries.push_back({CLI::detail::join(item.parents, "."), item.name, item.inputs});
    }
  } catch (const CLI::ParseError& failure) {
    throw Error(failure.what());
  }
  return entries;
}

}  // namespace moblur::cli
