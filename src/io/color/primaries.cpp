#include "io/color/primaries.h"

#include <strings.h>

#include <cmath>
#include <stdexcept>

namespace moblur::color {
namespace {

// Bradford's cone responses to XYZ, for row vectors. ACES and the common configs adapt with them.
const Imath::M44f kToCones(0.8951F, -0.7502F, 0.0389F, 0,  //
                           0.2664F, 1.7135F, -0.0685F, 0,  //
                           -0.1614F, 0.0367F, 1.0296F, 0,  //
                           0, 0, 0, 1);

// Returns the matrix from RGB to cone responses, normalized to the white point of `primaries`.
Imath::M44f to_adapted_cones(const Imf::Chromaticities& primaries) {
  const Imath::M44f to_cones = Imf::RGBtoXYZ(primaries, 1) * kToCones;
  const Imath::V3f ones(1);
  return to_cones * Imath::M44f().setScale(ones / (ones * to_cones));
}

}  // namespace

const std::vector<KnownSpace>& get_known_spaces() {
  const Imath::V2f d65(0.3127F, 0.329F);
  const Imath::V2f aces_white(0.32168F, 0.33767F);
  static const std::vector<KnownSpace> spaces{
      {{"lin_ap0_scene", "aces_interchange", "ACES2065-1", "ACES - ACES2065-1", "lin_ap0"},
       {{0.7347F, 0.2653F}, {0, 1}, {0.0001F, -0.077F}, aces_white}},
      {{"lin_ap1_scene", "ACEScg", "ACES - ACEScg", "lin_ap1"},
       {{0.713F, 0.293F}, {0.165F, 0.83F}, {0.128F, 0.044F}, aces_white}},
      {{"lin_rec709_scene", "Linear Rec.709", "Linear Rec.709 (sRGB)", "Utility - Linear - sRGB",
        "scene-linear Rec.709-sRGB", "lin_rec709", "lin_srgb"},
       {{0.64F, 0.33F}, {0.3F, 0.6F}, {0.15F, 0.06F}, d65}},
      {{"lin_rec2020_scene", "Linear Rec.2020", "Utility - Linear - Rec.2020", "lin_rec2020"},
       {{0.708F, 0.292F}, {0.17F, 0.797F}, {0.131F, 0.046F}, d65}},
      {{"lin_p3d65_scene", "Linear P3-D65", "Utility - Linear - P3-D65", "lin_p3d65"},
       {{0.68F, 0.32F}, {0.265F, 0.69F}, {0.15F, 0.06F}, d65}},
      {{"lin_adobergb_scene", "Linear AdobeRGB", "lin_adobergb"},
       {{0.64F, 0.33F}, {0.21F, 0.71F}, {0.15F, 0.06F}, d65}}};
  return spaces;
}

std::optional<Imf::Chromaticities> find_primaries(const std::string& name) {
  for (const KnownSpace& space : get_known_spaces()) {
    for (const std::string& known : space.names) {
      if (::strcasecmp(known.c_str(), name.c_str()) == 0) return space.primaries;
    }
  }
  return std::nullopt;
}

std::optional<Matrix> compute_conversion_matrix(const Imf::Chromaticities& from,
                                                const Imf::Chromaticities& to) try {
  const Imath::M44f product = to_adapted_cones(from) * to_adapted_cones(to).inverse();
  Matrix matrix;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      matrix[row][column] = product[column][row];
      if (!std::isfinite(matrix[row][column])) return std::nullopt;
    }
  }
  // Headers give chromaticities to three or four decimals.
  return product.equalWithAbsError({}, 1e-3F) ? kIdentity : matrix;
} catch (const std::invalid_argument&) {
  return std::nullopt;
}

}  // namespace moblur::color
