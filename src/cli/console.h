#pragma once

#include <chrono>
#include <mutex>
#include <string>

namespace moblur::cli {

// All terminal output. Results and "Progress: N%" lines go to standard output; messages and the
// progress bar go to standard error. Thread-safe.
class Console {
 public:
  Console();

  void set_quiet() { quiet_ = true; }

  // Throws Error if the write fails. Failed writes of messages or progress are ignored.
  void print(const std::string& text);
  void status(const std::string& line);
  void note(const std::string& text);
  void warning(const std::string& text);
  void error(const std::string& text);

  void start_progress(std::size_t total);
  // `was_processed` is false for a skipped or failed frame, which does not count toward the rate.
  void advance_progress(bool was_processed);
  void end_progress();

 private:
  void message(const std::string& line);
  void show_progress();

  std::mutex mutex_;
  bool quiet_ = false;
  bool on_terminal_ = false;
  bool printed_ = false;

  std::size_t total_ = 0;  // 0 while no job runs
  std::size_t done_ = 0;
  std::size_t processed_ = 0;
  int shown_percent_ = -1;
  std::chrono::steady_clock::time_point start_;
};

// Like "0.42 s", "12 s", "3:05" or "1:02:03".
std::string format_duration(double seconds);

}  // namespace moblur::cli
