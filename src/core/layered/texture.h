#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>

#include "core/layered/sprite.h"

namespace moblur {

// The most channel groups that are drawn in one pass. It bounds the memory of the textures.
inline constexpr std::size_t kMaxGroupsPerPass = 12;

// A sprite's coverage and premultiplied channels, filtered along its line. Rows are not padded, but
// up to kColorRunPx texels beyond either end of the texture may be loaded, and are finite.
struct Texture {
  static constexpr int kBlankRows = 3;  // of zeros, above and below the coverage

  Window window;
  const float* coverage = nullptr;
  const Color* colors = nullptr;  // by stored group, row and column
  std::shared_ptr<std::byte> memory;
  // The indices of the stored groups. The others are zero here, as AOVs often are.
  std::array<std::uint8_t, kMaxGroupsPerPass> groups{};
  int group_count = 0;
};

// `groups` are the channels of the sprite's source.
Texture make_texture(const Sprite& sprite, std::span<const ChannelGroup> groups);

// A texture that is made when a block first needs it, and freed after the last block.
class SharedTexture {
 public:
  const Texture& get(const Sprite& sprite, std::span<const ChannelGroup> groups) {
    const std::scoped_lock lock(mutex_);
    if (!texture_.memory) texture_ = make_texture(sprite, groups);
    return texture_;
  }
  void add_user() { ++user_count_; }
  void remove_user() {
    if (--user_count_ == 0) texture_ = {};
  }

 private:
  std::atomic<int> user_count_ = 0;
  std::mutex mutex_;
  Texture texture_;
};

}  // namespace moblur
