#include <OpenEXR/ImfIntAttribute.h>
#include <OpenEXR/ImfStandardAttributes.h>

#include <cstdlib>

#include "io/color/primaries.h"
#include "io/raster/raster_image.h"
#include "support/approx.h"
#include "support/render_fixture.h"
#include "support/show_config.h"

namespace moblur::test {
namespace {

using Color = std::array<double, 3>;

constexpr Color kFlatColor{0.2, 0.3, 0.6};
// From ACEScg to linear Rec. 709, as the ACES configs have it.
constexpr Color kFlatColorFromAcesCg{1.70505 * 0.2 - 0.62179 * 0.3 - 0.08326 * 0.6,
                                     -0.13026 * 0.2 + 1.14080 * 0.3 - 0.01055 * 0.6,
                                     -0.02400 * 0.2 - 0.12897 * 0.3 + 1.15297 * 0.6};

double encode_srgb(double radiance) { return 1.055 * std::pow(radiance, 1 / 2.4) - 0.055; }

Color apply_curve(Color color, double gain, double (*curve)(double)) {
  for (double& value : color) value = curve(gain * value);
  return color;
}

struct ViewerFixture : RenderFixture {
  ViewerFixture() {
    write_file(*this / "show.ocio", kShowConfig);
    save("flat.exr", {make_flat_part()});
  }

  // A still render of one color.
  static exr::Part make_flat_part(float alpha = 1) {
    const auto part = [&](int c) { return static_cast<float>(kFlatColor[c]) * alpha; };
    const Scene scene = [&](int, int) {
      return Pixel{{part(0), part(1), part(2), alpha}, {}, {}, 5};
    };
    return make_marked_part(make_cycles_channels(scene), "BlenderMultiChannel");
  }

  void save_flat(const std::string& name, const char* attribute, const std::string& space) const {
    exr::Part part = make_flat_part();
    part.header.insert(attribute, Imf::StringAttribute(space));
    save(name, {part});
  }

  // Runs a command without its -o. The pixel lies in a sheet's first panel too.
  void check_displayed(const std::string& command, const Color& expected,
                       const std::string& output = "out.png") const {
    CAPTURE(command);
    CAPTURE(output);
    run(command + " -o " + output);
    const std::vector<Plane> output_planes = raster::read(*this / output).channels;
    for (int c = 0; c < 3; ++c)
      CHECK(std::abs(output_planes[c].get(64, 64) - expected[c]) < 1.5 / 255);
  }

