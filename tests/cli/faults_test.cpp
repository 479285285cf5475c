// After each fault, every output is complete or absent, an earlier valid one survives, and a rerun
// finishes the job and leaves no partial files.

#include <doctest/doctest.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "support/fuzz.h"
#include "support/tiny_shot.h"

namespace moblur {
namespace {

namespace fs = std::filesystem;
using test::Program;
using test::ProgramResult;
using test::read_file;

constexpr int kFrames = 6;

// A shot with existing outputs from a run with another shutter. Outputs are reproducible, so a
// complete one equals either `earlier` or `expected`.
struct RerunFixture {
  RerunFixture() {
    REQUIRE(shot.blur().exit_code == 0);
    expected = read_outputs();
    REQUIRE(shot.blur({"--shutter-angle", "90"}).exit_code == 0);
    earlier = read_outputs();
    REQUIRE(earlier != expected);
  }

  std::vector<std::string> read_outputs() const {
    std::vector<std::string> files;
    for (int frame = 1; frame <= kFrames; ++frame) files.push_back(read_file(shot.output(frame)));
    return files;
  }

  void restore_earlier() const {
    for (int frame = 1; frame <= kFrames; ++frame) {
      test::write_file(shot.output(frame), earlier[frame - 1]);
    }
  }

  void check_outputs_complete() const {
    const std::vector<std::string> now = read_outputs();
    for (int index = 0; index < kFrames; ++index) {
      CHECK((now[index] == earlier[index] || now[index] == expected[index]));
    }
  }

  bool has_partial_files() const {
    return test::list_directory(shot.directory / "out").size() > kFrames;
  }

  void check_rerun() const {
    CHECK(shot.blur({"--skip-existing"}).exit_code == 0);
    CHECK((read_outputs() == expected));
    CHECK_FALSE(has_partial_files());
  }

  void check_failed_without_changes(const ProgramResult& result, const char* cause) const {
    CAPTURE(result.err);
    CHECK(result.exit_code == 1);
    CHECK(result.err.contains(shot.output(1).string()));
    CHECK(result.err.contains(cause));
    CHECK((read_outputs() == earlier));
    CHECK_FALSE(has_partial_files());
  }

  // Returns once the run has replaced its first output.
  void wait_for_first_output() const {
    for (int attempt_count = 0; read_file(shot.output(1)) == earlier[0]; ++attempt_count) {
      REQUIRE(attempt_count < 300'000);
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }

  test::TinyShot shot{{1, 2, 3, 4, 5, 6}, 96, 64};
  std::vector<std::string> expected;
  std::vector<std::string> earlier;
};

TEST_CASE_FIXTURE(RerunFixture, "SIGKILL at random moments") {
  const auto start = std::chrono::steady_clock::now();
  shot.blur();
  const auto run_duration = std::chrono::steady_clock::now() - start;
  std::mt19937 random(6);
  int killed = 0;
  for (int round = 0; round < test::get_fuzz_round_count(15); ++round) {
    restore_earlier();
    Program program(shot.arguments());
    std::this_thread::sleep_for(run_duration * (round == 0 ? 0 : random() % 100) / 100);
    program.send(SIGKILL);
    if (program.wait().exit_code == 128 + SIGKILL) ++killed;
    check_outputs_complete();
    check_rerun();
  }
  CHECK(killed > 0);
}

TEST_CASE_FIXTURE(RerunFixture,
                  "a killed run's partial files are removed, even if all frames are skipped") {
  shot.blur();
  test::write_file(shot.directory / "out/.b.0002.exr.0123456789abcdef.partial", "half a file");
  check_rerun();
}

TEST_CASE_FIXTURE(RerunFixture, "SIGTERM and SIGINT shut a run down gracefully, with its report") {
  for (const int signal : {SIGTERM, SIGINT}) {
    ProgramResult result;
    // On a busy machine the run may be over before the signal comes.
    for (int attempt_count = 0; attempt_count < 50 && !result.err.contains("stopped by a signal");
         ++attempt_count) {
      restore_earlier();
      Program program(shot.arguments({"--threads=1", "--report", shot.directory / "r.json"}),
                      [=] { std::signal(signal, SIG_DFL); });
      wait_for_first_output();
      program.send(signal);
      result = program.wait();
      check_outputs_complete();
      CHECK_FALSE(has_partial_files());
    }
    CHECK(result.exit_code == 128 + signal);
    CHECK(read_file(shot.directory / "r.json")
              .contains("\"exit_code\": " + std::to_string(128 + signal)));
    check_rerun();
  }
}

TEST_CASE_FIXTURE(RerunFixture, "a limit on the size of files") {
  const ProgramResult result = test::run_moblur(shot.arguments({"--keep-going"}), [] {
    const rlimit limit{5000, 5000};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  });
  check_failed_without_changes(result, "File too large");
  check_rerun();
}

TEST_CASE_FIXTURE(RerunFixture, "a read-only directory") {
  fs::permissions(shot.directory / "out", fs::perms::owner_read | fs::perms::owner_exec);
  const ProgramResult result = test::run_moblur(shot.arguments(), [] {
    ::prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE); /* root's exemption */
  });
  fs::permissions(shot.directory / "out", fs::perms::owner_all);
  check_failed_without_changes(result, "Permission denied");
  check_rerun();
}

TEST_CASE_FIXTURE(RerunFixture, "two runs racing on the same frames") {
  for (int round = 0; round < test::get_fuzz_round_count(5); ++round) {
    Program one(shot.arguments());
    Program other(shot.arguments({"--shutter-angle", "90"}));
    CHECK(one.wait().exit_code == 0);
    CHECK(other.wait().exit_code == 0);
    check_outputs_complete();
    CHECK_FALSE(has_partial_files());
  }
  check_rerun();
}

TEST_CASE_FIXTURE(RerunFixture, "standard output is a broken pipe") {
  const ProgramResult result = test::run_moblur(shot.arguments(), [] {
    int ends[2] = {};
    if (::pipe(ends) == 0) ::close(ends[0]);
    ::dup2(ends[1], STDOUT_FILENO);
  });
  CHECK(result.exit_code == 0);
  CHECK((read_outputs() == expected));
}

TEST_CASE("an input truncated at any length gives an error and no image") {
  const test::TinyShot shot({1});
  const std::uintmax_t full_size = fs::file_size(shot.input(1));
  for (std::uintmax_t size = full_size - 1; size < full_size; size -= size / 4 + 1) {
    fs::resize_file(shot.input(1), size);
    const ProgramResult result = shot.blur();
    CHECK(result.exit_code == 1);
    CHECK(result.err.contains("s.0001.exr: it is incomplete"));
    CHECK_FALSE(fs::exists(shot.output(1)));
  }
}

}  // namespace
}  // namespace moblur
