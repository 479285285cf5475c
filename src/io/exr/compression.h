#pragma once

#include <OpenEXR/ImfCompression.h>

#include <string>
#include <string_view>
#include <vector>

#include "moblur/plane.h"

namespace moblur::exr {

// The codecs of this build's OpenEXR, in lower case.
std::vector<std::string> list_compression_names();
// Includes the codecs that need a later OpenEXR, so that the manual is the same for every build.
std::vector<std::string> list_all_compression_names();
std::string_view get_compression_name(Imf::Compression compression);
// Throws Error if this build does not support `name`.
Imf::Compression parse_compression(std::string_view name);

// The error message for a codec, by its number in a file, that this build's OpenEXR lacks.
std::string describe_unsupported_compression(int number);

// Whether the codec may change the values of a channel of this name and type.
bool is_lossy(Imf::Compression compression, std::string_view channel, SampleType type);

}  // namespace moblur::exr
