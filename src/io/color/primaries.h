#pragma once

#include <OpenEXR/ImfChromaticities.h>

#include <optional>
#include <string>
#include <vector>

#include "io/color/config.h"

// The linear color spaces that are known without a config.
namespace moblur::color {

struct KnownSpace {
  // The interop ID, followed by the aliases in renderers and common configs.
  std::vector<std::string> names;
  Imf::Chromaticities primaries;
};

const std::vector<KnownSpace>& get_known_spaces();
// Case-insensitive.
std::optional<Imf::Chromaticities> find_primaries(const std::string& name);

// Includes chromatic adaptation. Returns exactly kIdentity for primaries that differ only by
// rounding, and nullopt for degenerate ones.
std::optional<Matrix> compute_conversion_matrix(const Imf::Chromaticities& from,
                                                const Imf::Chromaticities& to);

}  // namespace moblur::color
