#include "core/decode/encoding.h"

#include <fmt/format.h>

#include <cmath>

namespace moblur {
namespace {

bool is_axis_flipped(Flip flip, int axis) { return (static_cast<int>(flip) >> axis & 1) != 0; }

}  // namespace

std::array<double, 2> get_pixel_scale(const VectorEncoding& encoding, const Window& display) {
  std::array<double, 2> pixels = encoding.scale;
  for (int axis = 0; axis < 2; ++axis) {
    const int size = axis == 0 ? display.width() : display.height();
    if (encoding.units != Units::Pixels) pixels[axis] *= size;
    if (encoding.units == Units::Ndc) pixels[axis] /= 2;
    if (is_axis_flipped(encoding.flip, axis)) pixels[axis] = -pixels[axis];
  }
  return pixels;
}

VectorEncoding apply_overrides(VectorEncoding encoding, const PinnedEncoding& pinned) {
  const auto [x, y] = pinned.scale.value_or(std::array{1.0, 1.0});
  encoding.units = pinned.units.value_or(encoding.units);
  if (pinned.fixes_length()) encoding.scale = {std::abs(x), std::abs(y)};
  if (pinned.fixes_signs()) {
    const Flip flip = pinned.flip.value_or(Flip::None);
    encoding.flip =
        make_flip(is_axis_flipped(flip, 0) != (x < 0), is_axis_flipped(flip, 1) != (y < 0));
  }
  encoding.offset = pinned.offset.value_or(encoding.offset);
  encoding.direction = pinned.direction.value_or(encoding.direction);
  encoding.second_pair = pinned.second_pair.value_or(encoding.second_pair);
  if (pinned.unwritten) encoding.unwritten = pinned.unwritten;
  return encoding;
}

VectorEncoding convert_direction(VectorEncoding encoding, Direction direction) {
  if ((direction == Direction::Backward) != (encoding.direction == Direction::Backward)) {
    encoding.flip =
        make_flip(!is_axis_flipped(encoding.flip, 0), !is_axis_flipped(encoding.flip, 1));
  }
  encoding.direction = direction;
  return encoding;
}

std::string format_options(const VectorEncoding& encoding) {
  const auto [x, y] = encoding.scale;
  return fmt::format(
      "--motion-units {} --motion-scale {} --motion-flip {} --motion-offset {} "
      "--motion-direction {} --motion-second-pair {}{}",
      get_name(encoding.units, kUnitNames),
      x == y ? fmt::format("{}", x) : fmt::format("{},{}", x, y),
      get_name(encoding.flip, kFlipNames), encoding.offset,
      get_name(encoding.direction, kDirectionNames),
      get_name(encoding.second_pair, kSecondPairNames),
      encoding.unwritten ? fmt::format(" --motion-unwritten {}", *encoding.unwritten) : "");
}

std::string format_options(const Convention& convention) {
  std::string flags = fmt::format("{} --depth-meaning {}", format_options(convention.vectors),
                                  get_name(convention.depth.meaning, kDepthNames));
  for (const auto& [name, value] : {std::pair("near", convention.depth.near_clip),
                                    {"far", convention.depth.far_clip},
                                    {"fov", convention.fov_deg}}) {
    if (value) flags += fmt::format(" --{} {}", name, *value);
  }
  if (convention.premultiplied)
    flags += *convention.premultiplied ? " --premultiplied yes" : " --premultiplied no";
  return flags;
}

}  // namespace moblur
