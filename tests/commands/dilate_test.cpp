#include <cmath>

#include "support/cli_fixture.h"

namespace moblur {
namespace {

const std::string kRender = MOBLUR_SOURCE_DIR "/testdata/cross/sharp.0002.exr";

// A row of nine pixels, of which the middle one differs.
Plane make_spot_plane(float surround, float middle, SampleType type = SampleType::Float) {
  return test::make_plane(
      {0, 0, 9, 1}, [=](int x, int) { return x == 4 ? middle : surround; }, type);
}

TEST_CASE_FIXTURE(test::CliFixture, "dilating a render changes its vectors and nothing else") {
  run("dilate $renders/sharp.0002.exr --radius 3 -o out.exr");
  const test::Channels before = read(kRender);
  const test::Channels after = read("out.exr");
  REQUIRE(after.size() == before.size());
  for (const auto& [name, plane] : before) {
    CHECK(test::is_identical(plane, after.at(name)) != name.contains("Vector"));
  }
  // Each output pixel has all four vector values of a minimum-depth pixel within the radius.
  const Plane& depth = before.at("ViewLayer.Depth.Z");
  int mismatch_count = 0;
  for (int i = 0; i < depth.window().area(); i += 17) {
    const int x = i % depth.window().width();
    const int y = i / depth.window().width();
    const Window surround = intersection({x - 3, y - 3, x + 4, y + 4}, depth.window());
    float nearest = INFINITY;
    float nearest_match = INFINITY;
    for (int v = surround.y0; v < surround.y1; ++v) {
      for (int u = surround.x0; u < surround.x1; ++u) {
        nearest = std::min(nearest, depth.get(u, v));
        const bool matches = std::ranges::all_of(std::string("XYZW"), [&](char axis) {
          const std::string name = std::string("ViewLayer.Vector.") + axis;
          return before.at(name).get(u, v) == after.at(name).get(x, y);
        });
        if (matches) nearest_match = std::min(nearest_match, depth.get(u, v));
      }
    }
    mismatch_count += nearest_match <= nearest * 1.00025F ? 0 : 1;
  }
  CHECK(mismatch_count == 0);
  run("dilate $renders/sharp.0002.exr --radius 0 -o same.exr");
  CHECK(has_same_pixels("same.exr", kRender));
}

TEST_CASE_FIXTURE(test::CliFixture, "--dilate equals the dilate command, and layered ignores it") {
  run("dilate $renders/sharp.0002.exr --radius 2 -o dilated.exr");
  run("dilated.exr --method classic --keep blurred -o two_steps.exr");
  run("$renders/sharp.0002.exr --method classic --keep blurred --dilate 2 -o one_step.exr");
  CHECK(has_same_pixels("one_step.exr", "two_steps.exr"));
  CHECK(run("dilated.exr --dilate 2 -o layered.exr").err.contains("repairs edges itself"));
}

TEST_CASE_FIXTURE(test::CliFixture,
                  "with no beauty and no depth, the fastest stored vector is selected") {
  const auto make_half_spot = [](float surround, float middle) {
    return make_spot_plane(surround, middle, SampleType::Half);
  };
  write("in.exr", {{"velocity.x", make_half_spot(0.5F, 0.1F)},
                   {"velocity.y", make_half_spot(0.5F, 0.5F)},
                   {"velocity.z", make_half_spot(0, 7)}});
  run("dilate in.exr --motion-offset 0.5 --motion-scale 10 -o out.exr");
  const test::Channels out = read("out.exr");
  CHECK(out.at("velocity.x").type() == SampleType::Half);
  CHECK(out.at("velocity.x").get(2, 0) == make_half_spot(0, 0.1F).get(4, 0));
  CHECK(out.at("velocity.z").get(6, 0) == 7);
  CHECK(out.at("velocity.x").get(7, 0) == 0.5F);
}

TEST_CASE_FIXTURE(test::CliFixture, "a separate motion file is the one that is rewritten") {
  write("beauty.exr", {{"R", make_spot_plane(1, 1)}, {"Z", make_spot_plane(0.1F, 0.5F)}});
  write("vectors.exr", {{"R", make_spot_plane(8, 1)}, {"G", make_spot_plane(0, 0)}});
  run("dilate beauty.exr --motion-file vectors.exr --depth-meaning inverse --radius 1 -o out.exr");
  const test::Channels out = read("out.exr");
  CHECK(out.size() == 2);
  CHECK(out.at("R").get(3, 0) == 1);
  CHECK(out.at("R").get(2, 0) == 8);
}

TEST_CASE_FIXTURE(test::CliFixture, "an invalid vector is never selected") {
  for (const float invalid_value : {1e6F, NAN}) {
    write("in.exr", {{"R", make_spot_plane(1, 1)},
                     {"Z", make_spot_plane(5, 1)},
                     {"motion.x", make_spot_plane(2, invalid_value)},
                     {"motion.y", make_spot_plane(0, 0)}});
    const auto result = run("dilate in.exr --motion-scale 1 --depth-meaning z -o out.exr");
    CHECK(result.err.contains("out-of-range"));
    CHECK(test::is_identical(read("out.exr").at("motion.x"), make_spot_plane(2, 2)));
  }
  expect_error("dilate in.exr --radius 65 -o out.exr", "64");
  expect_error("dilate in.exr -o out.png", ".exr");
  run("discs --size 16x16 -o vectors.tif");
  expect_error("dilate in.exr --motion-file vectors.tif -o out.exr", "EXR files only");
}

}  // namespace
}  // namespace moblur
