#include "support/tiny_shot.h"

#include <OpenEXR/ImfStringAttribute.h>

#include <algorithm>

#include "io/sequence/pattern.h"
#include "support/image_files.h"
#include "support/planes.h"

namespace moblur::test {

namespace fs = std::filesystem;

exr::Part make_tiny_render(int frame, int width, int height) {
  constexpr float kSpeedPx = 4;
  const Window window{0, 0, width, height};
  const int left = (frame * 4 % width + width) % width;
  const Plane wall = make_random_plane(window, 1);
  exr::Part part{Imf::Header(width, height)};
  part.header.insert("BlenderMultiChannel", Imf::StringAttribute("Blender V2.55.1 and newer"));
  const auto add = [&](const std::string& name, float on_bar, float on_wall, float noise) {
    const auto value = [&](int x, int y) {
      return x >= left && x < left + 10 ? on_bar : on_wall + noise * wall.get(x, y);
    };
    part.channels.push_back({"ViewLayer." + name, make_plane(window, value)});
  };
  add("Combined.R", 2, 0, 1);
  add("Combined.G", 1, 0, 0.5);
  add("Combined.B", 0, 0, 0.25);
  add("Combined.A", 1, 1, 0);
  add("Depth.Z", 5, 10, 0);
  add("Vector.X", -kSpeedPx, 0, 0);
  add("Vector.Y", 0, 0, 0);
  add("Vector.Z", -kSpeedPx, 0, 0);
  add("Vector.W", 0, 0, 0);
  return part;
}

std::vector<std::string> list_directory(const fs::path& directory) {
  std::vector<std::string> names;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(directory, missing)) {
    names.push_back(entry.path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

bool has_same_pixels(const fs::path& a, const fs::path& b) {
  return std::ranges::equal(exr::Reader(a).read_all(0), exr::Reader(b).read_all(0),
                            [](const exr::Channel& left, const exr::Channel& right) {
                              return left.name == right.name &&
                                     is_identical(left.plane, right.plane);
                            });
}

TinyShot::TinyShot(const std::vector<int>& frames, int width, int height)
    : width_(width), height_(height) {
  for (const int frame : frames) render(frame);
}

void TinyShot::render(int frame) const {
  write_exr(input(frame), {make_tiny_render(frame, width_, height_)});
}

fs::path TinyShot::input(int frame) const {
  return FilePattern(directory / "in/s.#.exr").path(frame);
}

fs::path TinyShot::output(int frame) const {
  return FilePattern(directory / "out/b.#.exr").path(frame);
}

std::vector<std::string> TinyShot::arguments(const std::vector<std::string>& options) const {
  std::vector<std::string> all{directory / "in/s.####.exr", "-o", directory / "out/b.####.exr"};
  all.append_range(options);
  return all;
}

std::string TinyShot::run_and_list_frames(const std::vector<std::string>& options,
                                          const char* status) const {
  std::vector<std::string> reporting = options;
  reporting.insert(reporting.end(), {"--report", directory / "report.json"});
  blur(reporting);
  const std::string report = read_file(directory / "report.json");
  const std::string key = std::string("\"") + status + "\": \"";
  const std::size_t start = report.find(key) + key.size();
  return report.substr(start, report.find('"', start) - start);
}

}  // namespace moblur::test
