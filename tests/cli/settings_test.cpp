#include "cli/settings.h"
#include "commands/options/shot_options.h"

#include <doctest/doctest.h>

#include "support/fuzz.h"
#include "support/program.h"

namespace moblur::cli {
namespace {

using Words = std::vector<std::string>;

struct Values {
  double angle = 180;
  int method = 0;
  std::string depth_file;
  Words excluded;
  std::vector<int> frames;
  bool keep_going = false;
  std::optional<std::int64_t> memory_bytes;

  bool operator==(const Values&) const = default;
};

class SampleCommand : public Command {
 public:
  SampleCommand(std::string name, Values& values) : name_(std::move(name)), values_(values) {}

  CommandInfo get_info() const override { return {.name = name_}; }
  void declare(Options& options) override {
    options.add_number("--shutter-angle", "DEG", "", values_.angle, 0, 720);
    if (name_ == "trail") {
      options.add_number("--strength", "K", "", strength_, 0, 1);
      return;
    }
    options.add_choice("--method", "", values_.method, {{"layered", 0}, {"classic", 1}});
    options.add_text("--depth-file", "PATTERN", "", values_.depth_file);
    options.add_text_list("--exclude", "PATTERN", "", values_.excluded);
    declare_frames(options, "", values_.frames);
  }
  void run(Session&) override {}