  ProgramResult run_with_variable(const char* name, const char* value,
                                  const std::vector<std::string>& arguments) const {
    return run_moblur(arguments, [&] {
      std::filesystem::current_path(path());
      ::setenv(name, value, 1);
    });
  }
};

const std::string kConfig = " --ocio-config show.ocio";

TEST_CASE("conversions between primaries preserve white, and are inverses") {
  for (const color::KnownSpace& from : color::get_known_spaces()) {
    for (const color::KnownSpace& to : color::get_known_spaces()) {
      const color::Matrix forward =
          color::compute_conversion_matrix(from.primaries, to.primaries).value();
      const color::Matrix inverse =
          color::compute_conversion_matrix(to.primaries, from.primaries).value();
      CHECK((forward == color::kIdentity) == (&from == &to));
      for (int i = 0; i < 3; ++i) {
        CHECK(forward[i][0] + forward[i][1] + forward[i][2] == approx(1));
        for (int j = 0; j < 3; ++j) {
          const float product = inverse[i][0] * forward[0][j] + inverse[i][1] * forward[1][j] +
                                inverse[i][2] * forward[2][j];
          CHECK(std::abs(product - color::kIdentity[i][j]) < 1e-5);
        }
      }
    }
  }
}

TEST_CASE_FIXTURE(ViewerFixture,
                  "with no config, an image is sRGB of the color space in the header") {
  save_flat("id.exr", "colorInteropID", "lin_ap1_scene");
  save_flat("arnold.exr", "arnold/color_space", "ACEScg");
  exr::Part part = make_flat_part();
  Imf::addChromaticities(part.header, color::find_primaries("acescg").value());
  save("primaries.exr", {part});
  for (const char* command :
       {"id.exr", "arnold.exr", "primaries.exr", "trail id.exr", "wedge id.exr"})
    check_displayed(command, apply_curve(kFlatColorFromAcesCg, 1, encode_srgb));

  Imf::addChromaticities(part.header, {{0, 0}, {0, 0}, {0, 0}, {0, 0}});
  save("nonsense.exr", {part});
  check_displayed("nonsense.exr", apply_curve(kFlatColor, 1, encode_srgb));
  save_flat("unknown.exr", "colorInteropID", "show_third");
  CHECK(run("unknown.exr -o out.png").err.contains("'show_third' is shown as linear Rec. 709"));
}

TEST_CASE_FIXTURE(ViewerFixture, "every command shows its images through the config's view") {
  save("sub.1.exr", {make_flat_part()});
  for (const std::string command :
       {"flat.exr", "wedge flat.exr", "trail flat.exr", "average sub.%d.exr --subframes 1",
        "discs --size 128x128 --disc 9,9,2,0,0 --background 0.2,0.3,0.6"})
    check_displayed(command + kConfig, apply_curve(kFlatColor, 2, apply_film_view));
  const auto clip = [](double radiance) { return std::min(radiance, 1.0); };
  check_displayed("flat.exr --ocio-view Plain" + kConfig, apply_curve(kFlatColor, 2, clip));
  write_file(*this / "show.toml", "ocio-config = \"show.ocio\"\nocio-display = \"Cinema\"\n");
  check_displayed("flat.exr --config show.toml", apply_curve(kFlatColor, 2.0 / 3, clip));
  // Highlights reach the view as they are.
  check_displayed("wedge flat.exr --exposure 1.5" + kConfig,
                  apply_curve(kFlatColor, 2 * std::exp2(1.5), apply_film_view));
}

TEST_CASE_FIXTURE(ViewerFixture,
                  "a config's color space is found by the header, and then by file rules") {
  const auto check = [&](const std::string& file, const char* space, const Color& color,
                         double gain) {
    save_flat(file, "colorInteropID", space);
    check_displayed(file + kConfig, apply_curve(color, gain, apply_film_view));
  };
  check("alias.exr", "show_third", kFlatColor, 3);
  check("other_name.exr", "lin_rec2020_scene", kFlatColor, 3);
  check("not_in_config.exr", "lin_ap1_scene", kFlatColorFromAcesCg, 1);
  check("unheard_of.exr", "martian", kFlatColor, 2);
  check("vague.exr", "linear", kFlatColor, 2);
  check("ruled_plate.exr", "unknown", kFlatColor, 3);
  check("stated_plate.exr", "lin_rec709_scene", kFlatColor, 1);
}

TEST_CASE_FIXTURE(
    ViewerFixture,
    "a view transform gets straight color if alpha is kept, and otherwise color over black") {
  save("translucent.exr", {make_flat_part(0.25F)});
  check_displayed("translucent.exr" + kConfig, apply_curve(kFlatColor, 2, apply_film_view));
  CHECK(raster::read(*this / "out.png").channels[3].get(5, 5) == approx(0.25, 1e-4));
  check_displayed("translucent.exr" + kConfig, apply_curve(kFlatColor, 2 * 0.25, apply_film_view),
                  "out.jpg");
  // DPX is premultiplied again, by a quarter, which is a sixteenth before the view's square root.
  check_displayed("translucent.exr" + kConfig, apply_curve(kFlatColor, 2.0 / 16, apply_film_view),
                  "out.dpx");
}

TEST_CASE_FIXTURE(ViewerFixture, "a display-referred image gets no second view transform") {
  constexpr Color kStored{0.2, 0.6, 0.98};
  std::vector<Plane> planes;
  for (const double value : kStored)
    planes.push_back(filled_plane(kFrame, SampleType::Float, value));
  write_raster(*this / "shown.png", {planes});
  const std::string input = "shown.png --motion-file flat.exr --depth-file flat.exr";
  for (const std::string& command : {input + kConfig, "wedge " + input, "wedge " + input + kConfig,
                                     "trail shown.png" + kConfig}) {
    for (const char* output : {"out.png", "out.tif"}) check_displayed(command, kStored, output);
  }

  // A linear plate stays linear in its own format, and gets the view transform in any other.
  write_raster(*this / "linear.tif", {planes, {.bits = 32, .is_float = true, .transfer = {}}});
  check_displayed("trail linear.tif" + kConfig, kStored, "out.tif");
  check_displayed("trail linear.tif" + kConfig, apply_curve(kStored, 2, apply_film_view));
}

TEST_CASE_FIXTURE(ViewerFixture,
                  "$OCIO names the config, and OpenColorIO is loaded only to use one") {
  const std::vector<std::string> to_raster{"flat.exr", "-o", "variable.png"};
  CHECK(run_with_variable("OCIO", "show.ocio", to_raster).exit_code == 0);
  CHECK(raster::read(*this / "variable.png").channels[0].get(5, 5) ==
        approx(apply_film_view(2 * kFlatColor[0]), 1e-3));
  CHECK(run_with_variable("OCIO", "lost.ocio", to_raster).err.contains("lost.ocio (from $OCIO)"));
  CHECK(run_with_variable("OCIO", "", to_raster).exit_code == 0);
  CHECK(run_with_variable("OCIO", "lost.ocio", {"flat.exr", "-o", "a.png", "--ocio-config", "none"})
            .exit_code == 0);

  const auto loads_color_plugin = [&](const char* output, const char* config) {
    return run_with_variable("LD_DEBUG", "files",
                             {"flat.exr", "-o", output, "--ocio-config", config})
        .err.contains("moblur-color");
  };
  CHECK(loads_color_plugin("out.png", "show.ocio"));
  CHECK_FALSE(loads_color_plugin("out.png", "none"));
  CHECK_FALSE(loads_color_plugin("out.exr", "show.ocio"));
}

TEST_CASE_FIXTURE(ViewerFixture,
                  "an image is made again when its colors would change, and an EXR is not") {
  const auto write_lut = [&](const std::string& white) {
    write_file(*this / "grade.cube", "LUT_1D_SIZE 2\n0 0 0\n" + white + "\n");
  };
  for (const std::string command :
       {"flat.exr", "wedge flat.exr", "trail flat.exr", "discs --size 32x32"}) {
    CAPTURE(command);
    const auto rewrites_output = [&](const std::string& flags) {
      return run(command + " -o out.png --skip-existing " + flags).err.contains("Wrote");
    };
    CHECK(rewrites_output(""));
    CHECK(rewrites_output(kConfig));
    write_file(*this / "copy.ocio", kShowConfig + "# A comment.\n");
    CHECK_FALSE(rewrites_output("--ocio-config copy.ocio --ocio-view Film"));
    write_file(*this / "copy.ocio", kShowConfig + "  - !<ColorSpace> {name: ACEScg}\n");
    CHECK(rewrites_output("--ocio-config copy.ocio"));
    write_lut("1 1 0.5");
    CHECK(rewrites_output("--ocio-view Graded" + kConfig));
    CHECK_FALSE(rewrites_output("--ocio-view Graded" + kConfig));
    write_lut("1 1 0.6");
    CHECK(rewrites_output("--ocio-view Graded" + kConfig));
  }
  run("flat.exr -o out.exr");
  CHECK(run("flat.exr -o out.exr --skip-existing" + kConfig).err.contains("Skipped"));
}

TEST_CASE_FIXTURE(ViewerFixture,
                  "a wrong display, view or config is named before anything is written") {
  expect_error("flat.exr -o out.png --ocio-display TV" + kConfig, "'Monitor', 'Cinema'");
  expect_error("flat.exr -o out.png --ocio-view Dim" + kConfig, "'Film', 'Plain', 'Graded'");
  expect_error("flat.exr -o out.png --ocio-view Graded" + kConfig, "grade.cube");
  expect_error("flat.exr -o out.png --ocio-view Film", "need a config");
  expect_error("flat.exr -o out.png --ocio-config flat.exr", "--ocio-config none");
  CHECK_FALSE(exists(*this / "out.png"));
}

TEST_CASE_FIXTURE(ViewerFixture,
                  "an interop ID is tried without its namespace, and the ACES flag overrides it") {
  save_flat("site.exr", "colorInteropID", "site:lin_ap1_scene");
  check_displayed("site.exr", apply_curve(kFlatColorFromAcesCg, 1, encode_srgb));
  save_flat("ap0.exr", "colorInteropID", "lin_ap0_scene");
  exr::Part part = make_flat_part();
  part.header.insert("colorInteropID", Imf::StringAttribute("lin_ap1_scene"));
  part.header.insert("acesImageContainerFlag", Imf::IntAttribute(1));
  save("container.exr", {part});
  run("ap0.exr -o expected.png");
  run("container.exr -o out.png");
  CHECK(is_identical(raster::read(*this / "out.png").channels[1],
                     raster::read(*this / "expected.png").channels[1]));
}

}  // namespace
}  // namespace moblur::test
