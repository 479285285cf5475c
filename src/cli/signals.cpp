#include "cli/signals.h"

namespace moblur::cli {
namespace {

std::atomic<int> caught_signal = 0;

void record_signal(int signal) { caught_signal = signal; }

}  // namespace

StopSignals::StopSignals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ}) {
    struct sigaction before{};
    ::sigaction(signal, nullptr, &before);
    if (before.sa_handler == SIG_IGN) continue;  // as under nohup
    const bool stops = signal != SIGPIPE && signal != SIGXFSZ;
    struct sigaction action{};
    action.sa_handler = stops ? record_signal : SIG_IGN;
    action.sa_flags = static_cast<int>(SA_RESTART | (stops ? SA_RESETHAND : 0));
    ::sigaction(signal, &action, nullptr);
    replaced_.emplace_back(signal, before);
  }
}

StopSignals::~StopSignals() {
  for (const auto& [signal, before] : replaced_) ::sigaction(signal, &before, nullptr);
}

const std::atomic<int>& get_stop_signal() { return caught_signal; }

void reraise_stop_signal() {
  if (caught_signal != 0) std::raise(caught_signal);
}

}  // namespace moblur::cli
