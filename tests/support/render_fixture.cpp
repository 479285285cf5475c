#include "support/render_fixture.h"

#include <OpenEXR/ImfChannelList.h>
#include <OpenEXR/ImfStringAttribute.h>
#include <fmt/format.h>

#include <cmath>

namespace moblur::test {

Pixel make_surface_pixel(float gray, Vec2 velocity, float depth) {
  return {{gray, gray, gray, 1}, velocity * -1, velocity, depth};
}

float texture(float x, float y, int seed) {
  const auto corner = [&](int column, int row) {
    auto hash = static_cast<std::uint32_t>(column * 7919 + row * 104729 + seed * 611953);
    for (int round = 0; round < 3; ++round) hash = (hash ^ hash >> 15) * 2246822519U;
    return static_cast<float>(hash >> 8) / (1 << 24);
  };
  const auto mix = [](float a, float b, float t) { return a + (b - a) * t * t * (3 - 2 * t); };
  const int column = floor_int(x / 6);
  const int row = floor_int(y / 6);
  const Vec2 within = Vec2{x / 6, y / 6} - to_vec2(column, row);
  return 0.1F + 0.8F * mix(mix(corner(column, row), corner(column + 1, row), within.x),
                           mix(corner(column, row + 1), corner(column + 1, row + 1), within.x),
                           within.y);
}

Scene make_square_scene(const Scene& behind, Vec2 velocity, float depth) {
  return [=](int x, int y) {
    const Pixel back = behind(x, y);
    return Window{56, 56, 72, 72}.contains(x, y) && depth < back.depth
               ? make_surface_pixel(1, velocity, depth)
               : back;
  };
}

Pixel empty_scene(int /*x*/, int /*y*/) { return {}; }

Pixel checkerboard(int x, int y) {
  return make_surface_pixel((x / 4 + y / 4) % 2 == 0 ? 0.125F : 0.5F, {}, 10);
}

Scene make_approaching_scene(int frame) {
  return [=](int x, int y) {
    const float depth = 10 - static_cast<float>(frame);
    const Vec2 p = to_vec2(x - 50, y - 70);
    const float gray = texture(p.x * depth / 8, p.y * depth / 8);
    return Pixel{{gray, gray, gray, 1}, p * (-1 / (depth + 1)), p * (1 / (depth - 1)), depth};
  };
}

Scene make_crossing_scene(int frame) {
  return [=](int x, int y) {
    const Vec2 velocity{12, 5};
    const Vec2 local = to_vec2(x, y) - velocity * static_cast<float>(frame - 2);
    if (local.x >= 44 && local.x < 84 && local.y >= 44 && local.y < 84)
      return make_surface_pixel(texture(local.x, local.y, 1), velocity, 5);
    return make_surface_pixel(texture(static_cast<float>(x), static_cast<float>(y)), {}, 10);
  };
}

Plane extract_plane(const Scene& scene, const std::function<float(const Pixel&)>& value,
                    const Window& window) {
  return make_plane(window, [&](int x, int y) { return value(scene(x, y)); });
}

Channels make_rgba_channels(const Scene& scene, const Window& window) {
  Channels channels;
  for (int i = 0; i < 4; ++i) {
    channels[std::string(1, "RGBA"[i])] =
        extract_plane(scene, [=](const Pixel& p) { return p.rgba[i]; }, window);
  }
  return channels;
}

Channels make_cycles_channels(const Scene& scene, const Window& window,
                              const std::string& view_layer) {
  Channels channels{
      {view_layer + ".Depth.Z", extract_plane(
                                    scene, [](const Pixel& p) { return p.depth; }, window)},
      {view_layer + ".Vector.X", extract_plane(
                                     scene, [](const Pixel& p) { return p.previous.x; }, window)},
      {view_layer + ".Vector.Y", extract_plane(
                                     scene, [](const Pixel& p) { return -p.previous.y; }, window)},
      {view_layer + ".Vector.Z", extract_plane(
                                     scene, [](const Pixel& p) { return -p.next.x; }, window)},
      {view_layer + ".Vector.W",
       extract_plane(scene, [](const Pixel& p) { return p.next.y; }, window)}};
  for (const auto& [leaf, plane] : make_rgba_channels(scene, window))
    channels[view_layer + ".Combined." + leaf] = plane;
  return channels;
}

Channels operator+(Channels a, const Channels& b) {
  for (const auto& [name, plane] : b) a[name] = plane;
  return a;
}

exr::Part make_marked_part(const Channels& channels, const std::string& marker,
                           const Window& display) {
  exr::Part part = CliFixture::make_part(channels, display);
  if (!marker.empty()) part.header.insert(marker, Imf::StringAttribute("yes"));
  return part;
}

exr::Part make_named_part(const std::string& name, const Channels& channels,
                          const Window& display) {
  exr::Part part = CliFixture::make_part(channels, display);
  part.header.setName(name);
  return part;
}

void RenderFixture::save(const std::string& name, const std::vector<exr::Part>& parts) const {
  write_exr(*this / name, parts);
}

void RenderFixture::save_cycles(const std::string& name, const Channels& channels) const {
  save(name, {make_marked_part(channels, "BlenderMultiChannel")});
}

void RenderFixture::save_shot(const std::string& name, const std::function<exr::Part(int)>& part,
                              int last) const {
  for (int frame = 1; frame <= last; ++frame) save(format_frame_name(name, frame), {part(frame)});
}

Plane RenderFixture::read_channel(const std::string& file, const std::string& name) const {
  const exr::Reader reader(*this / file);
  for (int part = 0; part < static_cast<int>(reader.headers().size()); ++part) {
    if (reader.headers()[part].channels().findChannel(name) != nullptr)
      return reader.read(part, {name})[0].plane;
  }
  FAIL(file, " has no channel ", name);
  return {};
}

Imf::Header RenderFixture::read_header(const std::string& file, int part) const {
  return exr::Reader(*this / file).headers().at(part);
}

std::string RenderFixture::read_attribute(const std::string& file, const char* name) const {
  return read_header(file).typedAttribute<Imf::StringAttribute>(name).value();
}

std::string format_frame_name(const std::string& name, int frame) {
  return fmt::format("{}.{:04}.exr", name, frame);
}

Window compute_extent(const Plane& plane, float threshold) {
  Window box;
  for (int y = plane.window().y0; y < plane.window().y1; ++y) {
    for (int x = plane.window().x0; x < plane.window().x1; ++x) {
      if (plane.get(x, y) > threshold) box = bounding(box, {x, y, x + 1, y + 1});
    }
  }
  return box;
}

}  // namespace moblur::test
