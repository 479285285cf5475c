#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>
#include <map>

#include "cli/help.h"
#include "cli/manual/manual.h"

namespace moblur::manual {
namespace {

using cli::Invocations;

// Hyphens and quotes are escaped so that they can be searched for and pasted.
std::string escape_roff(const std::string& text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    if (letter == '-') {
      escaped += "\\-";
    } else if (letter == '\\') {
      escaped += "\\e";
    } else if (letter == '\'') {
      escaped += "\\(aq";
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

std::string format_entry(const Option& option) {
  return fmt::format(".TP\n.B {}\n{}\n", escape_roff(cli::format_signature(option)),
                     escape_roff(cli::format_option_help(option)));
}

bool is_common(const std::string& group) {
  return group == cli::kBatchGroup || group == cli::kGeneralGroup;
}

std::string format_synopsis(const Invocations& all) {
  std::string text = ".nf\n";
  for (const auto& invocation : all)
    text += escape_roff(cli::format_usage(invocation->info)) + "\n";
  return text + ".fi\n";
}

// Each option is described once, under the first command with an identical entry.
std::string format_command_section(const cli::Invocation& invocation,
                                   std::map<std::string, std::string>& explained_under) {
  const CommandInfo& info = invocation.info;
  std::string title;
  for (const char letter : info.name) title += static_cast<char>(std::toupper(letter));
  std::string text =
      fmt::format(".SH {}\n.B {}\n.PP\n{}\n", title, escape_roff(cli::format_usage(info)),
                  escape_roff(info.description));
  if (!info.examples.empty()) {
    text += ".PP\n.RS\n.EX\n";
    for (const std::string& example : info.examples) text += escape_roff(example) + "\n";
    text += ".EE\n.RE\n";
  }

  std::map<std::string, std::vector<std::string>> shared_with;
  for (const cli::OptionGroup& group : cli::group_options(invocation.options)) {
    if (is_common(group.title)) continue;
    std::string entries;
    for (const Option* option : group.options) {
      const auto [first, is_new] = explained_under.try_emplace(format_entry(*option), title);
      if (is_new) {
        entries += first->first;
      } else {
        shared_with[first->second].push_back("\\%" + escape_roff(option->name));
      }
    }
    if (!entries.empty()) text += fmt::format(".SS {}\n{}", escape_roff(group.title), entries);
  }
  for (const auto& [section, names] : shared_with) {
    text += fmt::format(".SS As under {}\n{}\n", section, fmt::join(names, ", "));
  }
  return text;
}

std::string format_commands(const Invocations& all) {
  std::string text;
  std::map<std::string, std::string> explained_under;
  for (const auto& invocation : all) text += format_command_section(*invocation, explained_under);
  return text;
}

std::string format_common_group(const std::string& title, const Invocations& all) {
  std::string text;
  for (const Option& option : all.front()->options.all()) {
    if (option.group == title) text += format_entry(option);
  }
  return text;
}

}  // namespace

std::string update_man_page(const std::string& page, const Invocations& all) {
  const std::map<std::string, std::string> sections{
      {"synopsis", format_synopsis(all)},
      {"commands", format_commands(all)},
      {"batch", format_common_group(cli::kBatchGroup, all)},
      {"general", format_common_group(cli::kGeneralGroup, all)}};
  std::string result = page;
  for (const auto& [name, text] : sections) {
    const std::string opening = ".\\\" begin " + name + "\n";
    const std::size_t begin = result.find(opening);
    const std::size_t end = result.find(".\\\" end\n", begin);
    if (end == std::string::npos) throw Error("the manual page lacks the section '" + name + "'.");
    result.replace(begin, end - begin, opening + text);
  }
  return result;
}

}  // namespace moblur::manual
