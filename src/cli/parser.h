#pragma once

// The program's only use of CLI11, whose header takes many seconds to compile.

#include <string>
#include <vector>

#include "commands/options/options.h"

namespace moblur::cli {

// Fills in each Option::given_values, without calling Option::set. Throws Error.
void read_arguments(const std::vector<std::string>& arguments, Options& options);

struct ConfigEntry {
  std::string section;
  std::string key;
  std::vector<std::string> values;
};

// Reads TOML or INI. Throws Error.
std::vector<ConfigEntry> read_config_entries(const std::string& text);

}  // namespace moblur::cli
