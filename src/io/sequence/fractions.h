#pragma once

// Subframes such as 1001.25. Vectors span a whole frame, so the files that share a fraction form a
// separate sequence with a step of one frame. A fraction is the text after the integer: ".25", or
// empty.

#include <filesystem>
#include <string>
#include <vector>

#include "io/sequence/shot.h"

namespace moblur {

// Substitutes `fraction` into a name with ####.## or $FF. Other names are returned unchanged.
std::filesystem::path with_fraction(const std::filesystem::path& name, const std::string& fraction);

// Lists the files that match a name with ####.## or $FF. Empty for other names.
std::vector<std::filesystem::path> list_fractional_files(const std::filesystem::path& name);

// Removes `frame` from the request's frames and from the ends of its ranges, since a shot from 1 to
// 9 has no frame 9.25.
void exclude_end_frame(int frame, ShotRequest& request);

}  // namespace moblur
