// The log and the report of a farm task, and runs under farm conditions.

#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/approx.h"
#include "support/image_files.h"
#include "support/tiny_shot.h"

namespace moblur::test {
namespace {

namespace fs = std::filesystem;

nlohmann::json read_json(const fs::path& path) { return nlohmann::json::parse(read_file(path)); }

// With the shot's directory on PATH, for a mock of sbatch.
ProgramResult run_slurm_script(const TinyShot& shot, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(),
                   {MOBLUR_SOURCE_DIR "/scripts/moblur-slurm", "--moblur", MOBLUR_PROGRAM});
  arguments.insert(arguments.end(), {"--", "in/s.#.exr", "-o", "out/b.#.exr"});
  std::vector<char*> pointers;
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  return run_moblur({}, [&] {
    fs::current_path(shot.directory.path());
    ::setenv("PATH", ".:/usr/bin:/bin", 1);
    ::execv(pointers[0], pointers.data());
  });
}

TEST_CASE("a run without warnings prints a two-line summary") {
  const std::string messages = TinyShot({1, 2, 3}).blur().err;
  CHECK(messages.starts_with(
      "Blurred ViewLayer.Combined. Kept ViewLayer.Depth, ViewLayer.Vector.\nWrote 3 frames"));
  CHECK(std::ranges::count(messages, '\n') == 2);
}

TEST_CASE("a warning is shown under --quiet, names its frames, and is in the report by its code") {
  const TinyShot shot({1, 2, 3, 4, 5, 6});
  for (const int frame : {2, 3, 4, 6}) {
    exr::Part part = make_tiny_render(frame);
    part.channels[0].plane.set(3, 3, NAN);
    write_exr(shot.input(frame), {part});
  }
  const ProgramResult result =
      shot.blur({"--quiet", "--shutter-angle", "90", "--report", shot.directory / "r.json"});
  CHECK(result.exit_code == 0);
  CHECK(
      result.err.ends_with("moblur: warning: frames 2-4,6: NaN or infinite color samples are kept "
                           "in place and not blurred. There are 4. [bad-color]\n"));
  CHECK(std::ranges::count(result.err, '\n') == 1);

  const nlohmann::json report = read_json(shot.directory / "r.json");
  REQUIRE(report["warnings"].size() == 1);
  CHECK(report["warnings"][0]["code"] == "bad-color");
  CHECK(report["warnings"][0]["frames"] == "2-4,6");
  CHECK(report["notes"][0] == report["warnings"][0]["text"]);
  CHECK(report["settings"]["shutter-angle"] == "90");
  CHECK(report["encoding"].get<std::string>().contains("--motion-direction backward"));
  // Four pixels per frame, for a quarter of a frame.
  CHECK(report["frames"][0]["facts"]["longest_streak_px"].get<double>() == approx(1));

  shot.blur({"--skip-existing", "--shutter-angle", "90", "--report", shot.directory / "r.json"});
  const nlohmann::json restart = read_json(shot.directory / "r.json");
  CHECK(restart["skipped"] == "1-6");
  CHECK(restart["warnings"] == report["warnings"]);
  CHECK(restart["frames"][1]["facts"] == report["frames"][1]["facts"]);
}

TEST_CASE("control characters in a name reach neither stream") {
  const TinyShot shot({1});
  const std::string name = "a\x1b[31m\xc2\x9b\nProgress: 100%";
  exr::Part part = make_tiny_render(1);
  for (const char* suffix : {"R", "G", "B"})
    part.channels.push_back({name + ".Combined." + suffix, part.channels[0].plane});
  const std::string input = shot.directory / (name + ".exr");
  write_exr(input, {part});
  for (const auto& arguments :
       {std::vector<std::string>{"inspect", input},
        {"wedge", input, "--angles", "90", "-o", shot.directory / "{angle}.exr"},
        {input, "-o", shot.directory / "out/", "--dry-run"}}) {
    const ProgramResult result = run_moblur(arguments);
    CHECK(result.out.contains(R"(a\x1b[31m\x9b\x0aProgress)"));
    CHECK_FALSE((result.out + result.err).contains('\x1b'));
  }
}

TEST_CASE("a name in a suggested command line is quoted for the shell") {
  const TinyShot shot({1});
  exr::Part part = make_tiny_render(1);
  part.channels.push_back({"Bob's.Combined.R", part.channels[0].plane});
  write_exr(shot.input(1), {part});
  CHECK(shot.blur().err.contains(R"(--beauty 'Bob'\''s.Combined' and)"));
}

TEST_CASE("an option without effect is named, and a wrong output name is a usage error") {
  const TinyShot shot({1});
  CHECK(shot.blur({"--fps", "60"}).err.contains("--fps has no effect"));
  for (const char* command : {"wedge", "inspect"})
    CHECK(run_moblur({command, shot.input(1), "-o", shot.directory / "sheet.xyz"}).exit_code == 2);
}

TEST_CASE("moblur-slurm keeps the user's limit on concurrent tasks") {
  const TinyShot shot({1, 2, 3, 4});
  write_file(shot.directory / "sbatch", "#!/bin/sh\ncat >/dev/null\necho \"$@\"\n");
  fs::permissions(shot.directory / "sbatch", fs::perms::owner_all);
  for (const char* option : {"--array=0-3%2", "-a%2"})
    CHECK(run_slurm_script(shot, {"--frames=1-4", "--chunk=1", option})
              .out.ends_with("append --array=0-3%2\n"));
  CHECK(run_slurm_script(shot, {"--frames=1-4", "--chunk=1", "--array", "0-1"}).exit_code == 2);
}

TEST_CASE("each chunk writes a separate report") {
  const TinyShot shot({1, 2, 3, 4});
  for (const char* frames : {"1-2", "3-4"})
    shot.blur({"--frames", frames, "--report", shot.directory / "r.json"});
  CHECK(read_json(shot.directory / "r.1-2.json")["written"] == "1-2");
  CHECK(read_json(shot.directory / "r.3-4.json")["written"] == "3-4");
  CHECK(read_json(shot.directory / "r.json")["written"] == "3-4");
}

TEST_CASE("text for a closed standard stream never reaches a file") {
  const TinyShot shot({1, 2, 3, 4, 5, 6});
  const auto close_streams = [] {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::close(stream);
  };
  shot.blur();
  const std::string expected = read_file(shot.output(4));
  CHECK(run_moblur(shot.arguments({"--threads", "16"}), close_streams).exit_code == 0);
  CHECK(read_file(shot.output(4)) == expected);
  // This path resolves to whichever file first reused the closed descriptor.
  const ProgramResult result =
      run_moblur({"inspect", "/proc/self/fd/1"}, [] { ::close(STDOUT_FILENO); });
  CHECK(result.err.contains("truncated at 0 bytes"));
}

TEST_CASE("a broken standard error pipe does not kill a run that measures the encoding") {
  const TinyShot shot({1, 2, 3});
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  ::close(ends[0]);
  CHECK(run_moblur(shot.arguments({"--renderer", "generic"}), [&] {
          ::dup2(ends[1], STDERR_FILENO);
        }).exit_code == 0);
  ::close(ends[1]);
}

TEST_CASE("a decimal comma is not parsed as an x scale of 0") {
  const TinyShot shot({1});
  CHECK(shot.blur({"--motion-scale", "0,5"}).exit_code == 2);
  CHECK(shot.blur({"--motion-scale", "1,5"}).exit_code == 0);
}

TEST_CASE("a frame that is submitted to Slurm again keeps its neighbors") {
  const TinyShot shot({1, 2, 3, 4, 5});
  write_file(shot.directory / "sbatch", "#!/bin/sh\nSLURM_ARRAY_TASK_ID=0 exec bash\n");
  fs::permissions(shot.directory / "sbatch", fs::perms::owner_all);
  const auto submit = [&](const std::string& frames) {
    return run_slurm_script(shot, {"--frames", frames}).exit_code;
  };
  REQUIRE(submit("1-5") == 0);
  const std::string full_run = read_file(shot.output(3));
  fs::remove(shot.output(3));
  REQUIRE(submit("3-3") == 0);
  CHECK(read_file(shot.output(3)) == full_run);
  fs::remove(shot.input(4));
  CHECK(submit("3-3") != 0);
  CHECK(read_file(shot.output(3)) == full_run);
}

}  // namespace
}  // namespace moblur::test
