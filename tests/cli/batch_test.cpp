#include <doctest/doctest.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "io/files/descriptor.h"
#include "support/tiny_shot.h"

namespace moblur {
namespace {

namespace fs = std::filesystem;
using test::ProgramResult;
using test::TinyShot;

nlohmann::json read_report(const fs::path& path) {
  return nlohmann::json::parse(test::read_file(path));
}

TEST_CASE("--skip-existing regenerates an output that is truncated, foreign or out of date") {
  const TinyShot shot({1, 2, 3, 4, 5});
  const auto list_rewritten = [&](std::vector<std::string> options = {}) {
    options.emplace_back("--skip-existing");
    return shot.run_and_list_frames(options, "written");
  };
  CHECK(list_rewritten() == "1-5");
  CHECK(list_rewritten({"--threads", "1", "--shutter-angle", "180.0", "--neighbors", "require"})
            .empty());

  fs::resize_file(shot.output(1), fs::file_size(shot.output(1)) - 1);
  fs::copy_file(shot.input(4), shot.output(4), fs::copy_options::overwrite_existing);
  CHECK(shot.blur({"--skip-existing"}).exit_code == 2);
  CHECK(list_rewritten({"--overwrite"}) == "1,4");
  shot.render(2);
  CHECK(list_rewritten() == "1-3");
  shot.render(6);
  CHECK(list_rewritten() == "5-6");
  CHECK(list_rewritten({"--shot-range", "2-6"}) == "2");
  CHECK(list_rewritten({"--shutter-angle", "90", "--frames", "3-4"}) == "3-4");
  CHECK(list_rewritten({"--neighbors", "off", "--frames", "5"}) == "5");
}

TEST_CASE("chunks, threads and memory change no byte") {
  const TinyShot shot({-2, -1, 0, 1, 2});
  REQUIRE(shot.blur({"--threads", "5"}).exit_code == 0);
  fs::rename(shot.directory / "out", shot.directory / "whole");
  REQUIRE(shot.blur({"--frames", "-2--1", "--threads", "1"}).exit_code == 0);
  REQUIRE(shot.blur({"--frames", "2-0", "--memory", "1M"}).exit_code == 0);
  for (int frame = -2; frame <= 2; ++frame) {
    const fs::path full_run = shot.directory / "whole" / shot.output(frame).filename();
    CHECK(test::read_file(shot.output(frame)) == test::read_file(full_run));
    CHECK_FALSE(test::has_same_pixels(shot.output(frame), shot.input(frame)));
  }
}

TEST_CASE("--keep-going names each cause and ends with a list for --frames") {
  const TinyShot shot({1, 2, 3, 4, 6, 7});
  fs::resize_file(shot.input(2), 1000);
  const ProgramResult result =
      shot.blur({"--frames", "1-7", "--keep-going", "--quiet", "--neighbors", "available"});
  CHECK(result.exit_code == 1);
  CHECK(result.err.contains("s.0002.exr: it is incomplete"));
  CHECK(result.err.contains("s.0005.exr: it is missing"));
  CHECK(result.err.ends_with("--frames 2,5\n"));
  CHECK(test::list_directory(shot.directory / "out").size() == 5);

  for (const char* policy : {"auto", "require"}) {
    CHECK(shot.run_and_list_frames({"--frames", "1-7", "--keep-going", "--neighbors", policy},
                                   "failed") == "1-6");
  }
  shot.render(2);
  shot.render(5);
  CHECK(shot.blur({"--frames", "2,5"}).exit_code == 0);
}

TEST_CASE("a frame not yet rendered fails its neighbor only inside the stated shot") {
  const TinyShot shot({1, 2, 3});
  const auto list_failed = [&](const char* range) {
    return shot.run_and_list_frames({"--neighbors=require", "--keep-going", "--shot-range", range},
                                    "failed");
  };
  CHECK(list_failed("1-3").empty());
  CHECK(list_failed("1-9") == "3");
}

TEST_CASE("the frames adjacent to a gap fail, unless the shot has a regular step") {
  const TinyShot shot({1, 2, 5, 6});
  const ProgramResult result = shot.blur({"--keep-going", "--report", shot.directory / "r.json"});
  CHECK(result.err.contains("warning: frames 3-4: "));
  const nlohmann::json report = read_report(shot.directory / "r.json");
  CHECK(report["failed"] == "2,5");
  CHECK(report["frames"][1]["missing_sources"] == nlohmann::json{3});
  CHECK(report["settings"]["neighbors"] == "auto");
  CHECK(TinyShot({1, 3, 7}).blur().exit_code == 0);
  CHECK(TinyShot({1, 3}).blur().exit_code == 1);
  CHECK(TinyShot({1, 3, 5}).blur({"--shot-range", "1-9"}).exit_code == 1);
}

TEST_CASE("a chunk at an end of the frames on disk warns, unless the shot's range is given") {
  const TinyShot shot({1, 2, 3, 4});
  CHECK(shot.blur({"--frames", "3-4"}).err.contains("frame 4: treated as an end of the shot"));
  CHECK_FALSE(shot.blur({"--frames", "2-3"}).err.contains("warning"));
  CHECK_FALSE(shot.blur({"--frames", "3-4", "--shot-range", "1-4"}).err.contains("warning"));
}

TEST_CASE("a restart keeps a frame whose neighbor has been removed from the shot's end") {
  const TinyShot shot({1, 2, 3});
  shot.blur();
  const std::string expected = test::read_file(shot.output(2));
  fs::remove(shot.input(3));
  CHECK(shot.blur({"--skip-existing"}).err.contains("are kept. [neighbor-missing]"));
  CHECK(test::read_file(shot.output(2)) == expected);
  CHECK(shot.run_and_list_frames({"--skip-existing", "--shot-range", "1-2"}, "written") == "2");
}

TEST_CASE("a frame counts as written only if all of its fractions are") {
  const TinyShot shot({1, 2, 3, 4});
  for (const int frame : {1, 2, 3, 4}) {
    for (const char* fraction : {".00.exr", ".50.exr"})
      fs::copy_file(shot.input(frame),
                    shot.directory / ("f.000" + std::to_string(frame) + fraction));
  }
  fs::resize_file(shot.directory / "f.0001.00.exr", 0);
  for (const bool keep_going : {false, true}) {
    test::run_moblur({shot.directory / "f.####.##.exr", "-o", shot.directory / "o.####.##.exr",
                      "--report", shot.directory / "r.json",
                      keep_going ? "--keep-going" : "--quiet"});
    const nlohmann::json report = read_report(shot.directory / "r.json");
    CHECK(report["failed"] == "1-2");
    CHECK(report[keep_going ? "written" : "pending"] == "3-4");
    CHECK(fs::exists(shot.directory / "o.0001.50.exr") == keep_going);
  }
}

TEST_CASE("a log gets progress lines, and --quiet gets nothing") {
  const TinyShot shot({1, 2, 3, 4});
  CHECK(shot.blur().out ==
        "Progress: 0%\nProgress: 25%\nProgress: 50%\nProgress: 75%\nProgress: 100%\n");
  const ProgramResult quiet = shot.blur({"--quiet"});
  CHECK(quiet.exit_code == 0);
  CHECK((quiet.out + quiet.err).empty());
}

TEST_CASE("a terminal gets a bar with the rate and the time left") {
  const Descriptor terminal(::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK));
  REQUIRE(::unlockpt(terminal.get()) == 0);
  const Descriptor screen(::open(::ptsname(terminal.get()), O_WRONLY | O_NOCTTY));
  const TinyShot shot({1, 2});
  test::run_moblur(shot.arguments(), [&] {
    ::dup2(screen.get(), STDOUT_FILENO);
    ::dup2(screen.get(), STDERR_FILENO);
  });
  std::string terminal_output;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = ::read(terminal.get(), buffer.data(), buffer.size())) > 0;) {
    terminal_output.append(buffer.data(), count);
  }
  CAPTURE(terminal_output);
  CHECK(terminal_output.contains("###...............] 1/2  "));
  CHECK(terminal_output.contains(" left"));
  CHECK_FALSE(terminal_output.contains("Progress:"));
}

