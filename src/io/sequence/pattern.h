#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace moblur {

struct NumberedFile;

// The path of one file, or of one file per frame. The frame token is the last of these in the file
// name: #### or @@@@ (one digit each, but a single # is four), %04d, %d, $F4, $F or ${F4}.
// Directory names are always literal.
class FilePattern {
 public:
  FilePattern() = default;
  // Throws Error if the token has more than 32 digits.
  explicit FilePattern(const std::filesystem::path& text);
  // The frame number goes between the literal texts `head` and `tail`.
  FilePattern(const std::filesystem::path& head, int digit_count, const std::string& tail);
  // As the first constructor, but the path of an existing file is always literal.
  static FilePattern for_input(const std::filesystem::path& text);
  // The sequence that a name such as shot.0012.exr belongs to. Versions (shot_v012) have none.
  static std::optional<NumberedFile> infer_from_file(const std::filesystem::path& file);

  bool is_sequence() const { return digits_ > 0; }
  // For messages.
  const std::string& text() const { return text_; }

  // A minus sign counts as a digit: frame -2 of #### is -002. A still ignores `frame`.
  std::filesystem::path path(int frame) const;
  // Returns the same file name pattern in `directory`.
  FilePattern with_directory(const std::filesystem::path& directory) const;
  // Returns the frame number of the file `name`, which has no directory, if it matches.
  std::optional<int> match_frame(std::string_view name) const;
  // Ascending. Empty for a still or a missing directory. Throws Error if the directory cannot be
  // listed.
  std::vector<int> list_frames_on_disk() const;

 private:
  std::string text_;
  std::size_t name_start_ = 0;  // these three index text_
  std::size_t token_start_ = 0;
  std::size_t token_end_ = 0;
  int digits_ = 0;
};

// A file's stem, split as in "shot.", "1001" and ".25".
struct NameParts {
  std::string head;
  std::string number;
  std::string fraction;
};

// Returns nullopt if the name has no frame number.
std::optional<NameParts> split_at_frame(const std::filesystem::path& file);

struct NumberedFile {
  FilePattern pattern;
  int frame = 0;
};

}  // namespace moblur
