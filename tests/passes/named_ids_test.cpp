#include <OpenEXR/ImfStringAttribute.h>
#include <fmt/ranges.h>

#include <bit>

#include "passes/matte.h"
#include "support/render_fixture.h"

namespace moblur::test {
namespace {

using Names = std::vector<std::string>;

const Names kNames{"Rock[1]",   "Rock1", "wheel",    "Wheel", "Wheel_L",
                   "Tree, big", "Tree",  "logo.png", "ns:Hub"};

struct CryptomatteFixture : RenderFixture {
  // Pixel i of the one row shows names[i].
  void save_frame(int frame, const Names& names, bool has_manifest = true) const {
    const Window window{0, 0, static_cast<int>(kNames.size()), 1};
    const Plane ids = make_plane(window, [&](int x, int) {
      return x < std::ssize(names) ? std::bit_cast<float>(passes::compute_id(names[x])) : 0;
    });
    const Plane ones = filled_plane(window, SampleType::Float, 1);
    exr::Part part =
        make_part({{"R", ones}, {"Objects00.r", ids}, {"Objects00.g", ones}}, {0, 0, 4096, 2048});
    Names entries;
    for (const std::string& name : names)
      entries.push_back(fmt::format(R"("{}":"{:08x}")", name, passes::compute_id(name)));
    part.header.insert("cryptomatte/abc/name", Imf::StringAttribute("Objects"));
    if (has_manifest) {
      part.header.insert("cryptomatte/abc/manifest",
                         Imf::StringAttribute(fmt::format("{{{}}}", fmt::join(entries, ","))));
    }
    save(format_frame_name("in", frame), {part});
  }

  // With a factor of 0.
  Plane read_amount(const std::string& selector, int frame) const {
    const passes::Input input = passes::find_inputs({.shot = {*this / "in.####.exr"}})[0];
    const std::array requests{passes::Matte::Request{selector, "--amount"}};
    const std::array amounts{passes::Amount{passes::Matte::resolve(input, requests)[0], 0}};
    const passes::FrameFiles render(input, frame);
    return passes::read_amount(amounts, render, frame, render.plan.groups[0]);
  }

  Names select_names(const std::string& selector, int frame = 1,
                     const Names& names = kNames) const {
    const Plane amount = read_amount(selector, frame);
    Names selected;
    for (int x = 0; amount && x < std::ssize(names); ++x) {
      if (amount.get(x, 0) == 0) selected.push_back(names[x]);
    }
    return selected;
  }
};

TEST_CASE("a name's ID is its MurmurHash3") {
  CHECK(passes::compute_id("bunny") == 0x13851a76);
  CHECK(passes::compute_id("test") == 0xba6bd213);
  // The empty name hashes to 0, whose exponent is moved.
  CHECK(passes::compute_id("") == 1U << 23);
}

TEST_CASE_FIXTURE(CryptomatteFixture,
                  "an exact name selects that object only, with or without a manifest") {
  for (const bool has_manifest : {true, false}) {
    save_frame(1, kNames, has_manifest);
    for (const std::string& name : kNames) {
      CHECK(select_names(name) == Names{name});
      CHECK(select_names("Objects:" + name) == Names{name});
    }
    CHECK(select_names(R"(Rock1, Tree, big, "wheel")") == Names{"Rock1", "wheel", "Tree, big"});
  }
}

TEST_CASE_FIXTURE(CryptomatteFixture,
                  "a pattern ignores letter case only if it matches nothing otherwise") {
  save_frame(1, kNames);
  CHECK(select_names("Wheel*") == Names{"Wheel", "Wheel_L"});
  CHECK(select_names("WHEEL") == Names{"wheel", "Wheel"});
  CHECK(select_names("Rock[0-9]") == Names{"Rock1"});
}

TEST_CASE_FIXTURE(CryptomatteFixture, "an item that matches nothing is an error that names it") {
  for (const bool has_manifest : {true, false}) {
    save_frame(1, kNames, has_manifest);
    CHECK_THROWS_WITH_AS(select_names("Whel,Tree"), doctest::Contains("'Whel'"), Error);
    CHECK_THROWS_WITH_AS(select_names("Wheel=0,Tree"), doctest::Contains("Repeat --amount"), Error);
  }
  CHECK_THROWS_WITH_AS(select_names("Wheel*"), doctest::Contains("no valid manifest"), Error);
}

TEST_CASE_FIXTURE(CryptomatteFixture, "a name means the same in a frame that does not list it") {
  const Names others{"Rock1", "Wheel"};
  save_frame(1, others);
  save_frame(2, kNames);
  CHECK(select_names("Rock[1],wheel", 1, others).empty());
  CHECK(select_names("Rock[1],wheel", 2) == Names{"Rock[1]", "wheel"});
  save_frame(2, kNames, false);
  CHECK_THROWS_WITH_AS(select_names("Rock*", 2), doctest::Contains("no valid manifest"), Error);
}

TEST_CASE_FIXTURE(CryptomatteFixture,
                  "an amount spans the data window, however large the display window") {
  save_frame(1, kNames);
  CHECK(read_amount("Tree", 1).window().area() == std::ssize(kNames));
}

}  // namespace
}  // namespace moblur::test
