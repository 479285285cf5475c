#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "batch/runner.h"
#include "commands/command.h"

namespace moblur::cli {

// The options that all commands share.
struct CommonSettings {
  std::optional<int> threads;
  std::optional<std::int64_t> memory_bytes;
  bool quiet = false;
  bool overwrite = false;
  std::vector<std::filesystem::path> configs;  // a later one overrides an earlier one
  std::filesystem::path report;
  RunOptions run;
};

// A command with its declared options. They refer to its members, so it cannot be moved.
struct Invocation {
  explicit Invocation(std::unique_ptr<Command> new_command);
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;

  std::unique_ptr<Command> command;
  CommandInfo info;
  CommonSettings common;
  Options options;
};

// One for each command. The first runs when no command is named.
using Invocations = std::vector<std::unique_ptr<Invocation>>;
Invocations make_invocations();

// The headings of the options in CommonSettings.
constexpr const char* kBatchGroup = "Batch";
constexpr const char* kGeneralGroup = "General";

}  // namespace moblur::cli
