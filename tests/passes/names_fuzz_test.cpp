#include <doctest/doctest.h>

#include <array>
#include <regex>
#include <set>

#include "moblur/error.h"
#include "passes/names.h"
#include "passes/plan.h"
#include "support/fuzz.h"

namespace moblur::passes {
namespace {

std::string make_random_name(std::mt19937& random) {
  return test::make_random_text(
      random, {".",      ".",      "_",     " ",    "ViewLayer", "Combined", "rgba",
               "Vector", "motion", "depth", "left", "right",     "Crypto",   "00",
               "R",      "A",      "X",     "Z",    "u",         "é"},
      5);
}

FileLayout make_random_file(std::mt19937& random) {
  FileLayout file{.path = "fuzz.exr", .display = {0, 0, 8, 8}};
  if (random() % 4 == 0) file.views = {"left", "right"};
  if (random() % 4 == 0) file.attributes["cryptomatte/abc/name"] = make_random_name(random);
  for (unsigned parts = 1 + random() % 3; parts > 0; --parts) {
    PartLayout& part = file.parts.emplace_back(PartLayout{.name = make_random_name(random)});
    if (!file.views.empty() && random() % 2 == 0) part.view = file.views[random() % 2];
    for (unsigned layers = 1 + random() % 4; layers > 0; --layers) {
      const std::string layer = random() % 3 == 0 ? "" : make_random_name(random) + ".";
      for (const char leaf : std::string(std::array{"RGBA", "XYZW", "Z", "uv"}[random() % 4])) {
        part.channels[layer + leaf] = static_cast<SampleType>(random() % 8 == 0 ? 2 : random() % 2);
      }
      part.channels["x" + make_random_name(random)] = SampleType::Float;
    }
  }
  return file;
}

TEST_CASE("fuzz: whatever the names, each channel is in one layer and is blurred at most once") {
  std::mt19937 random(8);
  int planned = 0;
  for (int round = 0; round < test::get_fuzz_round_count(1000); ++round) {
    CAPTURE(round);
    const FileLayout file = make_random_file(random);
    std::multiset<ChannelId> stored;
    for (int part = 0; part < std::ssize(file.parts); ++part) {
      for (const auto& [name, type] : file.parts[part].channels) {
        stored.insert({FileRole::Main, part, name});
      }
    }
    std::multiset<ChannelId> listed;
    for (const Layer& layer : list_layers(file, FileRole::Main)) {
      for (const LayerChannel& channel : layer.channels) listed.insert(channel.id);
    }
    REQUIRE((listed == stored));

    LayerChoices choices;
    if (random() % 4 == 0)
      choices.motion = make_random_name(random) + "," + make_random_name(random);
    if (random() % 4 == 0) choices.include = {make_random_name(random) + "*"};
    Plan plan;
    try {
      plan = make_plan({file}, choices);
    } catch (const Error&) {
      continue;
    }
    ++planned;
    for (const Group& group : plan.groups) {
      for (const auto& channels : {group.beauty, group.layers}) {
        for (const BlurredChannel& channel : channels) {
          if (!channel.written) continue;
          REQUIRE(stored.erase(channel.id) == 1);
          REQUIRE(file.parts[channel.id.part].channels.at(channel.id.name) != SampleType::Uint);
        }
      }
    }
  }
  CHECK(planned > 100);
}

TEST_CASE("fuzz: wildcards match as the regular expression that they stand for") {
  std::mt19937 random(9);
  const auto text = [&](const std::string& letters) {
    std::string result(random() % 7, ' ');
    for (char& letter : result) letter = letters[random() % letters.size()];
    return result;
  };
  for (int round = 0; round < test::get_fuzz_round_count(600); ++round) {
    const std::string pattern = text("aB.**?");
    const std::string name = text("Ab.");
    CAPTURE(pattern);
    CAPTURE(name);
    std::string expression;
    for (const char letter : pattern) {
      expression += letter == '*' ? ".*" : letter == '?' ? "." : std::string{'[', letter, ']'};
    }
    REQUIRE(matches(pattern, name) ==
            std::regex_match(name, std::regex(expression, std::regex::icase)));
  }
}

}  // namespace
}  // namespace moblur::passes
