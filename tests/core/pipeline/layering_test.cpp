// The directories of src/core depend on each other in one direction.

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

namespace moblur::test {
namespace {

// A directory includes only itself and those of a lower level.
const std::map<std::string, int> kLevels{{"image", 0},    {"motion", 1},      {"decode", 2},
                                         {"analysis", 3}, {"calibration", 4}, {"repair", 4},
                                         {"layered", 4},  {"classic", 4},     {"illumination", 4},
                                         {"pipeline", 5}, {"mix", 6},         {"review", 6}};

TEST_CASE("no directory of the core includes one at its own level or above") {
  const std::string prefix = "#include \"core/";
  int include_count = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(MOBLUR_SOURCE_DIR "/src/core")) {
    if (!entry.is_regular_file()) continue;
    const std::string directory = entry.path().parent_path().filename();
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      INFO(entry.path().string(), ": ", line);
      // This header declares the pipeline's entry point.
      if (line == "#include \"moblur/blur.h\"")
        CHECK(kLevels.at(directory) >= kLevels.at("pipeline"));
      if (!line.starts_with(prefix)) continue;
      ++include_count;
      const std::string included = line.substr(prefix.size(), line.rfind('/') - prefix.size());
      CHECK((included == directory || kLevels.at(included) < kLevels.at(directory)));
    }
  }
  CHECK(include_count > 100);
}

}  // namespace
}  // namespace moblur::test
