#include "core/analysis/frame_pair.h"

#include <doctest/doctest.h>

#include "core/pipeline/prepared_frame.h"
#include "support/approx.h"
#include "support/planes.h"
#include "support/shadow_scene.h"

namespace moblur::test {
namespace {

constexpr Window kWindow{0, 0, 320, 160};

FramePair make_frame_pair(const PreparedFrame& source, const PreparedFrame& next) {
  return {source.prepared().analyzed, next.prepared().analyzed, Side::Next};
}

Scene make_scene(Vec2 pan) {
  return {kWindow,
          {{make_box(40, 30), make_waves(9), 5, {99.5F, 59.5F}, {-32, 4}},
           {make_backdrop(), make_cells(11), 20, {}, pan}}};
}

TEST_CASE("the occlusion mask is exactly what an object uncovers and what enters the frame") {
  for (const Pixel pan : {Pixel{}, Pixel{9, -4}}) {
    const Scene scene = make_scene(to_vec2(pan));
    const FramePair pair = make_frame_pair(scene.render_sharp(), scene.render_sharp(1));
    REQUIRE(pair.get_alignment());
    const std::vector<TileBitmask> masks = pair.compute_occlusion_mask();
    constexpr Window kObjectInSource{80, 45, 120, 75};
    constexpr Window kObjectInTarget{48, 49, 88, 79};
    int mismatch_count = 0;
    for_each_pixel(kWindow, [&](int x, int y) {
      const Pixel source = Pixel{x, y} - pan;
      const bool expected = !kObjectInTarget.contains(x, y) &&
                            (contains(kObjectInSource, source) || !contains(kWindow, source));
      const TileBitmask& mask = masks[TileGrid{kWindow}.find_tile({x, y})];
      mismatch_count += mask.contains(x % kTilePx, y % kTilePx) != expected;
    });
    CHECK(mismatch_count == 0);
  }
}

TEST_CASE("the alignment has the neighbor's change in exposure and in depth") {
  const Scene scene = make_scene({9, -4});
  Frame next = scene.render_sharp(1);
  const Plane gray = next.beauty[0].plane;
  const Plane depth = next.motion.depth;
  next.beauty[0].plane = make_plane(kWindow, [&](int x, int y) { return gray.get(x, y) / 3; });
  next.motion.depth = make_plane(kWindow, [&](int x, int y) { return depth.get(x, y) - 0.5F; });
  const GlobalAlignment actual =
      make_frame_pair(scene.render_sharp(), next).get_alignment().value_or(GlobalAlignment());
  CHECK(actual.gain[1] == approx(3, 1e-3));
  CHECK(actual.depth_offset == approx(0.5));
}

TEST_CASE("the warp cost is lowest at the vectors' own scale") {
  const Scene scene = make_scene({9, -4});
  const FramePair pair = make_frame_pair(scene.render_sharp(), scene.render_sharp(1));
  const WarpCost& cost = pair.get_warp_cost();
  CHECK(cost.compute_residual({{1, 1}}) < 0.05);
  CHECK_FALSE(cost.is_match({{1, -1}}));
  CHECK(cost.search_line({}, {1, 1}).scale[0] == approx(1, 0.02));
}

}  // namespace
}  // namespace moblur::test
