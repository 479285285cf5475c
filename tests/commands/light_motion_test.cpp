#include "support/cli_fixture.h"

namespace moblur::test {
namespace {

TEST_CASE("--light-motion comes from a flag or a config file, and is recorded") {
  const CliFixture fixture;
  const std::string blur = MOBLUR_SOURCE_DIR "/testdata/window/sharp.0002.exr -o ";
  fixture.run(blur + "auto.exr");
  fixture.run(blur + "off.exr --light-motion off");
  CHECK(!fixture.has_same_pixels("auto.exr", "off.exr"));
  CHECK(read_file(fixture / "auto.exr").contains("--light-motion auto"));
  CHECK(read_file(fixture / "off.exr").contains("--light-motion off"));

  // A restart does not keep a frame that was made with the other setting.
  write_file(fixture / "off.toml", "light-motion = \"off\"\n");
  fixture.run(blur + "auto.exr --skip-existing --config off.toml");
  CHECK(fixture.has_same_pixels("auto.exr", "off.exr"));
}

}  // namespace
}  // namespace moblur::test
