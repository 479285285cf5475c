#include <OpenEXR/ImfStringAttribute.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "io/raster/raster_image.h"
#include "support/approx.h"
#include "support/render_fixture.h"

namespace moblur::test {
namespace {

TEST_CASE("inspect reports layers, convention, speeds and frames") {
  const RenderFixture fixture;
  for (const int frame : {1, 2, 4, 5}) {
    const Scene square = make_square_scene(empty_scene, frame < 3 ? Vec2{6, 8} : Vec2{12, 16});
    fixture.save_cycles(format_frame_name("in", frame),
                        make_cycles_channels([&](int x, int y) {
                          return square(x - 6 * (frame - 4), y - 8 * (frame - 4));
                        }) + Channels{{"ViewLayer.N\"\xff.X", make_random_plane(kFrame, 1)}});
  }
  write_file(fixture / "in.0005.exr", "not yet");
  const auto source = nlohmann::json::parse(
      fixture.run("inspect in.####.exr --json --shutter-angle 90 -o view.png").out)["sources"][0];
  CHECK(source["missing_frames"] == "3");
  CHECK(source["unreadable_frames"] == "5");
  CHECK(source["convention"]["renderer"] == "blender");
  CHECK(source["convention"]["vectors"]["basis"] == "confirmed");
  CHECK(source["motion"]["max_speed_px"].get<double>() == approx(20));
  CHECK(source["motion"]["median_speed_px"].get<double>() == approx(10));
  CHECK(source["motion"]["longest_streak_px"].get<double>() == approx(5));
  CHECK(source["motion"]["longest_streak_frame"] == 4);
  CHECK(source["motion"]["moving_share"].get<double>() == approx(1.0 / 64));
  std::string layer_actions;
  for (const auto& layer : source["layers"])
    layer_actions += layer["role"].get<std::string>() + (layer["blurred"] == true ? "+" : "-");
  CHECK(layer_actions == "beauty+depth-data-vectors-");

  // The square is colored and near; the board is gray and far.
  const std::vector<Plane> view = raster::read(fixture / "view.png").channels;
  CHECK(view[0].get(390, 410) > view[2].get(390, 410) + 0.3);
  CHECK(view[0].get(100, 100) == view[2].get(100, 100));
  CHECK(view[0].get(1200, 400) > view[0].get(900, 100) + 0.5);

  const std::string text = fixture.run("inspect in.####.exr").out;
  for (const char* expected_text : {"missing  3", "ViewLayer.Combined", "BlenderMultiChannel",
                                    "10.0 px, in frame 4", "in.0005.exr"}) {
    CHECK(text.contains(expected_text));
  }
}

// Returns the action and role on the line that lists `pass`, such as "kept data".
std::string find_layer_action(const std::string& text, const std::string& pass) {
  std::istringstream lines(text);
  std::string layer_action;
  for (std::string line; std::getline(lines, line);) {
    std::string action;
    std::string role;
    std::istringstream(line) >> action >> role;
    if (action == "blurred" || action == "kept") layer_action = action + " " + role;
    if ((line + ",").contains(" " + pass + ",")) return layer_action;
  }
  return "";
}

TEST_CASE("inspect fits many parts on a screen, and still lists each layer's action") {
  const RenderFixture fixture;
  const Scene scene = make_square_scene(checkerboard, {6, 0});
  std::vector<exr::Part> parts;
  for (const std::string view_layer : {"Front", "Back"}) {
    parts.push_back(make_named_part(view_layer, make_cycles_channels(scene, kFrame, view_layer)));
    for (int i = 0; i < 42; ++i) {
      const std::string name =
          fmt::format("{}.{} {}", view_layer, i % 3 == 0 ? "Normal" : "Lamp", i);
      Channels channels;
      for (const char leaf : std::string(i % 3 == 0 ? "XYZ" : "RGB"))
        channels[name + "." + leaf] = filled_plane({0, 0, 64 + i, 64}, SampleType::Half, 0.5F);
      parts.push_back(make_named_part(name, channels));
    }
  }
  parts[0].header.insert("BlenderMultiChannel", Imf::StringAttribute("1"));
  fixture.save("in.exr", parts);

  const std::string text = fixture.run("inspect in.exr --exclude *Lamp?7").out;
  INFO(text);
  CHECK(std::ranges::count(text, '\n') <= 40);
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) CHECK(line.size() <= 100);
  CHECK(text.contains("Layers of Back, Front"));
  const auto source = nlohmann::json::parse(
      fixture.run("inspect in.exr --exclude *Lamp?7 --json").out)["sources"][0];
  CHECK(source["parts"].size() == 86);
  CHECK(source["layers"].size() == 90);
  for (const auto& layer : source["layers"]) {
    const std::string name = layer["name"];
    CHECK(find_layer_action(text, name.substr(name.find('.') + 1)) ==
          (layer["blurred"] == true ? "blurred " : "kept ") + layer["role"].get<std::string>());
  }
  CHECK(find_layer_action(text, "Lamp 7") == "kept excluded");
  CHECK(fixture.run("inspect in.exr --exclude Front.Lamp?1.G").out.contains("Lamp 1 (G)"));
}

TEST_CASE("inspect's image shows the motion of shadows and reflections") {
  const CliFixture fixture;
  fixture.run("inspect " MOBLUR_SOURCE_DIR "/testdata/window/sharp.0002.exr -o view.png");
  const std::vector<Plane> view = raster::read(fixture / "view.png").channels;
  // Behind the glass a head goes to the right and a box to the left. The wall beside them is still.
  CHECK(view[0].get(1910, 140) > view[2].get(1910, 140) + 0.3);
  CHECK(view[2].get(2040, 305) > view[0].get(2040, 305) + 0.3);
  CHECK(view[1].get(1640, 60) < 0.05);
}

TEST_CASE("inspect lists the layers of a file that cannot be blurred, and says why") {
  const RenderFixture fixture;
  fixture.write("in.exr", make_rgba_channels(checkerboard));
  const std::string text = fixture.run("inspect in.exr").out;
  CHECK(text.contains("rgba"));
  CHECK(text.contains("no motion vectors"));
}

}  // namespace
}  // namespace moblur::test
