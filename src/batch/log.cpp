#include "batch/log.h"

#include <fmt/format.h>

#include "io/sequence/frame_list.h"

namespace moblur {

std::string describe(const Warning& warning) {
  const auto& [code, frames, text, count] = warning;
  return fmt::format(
      "frame{} {}: {}{}", frames.size() == 1 ? "" : "s",
      format_frame_list({frames.begin(), frames.end()}), text,
      count == 0 ? "" : fmt::format(" There {} {}.", count == 1 ? "is" : "are", count));
}

void Log::note(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (indices_.try_emplace(text, notes_.size()).second) on_note(notes_.emplace_back(text));
}

void Log::warn(WarningCode code, const std::vector<int>& frames, const std::string& text,
               std::int64_t count) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = indices_.try_emplace(text, warnings_.size());
  if (is_new) warnings_.push_back({code, {}, text});
  Warning& warning = warnings_[entry->second];
  warning.frames.insert(frames.begin(), frames.end());
  warning.count += count;
}

void Log::add_warnings(std::span<const Warning> warnings) {
  for (const auto& [code, frames, text, count] : warnings)
    warn(code, {frames.begin(), frames.end()}, text, count);
}

std::vector<std::string> Log::notes() const {
  const std::scoped_lock lock(mutex_);
  return notes_;
}

std::vector<Warning> Log::warnings() const {
  const std::scoped_lock lock(mutex_);
  return warnings_;
}

}  // namespace moblur
