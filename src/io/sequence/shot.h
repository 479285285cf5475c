#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <vector>

#include "io/sequence/frame_list.h"
#include "io/sequence/pattern.h"

namespace moblur {

// The user's options for an input sequence.
struct ShotRequest {
  std::filesystem::path input;
  std::vector<int> frames;  // ascending; empty for all on disk
  std::optional<FrameRange> range;
  // The frames of the farm job that these are a chunk of. The shot spans at least those.
  std::optional<FrameRange> job;
};

// An input and its frames on disk. A single numbered file is one frame of its siblings' sequence.
// Any other still is frame 1 of a one-frame shot.
struct Shot {
  FilePattern files;
  // The requested frames, ascending and never empty. Explicitly listed ones may be missing on disk.
  std::vector<int> frames;
  // Ascending and inside `range`, whether requested or not.
  std::vector<int> on_disk;
  // The requested range, or else the span of the frames on disk, the requested frames and the job.
  FrameRange range;
  bool is_single_file = false;
  // Whether no frame outside the range belongs to the shot, even once it is rendered.
  bool is_range_final = false;

  // Returns frame - 1 and frame + 1 if they lie in `range`, on disk or not.
  std::vector<int> neighbors(int frame) const;
  // Returns those of the two that lie outside `range`, unless is_range_final.
  std::vector<int> list_possible_neighbors(int frame) const;
  // Whether three or more frames on disk span the range, at multiples of one step above 1.
  bool is_stepped() const;
  // The frames of the range that are not on disk, up to kMaxFrames of them.
  std::vector<int> list_gaps() const;
};

// Throws Error if nothing matches, or if the request contradicts itself.
Shot find_shot(const ShotRequest& request);
// As above, for the sequence `files` instead of request.input. `more_frames`, the frames of the
// render's other passes, count as being on disk.
Shot find_shot(const ShotRequest& request, const FilePattern& files, std::set<int> more_frames);

}  // namespace moblur
