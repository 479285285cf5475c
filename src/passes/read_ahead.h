#pragma once

#include <map>
#include <mutex>

#include "passes/frame_files.h"

namespace moblur::passes {

// A cache of the channels that were read to measure an encoding, so the run need not reread them.
class ReadAhead {
 public:
  // Stores the channels only if `frame` is among the first that the run loads, to limit memory.
  void store_if_needed(const Shot& shot, int frame, const FrameFiles& render) {
    const int first = shot.frames.front();
    const std::scoped_lock lock(mutex_);
    if (frame >= first - 1 && frame <= std::min(first + 2, shot.frames.back() + 1))
      frames_[frame] = {render.list_versions(), render.channels};
  }

  // Removes and returns the channels of `frame`, so they can be decoded in place. Returns none if
  // their file versions differ from those of `render`. Also evicts the frames that the run has
  // passed.
  Channels take(int frame, const FrameFiles& render) {
    const std::scoped_lock lock(mutex_);
    frames_.erase(frames_.begin(), frames_.lower_bound(frame - 2));
    auto found = frames_.extract(frame);
    if (!found || found.mapped().versions != render.list_versions()) return {};
    return std::move(found.mapped().channels);
  }

 private:
  struct Entry {
    std::vector<std::optional<FileVersion>> versions;
    Channels channels;
  };

  std::mutex mutex_;
  std::map<int, Entry> frames_;
};

}  // namespace moblur::passes
