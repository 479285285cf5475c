#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string_view>

#include "cli/help.h"
#include "cli/manual/manual.h"

namespace moblur::manual {
namespace {

using cli::Invocations;

std::vector<std::string> list_option_names(const Option& option) {
  if (option.is_positional()) return {};
  if (option.short_name.empty()) return {option.name};
  return {option.short_name, option.name};
}

// Joins the names of all commands except the default.
std::string join_command_names(const Invocations& all) {
  std::vector<std::string> names;
  for (const auto& invocation : all) {
    if (invocation != all.front()) names.push_back(invocation->info.name);
  }
  return fmt::format("{}", fmt::join(names, " "));
}

// Returns the first sentence of `help`, without characters that are special in shell quotes.
std::string get_first_sentence(const std::string& help) {
  std::string text = help.substr(0, help.find(". "));
  if (text.ends_with('.')) text.pop_back();
  std::erase_if(text, [](char letter) { return std::string_view("\"[]\\$`").contains(letter); });
  return text;
}

// A `case` over the commands. The default one comes last and matches any word.
template <class Body>
std::string format_command_cases(const Invocations& all, Body body) {
  std::string text;
  for (auto invocation = all.rbegin(); invocation != all.rend(); ++invocation) {
    text += fmt::format("    {})\n{}      ;;\n",
                        *invocation == all.front() ? "*" : (*invocation)->info.name,
                        body((*invocation)->options));
  }
  return text;
}

std::string format_bash_case(const Options& options) {
  std::string names;
  std::string values;
  for (const Option& option : options.all()) {
    for (const std::string& name : list_option_names(option)) {
      names += name + " ";
      if (option.is_flag() || option.is_path) continue;
      values += fmt::format("        {}) files=false words='{}' ;;\n", name,
                            fmt::join(option.choices, " "));
    }
  }
  return fmt::format("      options='{}--help --version'\n      case $previous in\n{}      esac\n",
                     names, values);
}

std::string format_zsh_case(const Options& options) {
  std::string text = "      specs+=(\n";
  for (const Option& option : options.all()) {
    std::string action = option.is_path ? "_files" : " ";
    if (!option.choices.empty()) action = fmt::format("({})", fmt::join(option.choices, " "));
    const std::string value = option.is_flag() ? "" : ":" + option.value_name + ":" + action;
    for (const std::string& name : list_option_names(option)) {
      text += fmt::format("        \"{}{}[{}]{}\"\n", option.repeats ? "*" : "", name,
                          get_first_sentence(option.help), value);
    }
  }
  return text + "      )\n";
}

}  // namespace

std::string make_bash_completion(const Invocations& all) {
  return fmt::format(R"sh(_moblur() {{
  local word=$2 previous=$3 options words='' files=true
  case ${{COMP_WORDS[1]}} in
{}  esac
  if $files && [[ $word == -* ]]; then
    words=$options
  elif ((COMP_CWORD == 1)); then
    words='{}'
  fi
  mapfile -t COMPREPLY < <(
    compgen -W "$words" -- "$word"
    if $files; then compgen -f -- "$word"; fi
  )
}}
complete -o filenames -F _moblur moblur
)sh",
                     format_command_cases(all, format_bash_case), join_command_names(all));
}

std::string make_zsh_completion(const Invocations& all) {
  return fmt::format(R"sh(#compdef moblur
  local -a specs=('--help[Show the help]' '--version[Show the version]' '*:file:_files')
  case $words[2] in
{}  esac
  ((CURRENT == 2)) && compadd {}
  _arguments $specs
)sh",
                     format_command_cases(all, format_zsh_case), join_command_names(all));
}

std::string make_fish_completion(const Invocations& all) {
  std::string text = "complete -c moblur -l help\ncomplete -c moblur -l version\n";
  for (const auto& invocation : all) {
    const CommandInfo& info = invocation->info;
    const bool is_default = invocation == all.front();
    if (!is_default) {
      text += fmt::format("complete -c moblur -n __fish_is_first_arg -a {} -d \"{}\"\n", info.name,
                          get_first_sentence(info.summary));
    }
    for (const Option& option : invocation->options.all()) {
      if (option.is_positional()) continue;
      text += fmt::format("complete -c moblur -n '{}__fish_seen_subcommand_from {}' -l {}",
                          is_default ? "not " : "",
                          is_default ? join_command_names(all) : info.name, option.name.substr(2));
      if (!option.short_name.empty()) text += " -s " + option.short_name.substr(1);
      if (!option.is_flag()) text += option.is_path ? " -r" : " -x";
      if (!option.choices.empty()) text += fmt::format(" -a '{}'", fmt::join(option.choices, " "));
      text += fmt::format(" -d \"{}\"\n", get_first_sentence(option.help));
    }
  }
  return text;
}

}  // namespace moblur::manual
