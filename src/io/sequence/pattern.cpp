#include "io/sequence/pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "io/sequence/frame_list.h"
#include "moblur/error.h"

namespace moblur {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDigits = "0123456789";
constexpr int kMaxDigits = 32;

struct Token {
  std::size_t length = 0;
  int digits = 0;
};

// Returns how many leading characters of `text` are in `set`.
std::size_t count_leading(std::string_view text, std::string_view set) {
  return std::min(text.find_first_not_of(set), text.size());
}

bool starts_with_alphanumeric(std::string_view text) {
  return !text.empty() && std::isalnum(static_cast<unsigned char>(text.front())) != 0;
}

// A token of the form `open`, an optional width, `close`.
std::optional<Token> parse_width_token(std::string_view text, std::string_view open,
                                       std::string_view close) {
  if (!text.starts_with(open)) return std::nullopt;
  text.remove_prefix(open.size());
  const std::size_t length = count_leading(text, kDigits);
  if (!text.substr(length).starts_with(close)) return std::nullopt;
  int width = 0;
  for (const char digit : text.substr(0, length)) {
    width = std::min(width * 10 + (digit - '0'), kMaxDigits + 1);
  }
  return Token{open.size() + length + close.size(), std::max(width, 1)};
}

// Parses a token at the start of `text`. Short tokens also occur in plain names (take#3, logo@2x,
// 50%done, my%20dog), so they count only if no letter or digit follows.
std::optional<Token> parse_leading_token(std::string_view text) {
  std::optional<Token> token;
  bool is_unambiguous = false;
  if (text.starts_with('#') || text.starts_with('@')) {
    const std::size_t length = count_leading(text, text.substr(0, 1));
    token = {length, length == 1 && text.front() == '#' ? 4 : static_cast<int>(length)};
    is_unambiguous = length > 1;
  } else if (text.starts_with('%')) {
    token = parse_width_token(text, "%", "d");
    is_unambiguous = text.starts_with("%0");
  } else {
    is_unambiguous = text.starts_with("${");
    token =
        is_unambiguous ? parse_width_token(text, "${F", "}") : parse_width_token(text, "$F", "");
    is_unambiguous = is_unambiguous || (token && token->digits > 1);
  }
  if (token && !is_unambiguous && starts_with_alphanumeric(text.substr(token->length))) return {};
  return token;
}

std::string format_frame(int frame, int digits) { return fmt::format("{:0{}}", frame, digits); }

// Returns nullopt unless format_frame(frame, digits) reproduces `text` exactly.
std::optional<int> parse_frame(std::string_view text, int digits) {
  int frame = 0;
  std::from_chars(text.data(), text.data() + text.size(), frame);
  if (frame < -kMaxFrameNumber || frame > kMaxFrameNumber) return std::nullopt;
  return format_frame(frame, digits) == text ? std::optional(frame) : std::nullopt;
}

// Whether `text` makes the number after it a version: v012, shot_v012, shot010v012.
bool ends_with_version_prefix(std::string_view text) {
  if (!text.ends_with('v') && !text.ends_with('V')) return false;
  return text.size() == 1 || std::isalpha(static_cast<unsigned char>(text[text.size() - 2])) == 0;
}

bool ends_with_separator(std::string_view text) {
  return text.empty() || text.ends_with('.') || text.ends_with('_');
}

std::optional<NameParts> split_at_last_number(const std::string& stem) {
  std::size_t start = stem.find_last_not_of(kDigits) + 1;
  const std::string_view before = std::string_view(stem).substr(0, start);
  if (start == stem.size() || ends_with_version_prefix(before)) return std::nullopt;
  if (before.ends_with('-') && ends_with_separator(before.substr(0, start - 1))) {
    --start;
  } else if (!ends_with_separator(before) && stem.size() - start < 3) {
    return std::nullopt;  // take2 is a name, take0002 a frame
  }
  const std::string number = stem.substr(start);
  if (!parse_frame(number, static_cast<int>(number.size()))) return std::nullopt;
  return NameParts{stem.substr(0, start), number};
}

// In shot.1001.25 the last number is a fraction, and in shot.010.25 it may be the frame. Sibling
// files decide: frame numbers increase by 1, and fractions repeat in adjacent frames.
bool is_fraction(const fs::path& file, const NameParts& integer_parts, const NameParts& last) {
  if (last.number.size() > 3 || last.number.starts_with('-')) return false;
  const auto has_sibling = [&](const NameParts& parts, const std::string& rest) {
    return std::ranges::any_of(std::array{-1, 1}, [&](int step) {
      const std::string number =
          format_frame(std::stoi(parts.number) + step, static_cast<int>(parts.number.size()));
      std::error_code ignored;
      return fs::exists(
          file.parent_path() / (parts.head + number + rest + file.extension().string()), ignored);
    });
  };
  const bool is_shorter = last.number.size() < integer_parts.number.size();
  const bool is_repeated = has_sibling(integer_parts, "." + last.number);
  // Tenths both increase by 1 and repeat.
  if (has_sibling(last, "")) return is_repeated && is_shorter && last.number.size() == 1;
  return is_repeated || is_shorter;
}

}  // namespace

