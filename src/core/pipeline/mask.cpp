#include <numeric>

#include "core/image/transform.h"
#include "core/pipeline/prepared_frame.h"

namespace moblur {
namespace {

float blend_samples(float blurred, float sharp, float weight) {
  return weight >= 1 ? sharp : weight > 0 ? (1 - weight) * blurred + weight * sharp : blurred;
}

// Sets plane = blend(plane, inputs..., mask) where `mask` covers `region`.
template <class Blend, class... Planes>
void blend_plane(Plane& plane, const Plane& mask, const Window& region, Blend blend,
                 const Planes&... inputs) {
  unshare(plane);
  for_each_band(
      intersection(intersection(region, plane.window()), mask.window()),
      [&](const Window& band) { transform_region(band, plane, blend, plane, inputs..., mask); });
}

// The comp multiplies a divided pass by its modulator, so it is their products that are blended.
auto make_product_blend(const Modulator& modulator) {
  return [modulator](float blurred, float sharp, float blurred_stored, float sharp_stored,
                     float weight) {
    const float sharp_part = weight * get_modulation(sharp_stored, modulator.is_inverse_alpha);
    const float factor =
        sharp_part + (1 - weight) * get_modulation(blurred_stored, modulator.is_inverse_alpha);
    const bool is_partial = weight > 0 && weight < 1 && factor > modulator.get_min_factor();
    return blend_samples(blurred, sharp, is_partial ? sharp_part / factor : weight);
  };
}

}  // namespace

void hold_sharp(const PreparedFrame& frame, const Plane& mask, BlurResult& blurred) {
  const ChannelStore& store = *frame.prepared().channels;
  std::vector<Plane*> planes;
  for (auto* list : {&blurred.beauty, &blurred.layers}) {
    for (Plane& plane : *list) planes.push_back(&plane);
  }
  std::vector<std::size_t> channels(std::min(planes.size(), store.entries().size()));
  std::ranges::iota(channels, 0);
  auto passes = store.modulators();
  std::erase_if(passes, [&](const auto& pass) {
    return std::max(pass.first, pass.second.channel) >= channels.size();
  });
  const TileGrid bands = store.get_read_regions();
  for (int index = 0; index < bands.count(); ++index) {
    const Window band = bands.tile(index);
    const std::map<std::size_t, Plane> sharp = store.read_planes(channels, band, true);
    // These go first, while their modulators are still the blurred ones.
    for (const auto& [pass, modulator] : passes) {
      blend_plane(*planes[pass], mask, band, make_product_blend(modulator), sharp.at(pass),
                  *planes[modulator.channel], sharp.at(modulator.channel));
    }
    for (const std::size_t c : channels) {
      if (!passes.contains(c))
        blend_plane(
            *planes[c], mask, band, [](auto... values) { return blend_samples(values...); },
            sharp.at(c));
    }
  }
  // IDs are never blended.
  const auto select = [](float value, float sharp, float weight) {
    return weight >= 0.5F ? sharp : value;
  };
  for (std::size_t matte = 0; matte < blurred.cryptomattes.size(); ++matte) {
    const CryptomatteRank* sharp = frame.frame().cryptomattes[matte].data();
    for (auto& [id, coverage] : blurred.cryptomattes[matte]) {
      blend_plane(id, mask, mask.window(), select, sharp->id);
      blend_plane(coverage, mask, mask.window(), select, sharp++->coverage);
    }
  }
}

}  // namespace moblur
