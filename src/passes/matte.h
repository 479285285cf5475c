#pragma once

#include <optional>
#include <span>
#include <string>

#include "passes/frame_files.h"
#include "passes/named_ids.h"

namespace moblur::passes {

// A user-selected image region: 1 inside, and 0 outside.
class Matte {
 public:
  struct Request {
    // An image file or sequence, a layer or channel of the render, or names in its Cryptomattes.
    std::string name;
    std::string option;  // for messages
  };

  // Resolves each request's name and matte channel for the whole shot, sampling frames once for all
  // `requests`. Throws Error if a name or a list item matches nothing.
  static std::vector<Matte> resolve(const Input& input, std::span<const Request> requests);

  static bool is_image_path(const std::string& name);
  const std::optional<FilePattern>& file() const { return file_; }
  // Describes how the name was resolved, for the fingerprint.
  std::string describe_resolution() const;

  // Lists the channels of `file` that read() is likely to need, so that each part is decoded once.
  std::set<ChannelId> list_channel_ids(const FileLayout& file) const;
  // Returns a null plane if the matte selects nothing in `group`.
  Plane read(const FrameFiles& render, int frame, const Group& group) const;

 private:
  // The first channel, and alpha if there is another.
  struct MatteChannels {
    Plane first;
    Plane alpha;
  };

  Matte(const Input& input, const FrameFiles& first, const Request& request);
  void finish(const Input& input, const FrameFiles& first);
  bool has_shape_in_alpha(const Input& input) const;
  std::optional<Layer> find_layer(const FileLayout& file, const std::string& view) const;
  MatteChannels read_matte_channels(const FrameFiles& render, int frame,
                                    const std::string& view) const;

  std::string name_;
  std::string option_;
  std::optional<FilePattern> file_;
  std::optional<NameSelector> selector_;
  bool in_alpha_ = false;
  std::vector<Layer> layers_;  // the matte's layers in the first frame
};

// A shutter scale factor for the region of a matte.
struct Amount {
  Matte matte;
  float factor = 1;
};

// Returns the plane for Frame::amount. Where mattes overlap, the later one takes precedence.
Plane read_amount(std::span<const Amount> amounts, const FrameFiles& render, int frame,
                  const Group& group);

}  // namespace moblur::passes
