#pragma once

#include <array>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace moblur {

// An option's declaration, from which the parser, the config file, --help, the manual page and the
// shell completion are derived.
struct Option {
  std::string name;        // "--samples", or "IN" for a positional argument
  std::string value_name;  // "N"; empty for a flag
  std::string help;        // plain sentences; the default and the choices are added to them
  // Takes one value, or "true" or "false" for a flag. Throws Error with the cause.
  std::function<void(const std::string&)> set;
  // Returns the value in canonical form, for the report. If unset, given_values is used.
  std::function<std::string()> get;
  // Returns the value for the restart fingerprint, if several values give one output. Defaults to
  // `get`.
  std::function<std::string()> get_fingerprint_value;

  std::string group;
  std::string short_name;    // "-o"
  std::string default_text;  // empty if `help` states the default, or there is none
  std::vector<std::string> choices;
  bool is_path = false;
  bool required = false;
  bool repeats = false;  // `set` is then called for each value
  // If false, changing the option does not invalidate outputs for --skip-existing.
  bool affects_output = true;
  std::string exclusive_with;  // see make_mutually_exclusive
  // The values that the command line or the config file gave.
  std::vector<std::string> given_values;

  bool is_flag() const { return value_name.empty(); }
  bool is_positional() const { return !name.starts_with('-'); }
};

// Marks two options as alternative ways to set one value. The source with higher precedence wins,
// such as the command line over a config file. Both in one source are an error.
void make_mutually_exclusive(Option& first, Option& second);

// Bounds for a positive value with no natural range, such as a distance in scene units.
constexpr double kMinPositiveValue = 1e-30;
constexpr double kMaxValue = 1e30;

// Throws Error unless all of `text` is a number from `min` to `max`, and an integer if
// `is_integer`.
double parse_number(const std::string& text, double min, double max, bool is_integer = false);

// A command's options. Each is bound to a variable, whose value at that moment is the default.
// The references returned stay valid, for setting further fields.
class Options {
 public:
  // The heading of the options declared from here on.
  void begin_group(std::string title) { group_ = std::move(title); }

  Option& add_flag(std::string name, std::string help, bool& value);
  Option& add_text(std::string name, std::string value_name, std::string help, std::string& value);
  // May be given many times.
  Option& add_text_list(std::string name, std::string value_name, std::string help,
                        std::vector<std::string>& values);
  Option& add_path(std::string name, std::string value_name, std::string help,
                   std::filesystem::path& value);
  // For a value with a custom parser.
  Option& add_parsed(std::string name, std::string value_name, std::string help,
                     std::function<void(const std::string&)> set);

  // A default outside the range, such as 0 for "automatic", is not shown.
  template <class T>
  Option& add_number(std::string name, std::string value_name, std::string help, T& value,
                     double min, double max) {
    return add_number_option(
        {std::move(name), std::move(value_name), std::move(help)}, min, max, std::is_integral_v<T>,
        [&value](double number) { value = static_cast<T>(number); },
        [&value] { return std::optional(static_cast<double>(value)); });
  }
  template <class T>
  Option& add_number(std::string name, std::string value_name, std::string help,
                     std::optional<T>& value, double min, double max) {
    return add_number_option(
        {std::move(name), std::move(value_name), std::move(help)}, min, max, std::is_integral_v<T>,
        [&value](double number) { value = static_cast<T>(number); },
        [&value] { return std::optional<double>(value); });
  }

  // For one of a fixed set of names. T is usually an enumeration, or an optional one.
  template <class T>
  Option& add_choice(std::string name, std::string help, T& value,
                     const std::vector<std::pair<std::string, std::type_identity_t<T>>>& choices) {
    Option option{std::move(name), "NAME", std::move(help)};
    for (const auto& choice : choices) option.choices.push_back(choice.first);
    option.get = [&value, choices] {
      for (const auto& [word, meaning] : choices) {
        if (meaning == value) return word;
      }
      return std::string();
    };
    return add_choice_option(
        std::move(option), [&value, choices](std::size_t index) { value = choices[index].second; });
  }

  template <class T, class Enum, std::size_t N>
  Option& add_choice(std::string name, std::string help, T& value,
                     const std::array<std::pair<std::string_view, Enum>, N>& names) {
    return add_choice(std::move(name), std::move(help), value, {names.begin(), names.end()});
  }

  // Registers a hint for a name that is an option in other programs but not here. `format_hint`
  // takes the given value and returns a sentence.
  using FormatHint = std::function<std::string(const std::string&)>;
  void add_hint(const std::string& name, FormatHint format_hint) {
    hints_[name] = std::move(format_hint);
  }
  // Returns the hint for `name` with a leading space, or an empty string.
  std::string get_hint(const std::string& name, const std::string& value) const;

  // Whether the command line or the config file gave the option.
  bool is_given(const std::string& name) const;
  // Returns the value of every option that affects the output.
  std::map<std::string, std::string> get_settings() const;
  // As get_settings, for the restart fingerprint.
  std::map<std::string, std::string> get_fingerprint_values() const;

  std::deque<Option>& all() { return options_; }
  const std::deque<Option>& all() const { return options_; }

 private:
  Option& add(Option option);
  Option& add_number_option(Option option, double min, double max, bool is_integer,
                            std::function<void(double)> store,
                            const std::function<std::optional<double>()>& fetch);
  Option& add_choice_option(Option option, std::function<void(std::size_t)> store);

  std::string group_;
  std::deque<Option> options_;
  std::map<std::string, FormatHint> hints_;
};

}  // namespace moblur