FilePattern::FilePattern(const fs::path& text)
    : text_(text.string()), name_start_(text_.rfind('/') + 1) {
  for (std::size_t position = name_start_; position < text_.size();) {
    const std::optional<Token> token =
        parse_leading_token(std::string_view(text_).substr(position));
    if (token) {
      token_start_ = position;
      token_end_ = position + token->length;
      digits_ = token->digits;
    }
    position += token ? token->length : 1;
  }
  if (digits_ > kMaxDigits) {
    throw Error(fmt::format("{}: a frame number has at most {} digits. Write it like ####.", text_,
                            kMaxDigits));
  }
}

FilePattern::FilePattern(const fs::path& head, int digit_count, const std::string& tail)
    : text_(head.string() + (digit_count == 1 ? "@" : std::string(digit_count, '#')) + tail),
      name_start_(text_.rfind('/') + 1),
      token_start_(head.native().size()),
      token_end_(token_start_ + digit_count),
      digits_(digit_count) {}

FilePattern FilePattern::for_input(const fs::path& text) {
  std::error_code ignored;
  if (!fs::exists(text, ignored)) return FilePattern(text);
  FilePattern literal;
  literal.text_ = text.string();
  return literal;
}

std::optional<NameParts> split_at_frame(const fs::path& file) {
  std::optional<NameParts> last = split_at_last_number(file.stem());
  if (!last || !last->head.ends_with('.')) return last;
  std::optional<NameParts> integer_parts =
      split_at_last_number(last->head.substr(0, last->head.size() - 1));
  if (!integer_parts || !ends_with_separator(integer_parts->head) ||
      !is_fraction(file, *integer_parts, *last))
    return last;
  integer_parts->fraction = "." + last->number;
  return integer_parts;
}

std::optional<NumberedFile> FilePattern::infer_from_file(const fs::path& file) {
  const std::optional<NameParts> parts = split_at_frame(file);
  if (!parts) return std::nullopt;
  FilePattern pattern;
  pattern.text_ = file.string();
  pattern.name_start_ = pattern.text_.rfind('/') + 1;
  pattern.token_start_ = pattern.name_start_ + parts->head.size();
  pattern.token_end_ = pattern.token_start_ + parts->number.size();
  pattern.digits_ = static_cast<int>(parts->number.size());
  const int frame = std::stoi(parts->number);
  // 10 may follow 09 or 9.
  FilePattern unpadded = pattern;
  unpadded.digits_ = 1;
  std::error_code ignored;
  if (unpadded.path(frame) == file && !fs::exists(pattern.path(frame - 1), ignored) &&
      fs::exists(unpadded.path(frame - 1), ignored)) {
    pattern = unpadded;
  }
  return NumberedFile{pattern, frame};
}

fs::path FilePattern::path(int frame) const {
  if (!is_sequence()) return text_;
  return text_.substr(0, token_start_) + format_frame(frame, digits_) + text_.substr(token_end_);
}

FilePattern FilePattern::with_directory(const fs::path& directory) const {
  FilePattern moved = *this;
  const std::size_t old_start = text_.rfind('/') + 1;
  moved.text_ = (directory / text_.substr(old_start)).string();
  moved.name_start_ = moved.text_.rfind('/') + 1;
  if (is_sequence()) {
    moved.token_start_ = token_start_ - old_start + moved.name_start_;
    moved.token_end_ = token_end_ - old_start + moved.name_start_;
  }
  return moved;
}

std::optional<int> FilePattern::match_frame(std::string_view name) const {
  if (!is_sequence()) return std::nullopt;
  const auto head = std::string_view(text_).substr(name_start_, token_start_ - name_start_);
  const auto tail = std::string_view(text_).substr(token_end_);
  if (name.size() <= head.size() + tail.size()) return std::nullopt;
  if (!name.starts_with(head) || !name.ends_with(tail)) return std::nullopt;
  return parse_frame(name.substr(head.size(), name.size() - head.size() - tail.size()), digits_);
}

std::vector<int> FilePattern::list_frames_on_disk() const {
  std::vector<int> frames;
  if (!is_sequence()) return frames;
  const fs::path directory = name_start_ == 0 ? "." : text_.substr(0, name_start_);
  std::error_code failure;
  for (fs::directory_iterator entry(directory, failure); entry != fs::directory_iterator();
       entry.increment(failure)) {
    if (const auto frame = match_frame(entry->path().filename().string())) frames.push_back(*frame);
  }
  if (failure && failure != std::errc::no_such_file_or_directory) {
    throw Error(
        fmt::format("{}: cannot list the directory: {}. Check the path and its permissions.",
                    directory.string(), failure.message()));
  }
  std::sort(frames.begin(), frames.end());
  return frames;
}

}  // namespace moblur
