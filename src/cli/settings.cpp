#include "cli/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <map>
#include <ranges>
#include <set>
#include <system_error>

#include "cli/help.h"
#include "cli/parser.h"
#include "cli/suggest.h"

namespace moblur::cli {
namespace {

constexpr int kConfigVersion = 1;
constexpr std::size_t kMaxConfigBytes = 1 << 20;

std::string read_config_text(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kMaxConfigBytes + 1, '\0');
  file.read(text.data(), std::ssize(text));
  if (!file.eof() && !file) {
    throw Error(fmt::format("cannot read it: {}. Check the path and its permissions.",
                            std::generic_category().message(errno)));
  }
  text.resize(file.gcount());
  if (text.size() > kMaxConfigBytes)
    throw Error("it is larger than the limit of 1 MB for a config file.");
  if (text.contains('\0')) throw Error("it contains null bytes; expected UTF-8 text.");
  std::replace(text.begin(), text.end(), '\r', '\n');
  // Text pasted from a web page has no-break spaces.
  for (std::size_t at = 0; (at = text.find("\u00A0", at)) != std::string::npos;) {
    text.replace(at, 2, " ");
  }
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

// shutter_angle, Shutter-Angle and --shutter-angle are all shutter-angle.
std::string normalize_key(const std::string& key) {
  std::string plain = key.starts_with("--") ? key.substr(2) : key;
  for (char& letter : plain) {
    letter =
        letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return plain;
}

// Lists the valid keys of `section`. With an empty `section`, those of every command.
std::vector<std::string> list_known_keys(const std::string& section, const Invocations& all) {
  std::vector<std::string> keys;
  std::vector<std::string> commands;
  for (const auto& invocation : all) {
    commands.push_back(invocation->info.name);
    if (!section.empty() && section != commands.back()) continue;
    for (const Option& option : invocation->options.all()) {
      if (!option.is_positional() && option.name != "--config")
        keys.push_back(option.name.substr(2));
    }
  }
  if (keys.empty()) {
    throw Error(fmt::format("unknown section [{}]; expected one of: {}.", section,
                            fmt::join(commands, ", ")));
  }
  return keys;
}

using Values = std::map<std::string, std::vector<std::string>>;  // by key

// Returns the values of the command's section, followed by the top-level values.
std::array<Values, 2> read_config(const std::filesystem::path& path, const Invocation& invocation,
                                  const Invocations& all) {
  Values global_values;
  Values section_values;
  for (const ConfigEntry& entry : read_config_entries(read_config_text(path))) {
    const std::string section = normalize_key(entry.section);
    const std::string key = normalize_key(entry.key);
    if (section.empty() && key == "version") {
      if (entry.values == std::vector{std::to_string(kConfigVersion)}) continue;
      throw Error(fmt::format("it has version {}; expected {}. Use a later moblur.",
                              fmt::join(entry.values, " "), kConfigVersion));
    }
    const std::vector<std::string> keys = list_known_keys(section, all);
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) {
      std::string hint =
          invocation.options.get_hint("--" + key, fmt::to_string(fmt::join(entry.values, ",")));
      if (hint.empty()) hint = format_suggestion(key, keys);
      throw Error(fmt::format("'{}' is not a setting{}.{}", entry.key,
                              section.empty() ? "" : " of " + section,
                              hint.empty() ? " Write lines like: shutter-angle = 180" : hint));
    }
    if (!section.empty() && section != invocation.info.name) continue;
    std::vector<std::string>& values = (section.empty() ? global_values : section_values)[key];
    values.append_range(entry.values);
  }
  return {section_values, global_values};
}

void set_given(const Option& option, const std::string& label) {
  try {
    for (const std::string& value : option.given_values) option.set(value);
  } catch (const Error& failure) {
    throw Error(fmt::format("{}: {}", label, failure.what()));
  }
}

[[noreturn]] void reject_conflicting_options(const Option& option) {
  throw Error(fmt::format("{} and {} are mutually exclusive. Give one of them.", option.name,
                          option.exclusive_with));
}

// Sets the options that no source of higher precedence has set. `applied_keys` has those of earlier
// calls, where even an empty list counts.
void apply_values(const Values& config, std::set<std::string>& applied_keys, Options& options) {
  for (Option& option : options.all()) {
    const auto entry = config.find(normalize_key(option.name));
    if (entry == config.end() || !option.given_values.empty() ||
        options.is_given(option.exclusive_with))
      continue;
    if (!applied_keys.insert(entry->first).second) continue;
    if (!option.exclusive_with.empty() && config.contains(normalize_key(option.exclusive_with)))
      reject_conflicting_options(option);
    option.given_values = entry->second;
    if (option.value_name == "LIST")
      option.given_values = {fmt::to_string(fmt::join(entry->second, ","))};
    // A key alone on its line reads as true.
    const bool is_bare =
        !option.is_flag() && option.given_values == std::vector<std::string>{"true"};
    if (is_bare || (!option.repeats && option.given_values.size() != 1)) {
      throw Error(fmt::format("{}: give it once, with one value{}.", entry->first,
                              option.choices.empty()
                                  ? ""
                                  : " out of " + fmt::to_string(fmt::join(option.choices, ", "))));
    }
    set_given(option, entry->first);
  }
}

}  // namespace

void apply_settings(const std::vector<std::string>& arguments, Invocation& invocation,
                    const Invocations& all) {
  read_arguments(arguments, invocation.options);
  for (const Option& option : invocation.options.all()) {
    if (!option.given_values.empty() && invocation.options.is_given(option.exclusive_with))
      reject_conflicting_options(option);
    set_given(option, option.name);
  }
  std::set<std::string> applied_keys;
  for (const std::filesystem::path& path : invocation.common.configs | std::views::reverse) {
    try {
      for (const Values& values : read_config(path, invocation, all))
        apply_values(values, applied_keys, invocation.options);
    } catch (const Error& failure) {
      throw Error(fmt::format("{}: {}", path.string(), failure.what()));
    }
  }
  for (const Option& option : invocation.options.all()) {
    if (!option.required || !option.given_values.empty()) continue;
    const std::string& name = option.short_name.empty() ? option.name : option.short_name;
    throw Error(fmt::format("{} is missing. The usage is: {}",
                            option.is_positional() ? name : name + " " + option.value_name,
                            format_usage(invocation.info)));
  }
}

}  // namespace moblur::cli
