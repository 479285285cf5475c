#include "cli/invocation.h"

#include <fmt/format.h>

#include <cctype>
#include <cmath>

namespace moblur::cli {
namespace {

constexpr int kMaxThreads = 1024;

// Parses sizes such as 500M, 1.5G or 8GB, in powers of 1024. A bare number is megabytes, as in
// Slurm.
std::int64_t parse_bytes(const std::string& text) {
  const std::size_t unit_start = text.find_last_of("0123456789") + 1;
  std::string unit;
  for (const char letter : text.substr(unit_start)) {
    if (letter != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  if (unit.empty()) unit = "M";
  const std::size_t power = std::string_view("KMGT").find(unit.front());
  const std::string rest = unit.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "B" || rest == "IB")) {
    throw Error(fmt::format("'{}' is not a size like 500M or 8G.", text));
  }
  const double bytes = std::ldexp(parse_number(text.substr(0, unit_start), 0, HUGE_VAL),
                                  10 * static_cast<int>(power + 1));
  return static_cast<std::int64_t>(std::min(bytes, 1e18));
}

void declare_batch(Options& options, CommonSettings& common) {
  options.begin_group(kBatchGroup);
  options.add_flag("--skip-existing",
                   "Skip each output that is complete and was made with the same settings from the "
                   "same inputs and neighbors.",
                   common.run.skip_existing);
  options.add_flag("--keep-going", "After a frame fails, finish the others and list the failures.",
                   common.run.keep_going);
  options.add_flag("--dry-run", "List what would be written, and write no frame.",
                   common.run.dry_run);
  Option& report =
      options.add_path("--report", "FILE.json",
                       "Write a JSON report with the status of each frame. With --frames, also "
                       "write a copy named for the chunk, like FILE.1001-1010.json.",
                       common.report);
  // The report is written even after a failure, so its path must never name an image.
  report.set = [&common](const std::string& text) {
    if (!text.ends_with(".json")) throw Error(fmt::format("'{}' does not end in .json.", text));
    common.report = text;
  };
  options.add_parsed(
      "--memory", "SIZE",
      "The memory budget, like 500M or 8G. Fewer frames are processed at a time to stay under it. "
      "By default 2G per thread, and at most half of the process's limit.",
      [&common](const std::string& text) { common.memory_bytes = parse_bytes(text); });
}

void declare_general(Options& options, CommonSettings& common) {
  options.begin_group(kGeneralGroup);
  options.add_flag(
      "--overwrite",
      "Replace existing files that moblur did not write, or that have changed since. An "
      "input is never replaced.",
      common.overwrite);
  options.add_number(
      "--threads", "N",
      "Threads for all work, compression included. By default, or with 0, as many as "
      "the CPU affinity, cgroup quota, CUE_THREADS and Slurm's allocation allow.",
      common.threads, 0, kMaxThreads);
  options.add_flag("--quiet", "Show only warnings and errors.", common.quiet).short_name = "-q";
  Option& config = options.add_parsed(
      "--config", "FILE",
      "Read options from this TOML file. A later file overrides an earlier one, and the command "
      "line overrides all.",
      [&common](const std::string& text) { common.configs.emplace_back(text); });
  config.is_path = config.repeats = true;
}

}  // namespace

Invocation::Invocation(std::unique_ptr<Command> new_command)
    : command(std::move(new_command)), info(command->get_info()) {
  command->declare(options);
  const std::size_t command_option_count = options.all().size();
  if (info.runs_jobs) declare_batch(options, common);
  declare_general(options, common);
  for (std::size_t index = command_option_count; index < options.all().size(); ++index) {
    options.all()[index].affects_output = false;
  }
}

Invocations make_invocations() {
  Invocations invocations;
  for (auto& command : make_commands()) {
    invocations.push_back(std::make_unique<Invocation>(std::move(command)));
  }
  return invocations;
}

}  // namespace moblur::cli
