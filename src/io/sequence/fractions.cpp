#include "io/sequence/fractions.h"

#include <algorithm>

namespace moblur {

namespace fs = std::filesystem;

fs::path with_fraction(const fs::path& name, const std::string& fraction) {
  std::string stem = name.stem();
  const std::size_t dot = stem.rfind('.');
  if (stem.ends_with("$FF")) {
    stem.pop_back();
  } else if (dot != std::string::npos && dot + 1 < stem.size() &&
             stem.find_first_not_of("#@", dot + 1) == std::string::npos &&
             FilePattern(stem.substr(0, dot)).is_sequence()) {
    stem.erase(dot);
  } else {
    return name;
  }
  std::error_code ignored;
  if (fs::exists(name, ignored)) return name;
  return name.parent_path() / (stem + fraction + name.extension().string());
}

std::vector<fs::path> list_fractional_files(const fs::path& name) {
  std::vector<fs::path> files;
  if (with_fraction(name, "") == name) return files;
  std::error_code failure;
  for (fs::directory_iterator entry(name.has_parent_path() ? name.parent_path() : ".", failure);
       entry != fs::directory_iterator(); entry.increment(failure)) {
    const fs::path file = entry->path().filename();
    const auto matches_fraction = [&](const std::string& fraction) {
      return FilePattern(with_fraction(name, fraction)).match_frame(file.string()).has_value();
    };
    const std::string last_field = file.stem().extension();
    const bool is_number =
        last_field.size() > 1 && last_field.find_first_not_of("0123456789", 1) == std::string::npos;
    if (matches_fraction("") || (is_number && matches_fraction(last_field)))
      files.push_back(name.parent_path() / file);
  }
  return files;
}

void exclude_end_frame(int frame, ShotRequest& request) {
  std::erase(request.frames, frame);
  for (std::optional<FrameRange>* range : {&request.range, &request.job}) {
    if (*range && (*range)->first == frame) ++(*range)->first;
    if (*range && (*range)->last == frame) --(*range)->last;
  }
}

}  // namespace moblur