TEST_CASE("--dry-run lists the work and touches nothing") {
  const TinyShot shot({1, 2});
  CHECK(shot.blur({"--dry-run"}).exit_code == 0);
  CHECK_FALSE(fs::exists(shot.directory / "out"));
  shot.blur({"--frames", "1"});
  CHECK(shot.blur({"--dry-run", "--skip-existing"}).out == "would skip " + shot.output(1).string() +
                                                               "\nwould write " +
                                                               shot.output(2).string() + "\n");
  CHECK(shot.blur({"--dry-run", "--frames", "1-3"}).exit_code == 1);
}

TEST_CASE("any directory's name works, and the report stays valid JSON") {
  const TinyShot shot({1, 2});
  const std::string readable = "é 100%d @ #### $F4 {} \"\\\n'";
  const fs::path directory = shot.directory / (readable + "\xff");
  fs::rename(shot.directory / "in", directory);
  const ProgramResult result = test::run_moblur(
      {directory / "s.%04d.exr", "-o", directory / "b.$F4.exr", "--frames", "1-3", "--keep-going",
       "--neighbors", "available", "--report", directory / "r.json"});
  CHECK(result.exit_code == 1);
  CHECK(fs::exists(directory / "b.0002.exr"));
  const nlohmann::json report = read_report(directory / "r.json");
  CHECK(report["report_version"] == 1);
  CHECK(report["exit_code"] == 1);
  CHECK(report["written"] == "1-2");
  CHECK(report["frames"][1]["lost_neighbors"] == nlohmann::json{3});
  CHECK(report["frames"][2]["status"] == "failed");
  CHECK(report["frames"][0]["outputs"][0] ==
        (shot.directory / (readable + "\uFFFD/b.0001.exr")).string());
}

TEST_CASE("a run that cannot start writes a report, and changes no other file") {
  const TinyShot shot({1, 2});
  const std::string before = test::read_file(shot.input(1));
  const fs::path report = shot.directory / "r.json";
  for (const char* output : {"in/s.#.exr", "one.exr"}) {
    CHECK(shot.blur({"-o", shot.directory / output, "--report", report}).exit_code == 2);
    CHECK(read_report(report)["error"].get<std::string>().contains(shot.directory.path().string()));
  }
  CHECK(shot.blur({"--report", shot.input(1)}).exit_code == 2);
  CHECK(test::read_file(shot.input(1)) == before);
  CHECK(test::list_directory(shot.directory.path()) == std::vector<std::string>{"in", "r.json"});
}

TEST_CASE("the threads follow the affinity unless --threads is given") {
  const TinyShot shot({1});
  const fs::path report = shot.directory / "r.json";
  const auto pin_to_one_cpu = [] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(::sched_getcpu(), &one);
    ::sched_setaffinity(0, sizeof one, &one);
  };
  test::run_moblur(shot.arguments({"--report", report}), pin_to_one_cpu);
  CHECK(read_report(report)["threads"] == 1);
  test::run_moblur(shot.arguments({"--report", report, "--threads", "3"}), pin_to_one_cpu);
  CHECK(read_report(report)["threads"] == 3);
}

}  // namespace
}  // namespace moblur
