#include "io/exr/compression.h"

#include <OpenEXR/OpenEXRConfig.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>
#include <array>

#include "moblur/error.h"

namespace moblur::exr {
namespace {

// In the order of their numbers in a file.
constexpr std::array kNames{"none", "rle",  "zips", "zip",      "piz",     "pxr24", "b44",
                            "b44a", "dwaa", "dwab", "htj2k256", "htj2k32", "lj2k",  "zstd"};
constexpr int kLj2k = 12;
constexpr int kSupportedCount = std::min<int>(Imf::NUM_COMPRESSION_METHODS, kNames.size());

}  // namespace

std::vector<std::string> list_compression_names() {
  return {kNames.begin(), kNames.begin() + kSupportedCount};
}

std::vector<std::string> list_all_compression_names() { return {kNames.begin(), kNames.end()}; }

std::string_view get_compression_name(Imf::Compression compression) {
  return compression < kSupportedCount ? kNames[compression] : "unknown";
}

Imf::Compression parse_compression(std::string_view name) {
  const auto index = std::ranges::find(kNames, name) - kNames.begin();
  if (index < kSupportedCount) return static_cast<Imf::Compression>(index);
  throw Error(fmt::format("this build's OpenEXR has no compression '{}'. Choose one of: {}.", name,
                          fmt::join(list_compression_names(), ", ")));
}

std::string describe_unsupported_compression(int number) {
  const bool is_named = number >= kSupportedCount && number < std::ssize(kNames);
  return fmt::format(
      "its compression is newer than this build's OpenEXR {}: {}. Save it as ZIP, or build with a "
      "newer OpenEXR.",
      OPENEXR_VERSION_STRING,
      is_named ? fmt::format("{} needs {}", kNames[number], number < kLj2k ? "3.4" : "3.5")
               : fmt::format("codec {} is unknown", number));
}

bool is_lossy(Imf::Compression compression, std::string_view channel, SampleType type) {
  const int number = compression;
  if (number >= std::ssize(kNames)) return true;
  if (type == SampleType::Uint) return false;
  const std::string suffix(channel.substr(channel.rfind('.') + 1));
  if (number == kLj2k) {
    // LJ2K treats one RGB triple per part as color, ignoring case.
    return std::ranges::any_of(std::array{"r", "g", "b", "red", "green", "blue"},
                               [&](auto name) { return ::strcasecmp(name, suffix.c_str()) == 0; });
  }
  if (compression == Imf::PXR24_COMPRESSION) return type == SampleType::Float;
  if (compression == Imf::B44_COMPRESSION || compression == Imf::B44A_COMPRESSION) {
    return type == SampleType::Half;
  }
  if (compression != Imf::DWAA_COMPRESSION && compression != Imf::DWAB_COMPRESSION) return false;
  // DWA identifies color channels by their suffix, in upper case only.
  constexpr std::array<std::string_view, 6> kColorSuffixes{"R", "G", "B", "Y", "RY", "BY"};
  return std::ranges::contains(kColorSuffixes, suffix);
}

}  // namespace moblur::exr
