#pragma once

#include <chrono>
#include <exception>
#include <map>
#include <string>
#include <vector>

#include "batch/report.h"
#include "cli/console.h"
#include "cli/invocation.h"

namespace moblur::cli {

// Thrown to end a command whose failures are already reported.
class IncompleteRun : public std::exception {};

// Connects a command to the console, the runner and the report.
class ProgramSession : public Session {
 public:
  ProgramSession(const Invocation& invocation, Console& console, Report& report);

  Log& log() override { return log_; }
  void print(const std::string& text) override { console_.print(text); }
  bool is_given(const std::string& option) const override {
    return invocation_.options.is_given(option);
  }
  std::int64_t memory_bytes() const override;
  void run(std::vector<Job> jobs) override;
  OutputGuard& validate_outputs(std::span<const Job> jobs) override;

  // Throws UsageError if a report may not be written.
  void validate_reports();
  // Throws Error.
  void write_reports();
  // Shows the warnings that are new, and with `show_updates` those that have gained frames.
  void show_warnings(bool show_updates);
  double get_elapsed_seconds() const;

 private:
  void warn_of_gaps(const Job& job);
  void show_finished(const Job& job, const FrameResult& result);
  void list_plan();
  void summarize(std::span<const Job> jobs, double seconds);
  void list_failures(const std::vector<int>& failed);

  const Invocation& invocation_;
  Console& console_;
  Report& report_;
  Log log_;
  OutputGuard guard_;
  OutputGuard::Paths report_paths_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::map<std::string, std::size_t> shown_frame_counts_;  // by a warning's text
  int error_count_ = 0;
};

}  // namespace moblur::cli
