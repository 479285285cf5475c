#include "commands/options/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "moblur/error.h"

namespace moblur {
namespace {

std::size_t find_word(const std::string& text, const std::vector<std::string>& words) {
  const auto found = std::find_if(words.begin(), words.end(), [&](const std::string& word) {
    return ::strcasecmp(word.c_str(), text.c_str()) == 0;
  });
  if (found == words.end()) {
    throw Error(fmt::format("'{}' is not one of: {}.", text, fmt::join(words, ", ")));
  }
  return found - words.begin();
}

}  // namespace

double parse_number(const std::string& text, double min, double max, bool is_integer) {
  const char* const end = text.data() + text.size();
  double value = 0;
  const auto result = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
  const bool is_number = result.ec == std::errc() && result.ptr == end;
  if (is_number && value >= min && value <= max && (!is_integer || value == std::floor(value))) {
    return value;
  }
  throw Error(fmt::format("'{}' is not a {}number {}.", text, is_integer ? "whole " : "",
                          std::isinf(max) ? fmt::format("of at least {:.9g}", min)
                                          : fmt::format("from {:.9g} to {:.9g}", min, max)));
}

void make_mutually_exclusive(Option& first, Option& second) {
  first.exclusive_with = second.name;
  second.exclusive_with = first.name;
}

Option& Options::add(Option option) {
  option.group = group_;
  return options_.emplace_back(std::move(option));
}

Option& Options::add_flag(std::string name, std::string help, bool& value) {
  return add({std::move(name), "", std::move(help),
              [&value](const std::string& text) {
                value =
                    find_word(text, {"true", "false", "yes", "no", "on", "off", "1", "0"}) % 2 == 0;
              },
              [&value] { return value ? "true" : "false"; }});
}

Option& Options::add_text(std::string name, std::string value_name, std::string help,
                          std::string& value) {
  return add({.name = std::move(name),
              .value_name = std::move(value_name),
              .help = std::move(help),
              .set = [&value](const std::string& text) { value = text; },
              .get = [&value] { return value; },
              .default_text = value});
}

Option& Options::add_text_list(std::string name, std::string value_name, std::string help,
                               std::vector<std::string>& values) {
  Option& option = add_parsed(std::move(name), std::move(value_name), std::move(help),
                              [&values](const std::string& text) { values.push_back(text); });
  option.repeats = true;
  return option;
}

Option& Options::add_path(std::string name, std::string value_name, std::string help,
                          std::filesystem::path& value) {
  Option& option = add_parsed(std::move(name), std::move(value_name), std::move(help),
                              [&value](const std::string& text) {
                                if (text.empty()) throw Error("the path is empty.");
                                value = text;
                              });
  option.is_path = true;
  // Farm nodes may reach one file by different paths, so the fingerprint omits the path.
  option.get_fingerprint_value = [&value] { return value.empty() ? "" : "given"; };
  return option;
}

Option& Options::add_parsed(std::string name, std::string value_name, std::string help,
                            std::function<void(const std::string&)> set) {
  return add({std::move(name), std::move(value_name), std::move(help), std::move(set)});
}

Option& Options::add_number_option(Option option, double min, double max, bool is_integer,
                                   std::function<void(double)> store,
                                   const std::function<std::optional<double>()>& fetch) {
  option.set = [=, store = std::move(store)](const std::string& text) {
    store(parse_number(text, min, max, is_integer));
  };
  option.get = [fetch] {
    const std::optional<double> value = fetch();
    return value ? fmt::format("{}", *value) : "";
  };
  const std::optional<double> initial = fetch();
  if (initial && std::isfinite(*initial) && *initial >= min && *initial <= max) {
    option.default_text = fmt::format("{:g}", *initial);
  }
  return add(std::move(option));
}

Option& Options::add_choice_option(Option option, std::function<void(std::size_t)> store) {
  option.set = [words = option.choices, store = std::move(store)](const std::string& text) {
    store(find_word(text, words));
  };
  option.default_text = option.get();
  return add(std::move(option));
}

std::string Options::get_hint(const std::string& name, const std::string& value) const {
  const auto found = hints_.find(name);
  return found == hints_.end() ? "" : " " + found->second(value);
}

bool Options::is_given(const std::string& name) const {
  return std::any_of(options_.begin(), options_.end(), [&](const Option& option) {
    return option.name == name && !option.given_values.empty();
  });
}

std::map<std::string, std::string> Options::get_settings() const {
  std::map<std::string, std::string> values;
  for (const Option& option : options_) {
    if (!option.affects_output || option.is_positional()) continue;
    values[option.name.substr(2)] =
        option.get ? option.get() : fmt::to_string(fmt::join(option.given_values, "\t"));
  }
  return values;
}

std::map<std::string, std::string> Options::get_fingerprint_values() const {
  std::map<std::string, std::string> values = get_settings();
  for (const Option& option : options_) {
    if (option.affects_output && !option.is_positional() && option.get_fingerprint_value)
      values[option.name.substr(2)] = option.get_fingerprint_value();
  }
  return values;
}

}  // namespace moblur
