#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "batch/job.h"
#include "batch/output_guard.h"
#include "commands/options/options.h"

namespace moblur {

// A running command's interface to the console and the batch runner.
class Session {
 public:
  virtual ~Session() = default;

  virtual Log& log() = 0;
  // Writes a result, such as a table, to standard output. Later jobs then print no progress there.
  virtual void print(const std::string& text) = 0;
  // Runs the jobs in turn with the user's batch options, showing progress and failures. It throws
  // unless every frame was written, skipped or only listed by --dry-run.
  virtual void run(std::vector<Job> jobs) = 0;
  // For a command that writes the jobs' outputs without running them. Returns the guard to write
  // through. Throws UsageError if an output may not be written.
  virtual OutputGuard& validate_outputs(std::span<const Job> jobs) = 0;
  virtual bool is_given(const std::string& option) const = 0;
  // The memory budget.
  virtual std::int64_t memory_bytes() const = 0;
};

// A command's description, for --help and the manual.
struct CommandInfo {
  std::string name;         // the word after "moblur"; "blur" may be left out
  std::string arguments;    // "IN -o OUT"
  std::string summary;      // a few words in lower case
  std::string description;  // a paragraph
  std::vector<std::string> examples;
  // Whether it takes --skip-existing, --report and the other options of a batch.
  bool runs_jobs = true;
};

// A command keeps its options' variables as members. Every command also gets --overwrite,
// --threads, --quiet, --config and --help.
class Command {
 public:
  virtual ~Command() = default;

  virtual CommandInfo get_info() const = 0;
  virtual void declare(Options& options) = 0;
  // Throws Error.
  virtual void run(Session& session) = 0;
};

// Creates one instance of each command, in the manual's order.
std::vector<std::unique_ptr<Command>> make_commands();

}  // namespace moblur
