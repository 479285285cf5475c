#pragma once

#include <array>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "passes/input.h"
#include "passes/manifest.h"
#include "passes/pass_file.h"

namespace moblur::passes {

using Channels = std::map<ChannelId, Plane>;

// One frame's open files. Every failure is an Error that names the file.
class FrameFiles {
 public:
  // With an empty plan.
  FrameFiles(const Patterns& patterns, int frame);
  FrameFiles(const Input& input, int frame);

  // The files that layout.main joins. The first is the main file.
  const std::vector<PassFile>& files() const { return files_.at(FileRole::Main); }
  const PassFile& main() const { return files()[0]; }
  // Of the files of all roles.
  std::vector<std::optional<FileVersion>> list_versions() const;
  // Those of the main files. Their manifests are parsed on the first call. Thread-safe.
  const std::vector<CryptomatteLayers>& get_cryptomattes() const;

  struct PartLocation {
    const PassFile& file;
    int part;
  };
  PartLocation locate_part(const ChannelId& channel) const;
  // Returns the ratio of the beauty's resolution to that of `layer`, in x and y.
  std::array<double, 2> get_scale_factors(const Layer& layer) const;
  Window get_data_window(const ChannelId& channel) const;

  // Returns the `requested` channels, from `channels` if cached and otherwise from the files. If
  // `rows` is not empty, only those rows need be defined.
  Channels read(const std::set<ChannelId>& requested, std::span<const int> rows = {}) const;
  // As read, for the rows of `region`.
  Channels read_rows(const std::set<ChannelId>& requested, const Window& region) const;
  // Returns `ids` plus the main file's channels that share a part with any of them.
  std::set<ChannelId> expand_to_whole_parts(std::set<ChannelId> ids) const;
  // `channels` must hold all channels of `group`. Depth and vectors are resampled to the beauty's
  // size.
  StoredFrame make_stored_frame(const Group& group) const;

  RenderLayout layout;
  Plan plan;
  Convention convention;
  Channels channels;  // the channels that the loader cached

 private:
  struct CryptomatteCache {
    std::mutex mutex;
    std::optional<std::vector<CryptomatteLayers>> cryptomattes;
  };

  std::map<FileRole, std::vector<PassFile>> files_;
  std::shared_ptr<CryptomatteCache> cache_ = std::make_shared<CryptomatteCache>();
};

// Opens the first readable frame of the shot, with an empty plan. If there is none, throws the
// first frame's Error.
FrameFiles open_first_readable(const Input& input);

// Returns the frame rate of the first readable frame. If it has none, throws an Error that names
// `option`.
double read_frame_rate(const Input& input, const std::string& option);

// Returns the decoded size of all channels in the frame's files.
std::int64_t compute_decoded_bytes(const std::vector<FilePattern>& files, int frame);

}  // namespace moblur::passes
