#include "cli/help.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "commands/text_wrap.h"
#include "passes/names.h"

namespace moblur::cli {
namespace {

constexpr std::size_t kColumns = 80;
constexpr std::size_t kHelpColumn = 28;

std::string format_paragraph(const std::string& label, const std::string& text,
                             std::size_t column) {
  return wrap_text(label, passes::split(text, ' '), column, kColumns);
}

}  // namespace

std::string format_usage(const CommandInfo& info) {
  return fmt::format("moblur {}{} [options]", info.name == kDefaultCommand ? "" : info.name + " ",
                     info.arguments);
}

std::string format_signature(const Option& option) {
  if (option.is_positional()) return option.name;
  return fmt::format("{}{}{}", option.short_name.empty() ? "" : option.short_name + ", ",
                     option.name, option.is_flag() ? "" : " " + option.value_name);
}

std::string format_option_help(const Option& option) {
  std::string text = option.help;
  if (!option.choices.empty()) text += fmt::format(" One of: {}.", fmt::join(option.choices, ", "));
  if (!option.default_text.empty()) text += fmt::format(" Default: {}.", option.default_text);
  return text;
}

std::vector<OptionGroup> group_options(const Options& options) {
  std::vector<OptionGroup> groups;
  for (const Option& option : options.all()) {
    const std::string title = option.group.empty() ? "Options" : option.group;
    auto group = std::find_if(groups.begin(), groups.end(),
                              [&](const OptionGroup& other) { return other.title == title; });
    if (group == groups.end()) group = groups.insert(group, {title});
    group->options.push_back(&option);
  }
  return groups;
}

std::string format_help(const Invocation& invocation, const Invocations& all) {
  const CommandInfo& info = invocation.info;
  const bool is_default = info.name == kDefaultCommand;
  std::string text = "Usage: " + format_usage(info) + "\n";
  if (is_default) text += "       moblur COMMAND ... [options]\n";
  text += "\n" + format_paragraph("", info.description, 0);
  if (is_default) {
    text += "\nCommands, each with its own --help:\n";
    for (const auto& other : all) {
      if (other.get() != &invocation) {
        text += format_paragraph("  " + other->info.name, other->info.summary, 12);
      }
    }
  }
  for (const OptionGroup& group : group_options(invocation.options)) {
    text += "\n" + group.title + ":\n";
    for (const Option* option : group.options) {
      text += format_paragraph("  " + format_signature(*option), format_option_help(*option),
                               kHelpColumn);
    }
  }
  text += format_paragraph("  -h, --help", "Show this help.", kHelpColumn);
  text += format_paragraph("  --version", "Show the version.", kHelpColumn);
  if (!info.examples.empty()) text += "\nExamples:\n";
  for (const std::string& example : info.examples) text += "  " + example + "\n";
  return text;
}

}  // namespace moblur::cli
