#include "core/pipeline/stages.h"

#include <algorithm>
#include <cmath>

#include "core/image/transform.h"

namespace moblur {
namespace {

// Raises `albedo` so that product / albedo <= `max_value`. At the faint end of a streak the albedo
// may reach zero before the product does.
void limit_albedo_minimum(const Plane& product, float max_value, const Window& region,
                          Plane& albedo) {
  const auto limit = [max_value](float value, float numerator) {
    const float raised = std::min(numerator / max_value, std::max(value, 1.0F));
    return numerator > std::max(value, 0.0F) * max_value * 1.001F ? raised : value;
  };
  transform_region(region, albedo, limit, albedo, product);
}

// A pixel that the blur left unchanged gets its sharp value exactly.
void demodulate_pass(const Plane& product, const Plane& modulation, const Plane& sharp,
                     const Plane& sharp_modulation, const Modulator& modulator, float max_value,
                     const Window& region, Plane& pass) {
  // The rounding of a stored product, relative and for a denormal half.
  const bool is_half = product.type() == SampleType::Half;
  const auto divide = [is_inverse = modulator.is_inverse_alpha,
                       min_factor = modulator.get_min_factor(), relative = is_half ? 0x1p-11F : 0,
                       absolute = is_half ? 0x1p-25F : 0, limit = get_max_sample(pass.type()),
                       max_value](float numerator, float stored, float sharp_value,
                                  float sharp_stored) {
    const float factor = get_modulation(stored, is_inverse);
    const float quotient =
        std::max(std::min(std::min(numerator / factor, max_value), limit), -limit);
    const bool is_unchanged =
        (stored == sharp_stored) &
        (std::abs(numerator - sharp_value * factor) <= relative * std::abs(numerator) + absolute);
    return ((factor > min_factor) & !is_unchanged) ? quotient : sharp_value;
  };
  transform_region(region, pass, divide, product, modulation, sharp, sharp_modulation);
}

// An infinite sample gets its channel's extreme, and a NaN its sharp value.
void repair_overflow(const Plane& sharp, Range range, const Window& region, Plane& plane) {
  if (compute_range(plane, region).is_finite()) return;
  const auto select_finite = [range, limit = get_max_sample(plane.type())](float blurred,
                                                                           float sharp_value) {
    if (std::isnan(blurred)) return sharp_value;
    return std::isfinite(blurred) ? blurred
                                  : std::clamp(blurred > 0 ? range.max : range.min, -limit, limit);
  };
  transform_region(region, plane, select_finite, plane, sharp);
}

// A large value in one channel can reach all others through the analysis that they share.
bool may_overflow(const ChannelSelection& selection) {
  constexpr float kMaxSafeMagnitude = 1e9F;  // its fourth power is finite
  constexpr float kMaxOvershoot = 8;
  return std::ranges::any_of(selection.requests, [&](const ChannelRequest& request) {
    const float limit = get_max_sample(selection.filtered_types[*request.channel]) / kMaxOvershoot;
    return selection.filtered_ranges[*request.channel].get_magnitude() >
           std::min(kMaxSafeMagnitude, limit);
  });
}

}  // namespace

void restore_channels(const ChannelStore& store, const ChannelSelection& selection,
                      std::span<Plane> planes) {
  const bool checks_overflow = may_overflow(selection);
  std::map<std::size_t, Modulator> passes;
  std::vector<std::size_t> needed;
  for (const auto& [channel, modulator] : selection.requests) {
    if (modulator || checks_overflow) needed.push_back(*channel);
    if (!modulator) continue;
    needed.push_back(passes.emplace(*channel, *modulator).first->second.channel);
    unshare(planes[modulator->channel]);
  }
  std::map<std::size_t, Plane> products;
  for (const auto& [pass, modulator] : passes) {
    const SampleType type = store.entries()[pass].finite.plane.type();
    products[pass] = planes[pass];
    if (planes[pass].type() != type) planes[pass] = Plane(planes[pass].window(), type);
  }
  std::vector<std::size_t> nonfinite_channels;
  for (std::size_t c = 0; c < planes.size(); ++c) {
    if (store.entries()[c].finite.nonfinite_samples > 0) nonfinite_channels.push_back(c);
  }

  const TileGrid bands = store.get_read_regions();
  for (int index = 0; index < bands.count(); ++index) {
    const std::map<std::size_t, Plane> sharp = store.read_planes(needed, bands.tile(index));
    for_each_band(bands.tile(index), [&](const Window& rows) {
      for (const auto& [pass, modulator] : passes) {
        if (const float max_value = selection.stored_ranges[pass].max;
            !modulator.is_inverse_alpha && max_value > 0)
          limit_albedo_minimum(products.at(pass), max_value, rows, planes[modulator.channel]);
      }
      for (const auto& [pass, modulator] : passes) {
        const float max_value = modulator.is_inverse_alpha
                                    ? std::max(selection.stored_ranges[pass].max, 0.0F)
                                    : INFINITY;
        demodulate_pass(products.at(pass), planes[modulator.channel], sharp.at(pass),
                        sharp.at(modulator.channel), modulator, max_value, rows, planes[pass]);
      }
      if (!checks_overflow) return;
      for (const auto& [c, plane] : sharp)
        repair_overflow(plane, selection.stored_ranges[c], rows, planes[c]);
    });
  }
  products.clear();
  for (int index = 0; index < bands.count(); ++index) {
    for (const auto& [c, original] : store.read_planes(nonfinite_channels, bands.tile(index), true))
      restore_nonfinite(original, bands.tile(index), planes[c]);
  }
}

}  // namespace moblur
