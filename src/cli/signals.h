#pragma once

#include <atomic>
#include <csignal>
#include <utility>
#include <vector>

namespace moblur::cli {

// While an instance exists, the first SIGINT, SIGTERM or SIGHUP only sets get_stop_signal(), and a
// second of the same kind terminates. SIGPIPE and SIGXFSZ are ignored, so the write fails instead.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

 private:
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

// The signal that was caught, or 0.
const std::atomic<int>& get_stop_signal();

// Re-raises the caught signal, if any. Shells and schedulers distinguish that from an exit code.
void reraise_stop_signal();

}  // namespace moblur::cli
