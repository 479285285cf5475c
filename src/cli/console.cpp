#include "cli/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>

#include "io/text/escape.h"
#include "moblur/error.h"

namespace moblur::cli {
namespace {

constexpr const char* kClearLine = "\r\033[K";

bool draw_text(std::FILE* stream, const std::string& text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

std::string format_progress_bar(std::size_t done, std::size_t total, double frames_per_second) {
  std::string counters = fmt::format(" {}/{}", done, total);
  if (frames_per_second > 0) {
    counters += frames_per_second >= 1 ? fmt::format("  {:.1f} frames/s", frames_per_second)
                                       : fmt::format("  {:.1f} s/frame", 1 / frames_per_second);
    counters += fmt::format("  {} left", format_duration(double(total - done) / frames_per_second));
  }
  winsize terminal{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
  // A line that wraps cannot be redrawn.
  const int columns = (terminal.ws_col > 0 ? terminal.ws_col : 80) - 1;
  const std::size_t width = std::clamp(columns - 48, 0, 30);
  const std::size_t filled = width * done / total;
  const std::string bar =
      width == 0 ? "" : "[" + std::string(filled, '#') + std::string(width - filled, '.') + "]";
  return (bar + counters).substr(0, columns);
}

}  // namespace

Console::Console() : on_terminal_(::isatty(STDERR_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0) {}

void Console::print(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (on_terminal_ && total_ > 0) draw_text(stderr, kClearLine);
  printed_ = true;
  if (!draw_text(stdout, text) && errno != EPIPE) {
    throw Error("cannot write to standard output: " + std::generic_category().message(errno) + ".");
  }
}

void Console::status(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  if (!quiet_) message(line);
}

void Console::note(const std::string& text) { status("moblur: note: " + text); }

void Console::warning(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  message("moblur: warning: " + text);
}

void Console::error(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  message("moblur: error: " + text);
}

void Console::message(const std::string& line) {
  const bool has_bar = on_terminal_ && total_ > 0;
  draw_text(stderr, (has_bar ? kClearLine : "") + escape_controls(line) + "\n");
  if (has_bar) show_progress();
}

void Console::start_progress(std::size_t total) {
  const std::scoped_lock lock(mutex_);
  total_ = quiet_ || (printed_ && !on_terminal_) ? 0 : total;
  done_ = 0;
  processed_ = 0;
  shown_percent_ = -1;
  start_ = std::chrono::steady_clock::now();
  show_progress();
}

void Console::advance_progress(bool was_processed) {
  const std::scoped_lock lock(mutex_);
  ++done_;
  if (was_processed) ++processed_;
  show_progress();
}

void Console::end_progress() {
  const std::scoped_lock lock(mutex_);
  if (on_terminal_ && total_ > 0) draw_text(stderr, kClearLine);
  total_ = 0;
}

void Console::show_progress() {
  if (total_ == 0) return;
  const int percent = static_cast<int>(100 * done_ / total_);
  if (on_terminal_) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    draw_text(stderr, kClearLine +
                          format_progress_bar(done_, total_, double(processed_) / elapsed.count()));
  } else if (percent != shown_percent_) {
    draw_text(stdout, fmt::format("Progress: {}%\n", percent));
  }
  shown_percent_ = percent;
}

std::string format_duration(double seconds) {
  if (seconds < 0.995) return fmt::format("{:.2f} s", seconds);
  if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
  const long whole = std::lround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace moblur::cli