 private:
  std::string name_;
  Values& values_;
  float strength_ = 0;
};

// Returns the blur command's values for `config` and `arguments`.
Values parse_settings(const std::string& config, Words arguments = {}) {
  const test::TemporaryDirectory directory;
  test::write_file(directory / "show.toml", config);
  arguments.insert(arguments.begin(), {"--config", directory / "show.toml"});
  Values values;
  Values others;
  Invocations all;
  all.push_back(std::make_unique<Invocation>(std::make_unique<SampleCommand>("blur", values)));
  all.push_back(std::make_unique<Invocation>(std::make_unique<SampleCommand>("trail", others)));
  apply_settings(arguments, *all[0], all);
  values.keep_going = all[0]->common.run.keep_going;
  values.memory_bytes = all[0]->common.memory_bytes;
  return values;
}

TEST_CASE("a config file gives what the command line would") {
  const Values expected = parse_settings(
      "", {"--shutter-angle", "172.8", "--method=classic", "--depth-file", "a b/z.####.exr",
           "--exclude", "fog*", "--exclude", "a,b", "--frames", "-1,3", "--keep-going"});
  CHECK(expected == Values{172.8, 1, "a b/z.####.exr", {"fog*", "a,b"}, {-1, 3}, true});
  CHECK(parse_settings("version = 1\n"
                       "shutter-angle = 172.8  # as on set\n"
                       "method = \"classic\"\n"
                       "depth-file = \"a b/z.####.exr\"\n"
                       "exclude = [\n  \"fog*\",  # the director's wish\n  \"a,b\",\n]\n"
                       "frames = \"-1,3\"\n"
                       "keep-going = true\n") == expected);
  CHECK(parse_settings(
            "\xEF\xBB\xBFShutter_Angle=\u00A0172.8\r\n; INI\r\n[Blur] # comment\r\n\t--method = "
            "CLASSIC\r\n"
            "depth_file=a b/z.####.exr\r\nexclude='fog*'\r\nframes=[-1, 3]\r\nexclude=a,b\r\n"
            "keep-going") == expected);
}

TEST_CASE("the command line overrides a section, and a section overrides the top level") {
  const std::string config =
      "shutter-angle = 1\nstrength = 0.5\nkeep-going = yes\nexclude = a\n"
      "[blur]\nshutter-angle = 2\n[trail]\nshutter-angle = 3\n";
  CHECK(parse_settings(config).angle == 2);
  CHECK(parse_settings(config, {"--shutter-angle", "4", "--shutter-angle", "5"}).angle == 5);
  CHECK(parse_settings(config, {"--exclude", "b"}).excluded == Words{"b"});
  CHECK_FALSE(parse_settings(config, {"--keep-going=false"}).keep_going);
  CHECK(parse_settings("exclude = a\n[blur]\nexclude = []\n").excluded.empty());
}

TEST_CASE("an invalid config file gives an error that names the cause") {
  const std::pair<std::string, const char*> mistakes[] = {
      {"shuter-angle = 90", "Did you mean shutter-angle?"},
      {"shutter-angle: 90", "is not a setting"},
      {"shutter-angle = 172,8", "'172,8' is not a number"},
      {"shutter-angle = 90\nshutter-angle = 45", "give it once"},
      {"shutter-angle = 9000", "from 0 to 720"},
      {"shutter-angle =", "shutter-angle: "},
      {"depth-file", "depth-file: "},
      {"[blur]\nstrength = 1", "not a setting of blur"},
      {"[trial]\nstrength = 1", "[trial]"},
      {"version = 2", "version 2"},
      {std::string("\xFF\xFEm\0e\0", 6), "UTF-8"}};
  for (const auto& [config, cause] : mistakes) {
    CAPTURE(config);
    CHECK_THROWS_WITH_AS(parse_settings(config), doctest::Contains(cause), Error);
    CHECK_THROWS_WITH_AS(parse_settings(config), doctest::Contains("show.toml: "), Error);
  }
  CHECK_THROWS_WITH(parse_settings("", {"--config", "missing.toml"}),
                    doctest::Contains("No such file"));
}

TEST_CASE("an invalid command line gives an error that names the cause") {
  const std::pair<Words, const char*> mistakes[] = {
      {{"--shutter", "90"}, "Did you mean --shutter-angle?"},
      {{"--neighbours=off", "--threds"}, "no option --neighbours"},
      {{"--shutter-angle"}, "--shutter-angle needs a value"},
      {{"--depth-file", "--keep-going"}, "--depth-file needs a value"},
      {{"--shutter-angle", "nan"}, "'nan' is not a number"},
      {{"--shutter-angle", "90deg"}, "'90deg' is not a number"},
      {{"--threads", "1.5"}, "whole number"},
      {{"--method", "fast"}, "layered, classic"},
      {{"--memory", "lots"}, "like 500M"},
      {{"s.0002.exr"}, "an unexpected argument"}};
  for (const auto& [arguments, cause] : mistakes) {
    CHECK_THROWS_WITH_AS(parse_settings("", arguments), doctest::Contains(cause), Error);
  }
}

TEST_CASE("sizes have units") {
  for (const char* size : {"1536", "1536M", "1.5g", "1.5 GB", "1.5GiB"}) {
    CHECK(parse_settings("", {"--memory", size}).memory_bytes == 1536 << 20);
  }
}

TEST_CASE("fuzz: any config file is read or is an Error") {
  std::mt19937 random(7);
  int read = 0;
  for (int round = 0; round < test::get_fuzz_round_count(300); ++round) {
    const std::string config =
        test::make_random_text(random,
                               {"\n", "\nexclude=", "\nframes=", "\nmemory=", "[", "]",
                                "\n[blur]\n", "\"", "'", "#", " ", ",", "=", ".", "\\", "1"},
                               7);
    CAPTURE(config);
    try {
      CHECK(parse_settings(config).angle == 180);
      ++read;
    } catch (const Error& failure) {
      CHECK(std::string_view(failure.what()).contains("show.toml: "));
    }
  }
  CHECK(read > 30);
}

TEST_CASE("the program answers --version and --help, and exits with 2 for wrong usage") {
  CHECK(test::run_moblur({"--version"}).out == "moblur " MOBLUR_VERSION "\n");
  CHECK(test::run_moblur({"--help"}).exit_code == 0);
  CHECK(test::run_moblur({}).exit_code == 2);
  const test::ProgramResult result = test::run_moblur({"in.exr"});
  CHECK(result.exit_code == 2);
  CHECK(result.err.contains("-o OUT is missing"));
  CHECK(test::run_moblur({"wegde", "in.exr"}).err.contains("Did you mean wedge?"));
  CHECK(test::run_moblur({"-q", "wedge", "in.exr"}).err.contains("put it first"));
}

TEST_CASE("quotes inside a bare value are text") {
  CHECK(parse_settings("exclude = Bob's glow # and Ann's\n").excluded == Words{"Bob's glow"});
  CHECK(parse_settings("exclude = Bob's 5\" disk, left\n").excluded ==
        Words{"Bob's 5\" disk, left"});
  CHECK(parse_settings("exclude = [\n\"a = b\",\n'c # d']\n").excluded == Words{"a = b", "c # d"});
  CHECK(parse_settings("exclude = [\na=b,\nc]\ndepth-file = d e\n") ==
        Values{.depth_file = "d e", .excluded = {"a=b", "c"}});
}

TEST_CASE("a later config file overrides an earlier one, key by key") {
  const test::TemporaryDirectory directory;
  test::write_file(directory / "shot.toml", "shutter-angle = 90\nexclude = []\n");
  const std::string show = "method = classic\nexclude = fog\n[blur]\nshutter-angle = 172.8\n";
  CHECK(parse_settings(show, {"--config", directory / "shot.toml"}) ==
        Values{.angle = 90, .method = 1});
}

}  // namespace
}  // namespace moblur::cli
