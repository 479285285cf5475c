#include "io/sequence/frame_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>

#include "moblur/error.h"

namespace moblur {
namespace {

constexpr std::string_view kSeparators = ", \t";

// One item of a list, consumed from the left.
class Item {
 public:
  explicit Item(std::string_view text) : text_(text), rest_(text) {}

  bool consume(char symbol) {
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int parse_number() {
    std::int64_t value = 0;
    const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (failure == std::errc::invalid_argument) reject_syntax();
    if (failure != std::errc() || value < -kMaxFrameNumber || value > kMaxFrameNumber) {
      reject(fmt::format("frame numbers go up to {}", kMaxFrameNumber));
    }
    rest_.remove_prefix(end - rest_.data());
    return static_cast<int>(value);
  }

  FrameRange parse_range() {
    const int first = parse_number();
    return {first, consume('-') ? parse_number() : first};
  }

  void expect_end() const {
    if (rest_.starts_with(':')) {
      reject(
          "a colon is ambiguous between schedulers. Write a range as 1-10, and a step as 1-10x2");
    }
    if (!rest_.empty()) reject_syntax();
  }

  [[noreturn]] void reject(std::string_view cause) const {
    throw Error(fmt::format("cannot use the frames '{}': {}.", text_, cause));
  }

 private:
  [[noreturn]] void reject_syntax() const { reject("expected a list like 7, 1-10 or 1-10x2,20"); }

  std::string_view text_;
  std::string_view rest_;
};

// Adds the number of frames iterated to `visited_count`, which bounds both time and size.
void append_item(Item item, std::vector<int>& frames, std::size_t& visited_count) {
  const auto [first, last] = item.parse_range();
  const bool has_step = item.consume('x');
  const bool is_complement = !has_step && item.consume('y');
  const int step = has_step || is_complement ? std::abs(item.parse_number()) : 1;
  item.expect_end();
  if (step == 0) item.reject("a step cannot be 0");

  const int stride = is_complement ? 1 : step;
  const int count = std::abs(last - first) / stride + 1;
  visited_count += count;
  if (visited_count > kMaxFrames) {
    item.reject(fmt::format("one run takes at most {} frames. Split the list", kMaxFrames));
  }
  const int direction = last < first ? -1 : 1;
  for (int index = 0; index < count; ++index) {
    if (!is_complement || index % step != 0) frames.push_back(first + direction * index * stride);
  }
}

}  // namespace

std::vector<int> parse_frame_list(std::string_view text) {
  std::vector<int> frames;
  std::size_t visited_count = 0;
  for (std::size_t start = text.find_first_not_of(kSeparators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(kSeparators, start);
    append_item(Item(text.substr(start, end - start)), frames, visited_count);
    start = text.find_first_not_of(kSeparators, end);
  }
  if (frames.empty()) Item(text).reject("the list is empty");
  std::sort(frames.begin(), frames.end());
  frames.erase(std::unique(frames.begin(), frames.end()), frames.end());
  return frames;
}

FrameRange parse_frame_range(std::string_view text) {
  Item item(text);
  const FrameRange range = item.parse_range();
  if (item.consume(',') || item.consume('x') || range.last < range.first) {
    item.reject("expected the first and the last frame, like 1001-1100");
  }
  item.expect_end();
  return range;
}

std::string format_frame_list(const std::vector<int>& frames) {
  std::string text;
  for (std::size_t first = 0; first < frames.size();) {
    const int step = first + 1 < frames.size() ? frames[first + 1] - frames[first] : 1;
    std::size_t last = first;
    while (last + 1 < frames.size() && frames[last + 1] - frames[last] == step) ++last;
    if (step > 1 && last - first < 2) last = first;  // list two frames without a step

    if (!text.empty()) text += ',';
    text += std::to_string(frames[first]);
    if (last > first) text += fmt::format("-{}", frames[last]);
    if (last > first && step > 1) text += fmt::format("x{}", step);
    first = last + 1;
  }
  return text;
}

}  // namespace moblur
