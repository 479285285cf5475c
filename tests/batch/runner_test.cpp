#include "batch/runner.h"

#include <doctest/doctest.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>

#include "batch/task_list.h"
#include "support/fuzz.h"
#include "support/tiny_shot.h"

namespace moblur {
namespace {

namespace fs = std::filesystem;
using Frames = std::vector<int>;

Frames make_range(int first, int last) {
  Frames frames(last - first + 1);
  std::ranges::iota(frames, first);
  return frames;
}

// Tracks the current and peak number of live tokens.
class ConcurrencyCounter {
 public:
  std::shared_ptr<void> acquire() {
    const std::scoped_lock lock(mutex_);
    peak = std::max(peak, ++current);
    return {nullptr, [this](void*) {
              const std::scoped_lock release(mutex_);
              --current;
            }};
  }

  int current = 0;
  int peak = 0;

 private:
  std::mutex mutex_;
};

struct Text {
  std::string text;
  std::shared_ptr<void> token;
};

OutputStatus probe_text(const fs::path& path) {
  const std::string text = test::read_file(path);
  const auto provenance = parse_provenance(text.substr(0, text.find('\n')));
  return {provenance ? OutputState::Intact : OutputState::Foreign, provenance};
}

// A job over text files. Source n holds "n;", and an output holds a line of provenance and
// then its sources' texts.
struct TextJob {
  explicit TextJob(const Frames& frames) {
    job.inputs = {FilePattern(directory / "in.@.txt")};
    job.outputs = {FilePattern(directory / "out/@.txt")};
    job.frames = job.sources = frames;
    for (const int frame : frames) write_source(frame, std::to_string(frame) + ";");
    job.get_dependencies = [first = frames.front(), last = frames.back()](int frame) {
      FrameDependencies dependencies{{frame, frame}};
      if (frame > first) dependencies.neighbors.push_back(frame - 1);
      if (frame < last) dependencies.neighbors.push_back(frame + 1);
      return dependencies;
    };
    job.load = [this](int source) { return std::any(load(source)); };
    job.process = [this](FrameContext& context) { return make(context); };
  }

  Text load(int source) {
    const auto step = begin_step();
    const std::string text = test::read_file(job.inputs[0].path(source));
    const std::scoped_lock lock(mutex);
    loads.insert(source);
    if (text == "damaged") throw Error("it is damaged");
    if (text == "huge") throw std::bad_alloc();
    return {text, sources.acquire()};
  }

  std::vector<EncodeStep> make(FrameContext& context) {
    const auto step = begin_step();
    const auto get_neighbor_text = [&](int number) {
      const Text* neighbor = context.neighbor<Text>(number);
      return neighbor == nullptr ? "" : neighbor->text;
    };
    const std::string joined = context.folded.has_value()
                                   ? std::any_cast<std::string>(context.folded)
                                   : get_neighbor_text(context.frame - 1) +
                                         context.source<Text>().text +
                                         get_neighbor_text(context.frame + 1);
    after_make(context);
    return {
        [this, joined, path = job.outputs[0].path(context.frame)](const Provenance& provenance) {
          const auto write_step = begin_step();
          return make_encoded_file(path, to_json(provenance) + "\n" + joined);
        }};
  }

  // Steps of uneven length finish out of order.
  std::shared_ptr<void> begin_step() {
    const auto token = steps.acquire();
    std::this_thread::sleep_for(std::chrono::microseconds(ticks++ * 7919 % 300));
    return token;
  }

  // Each output joins the `length` sources up to its own.
  void enable_fold(int length, bool continues) {
    job.get_dependencies = [length](int frame) {
      return FrameDependencies{{std::max(1, frame - length + 1), frame}};
    };
    job.fold.add = [this](int, int, const std::any& loaded, bool restart) {
      total = (restart ? "" : total) + std::any_cast<const Text&>(loaded).text;
    };
    job.fold.result = [this](int) { return std::any(total); };
    job.fold.continues = continues;
  }

  void write_source(int source, const std::string& text) const {
    test::write_file(job.inputs[0].path(source), text);
  }

  std::string read_output(int frame) const {
    const std::string text = test::read_file(job.outputs[0].path(frame));
    return text.substr(text.find('\n') + 1);
  }

  Frames run(const RunOptions& options = {}, Outcome outcome = Outcome::Written, int threads = 2) {
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    loads.clear();
    std::size_t finished = 0;
    OutputGuard guard(probe_text);
    protect_inputs(job, true, guard);
    if (overwrite) guard.allow_overwrite();
    guard.validate(list_outputs(job));
    tbb::task_arena(threads).execute(
        [&] { results = run_job(job, options, guard, {log, [&](const auto&) { ++finished; }}); });
    CHECK(finished == results.size() - filter_frames(Outcome::Pending, results).size());
    CHECK(sources.current == 0);
    return filter_frames(outcome, results);
  }

  test::TemporaryDirectory directory;
  Job job;
  bool overwrite = false;
  std::function<void(FrameContext&)> after_make = [](FrameContext&) {};
  Log log;
  std::vector<FrameResult> results;
  std::mutex mutex;
  std::multiset<int> loads;
  ConcurrencyCounter sources;
  ConcurrencyCounter steps;
  std::atomic<int> ticks = 0;
  std::string total;
};

TEST_CASE(
    "each source is loaded once, and the number in memory is independent of the shot's length") {
  for (const auto& [threads, max_held] : {std::pair{1, 4}, {2, 4}, {8, 8}}) {
    TextJob shot(make_range(1, 60));
    CHECK(shot.run({}, Outcome::Written, threads) == make_range(1, 60));
    CHECK(Frames(shot.loads.begin(), shot.loads.end()) == make_range(1, 60));
    CHECK(shot.sources.peak <= max_held);
    CHECK(shot.read_output(1) == "1;2;");
    CHECK(shot.read_output(30) == "29;30;31;");
  }
}

TEST_CASE("steps overlap, unless the memory budget is too small") {
  TextJob unconstrained(make_range(1, 200));
  unconstrained.run();
  CHECK(unconstrained.steps.peak == 2);

  TextJob constrained(make_range(1, 20));
  CHECK(constrained.run({.memory_bytes = 1}, Outcome::Written, 8) == make_range(1, 20));
  CHECK(constrained.steps.peak == 1);
  CHECK(constrained.sources.peak == 3);
}

TEST_CASE("the memory estimate uses the largest source, not the first") {
  TextJob shot(make_range(1, 20));
  shot.write_source(9, "the largest;");
  shot.job.estimate_source_bytes = [](int source) {
    return source == 9 ? std::int64_t{1} << 50 : 1;
  };
  CHECK(shot.run({.memory_bytes = std::int64_t{1} << 49}, Outcome::Written, 8) ==
        make_range(1, 20));
  CHECK(shot.steps.peak == 1);
}

TEST_CASE("a task list holds each source once, however many frames need it") {
  TextJob shot(make_range(1, 50));
  shot.enable_fold(50, true);
  std::vector<FrameResult> results;
  for (const int frame : shot.job.frames) results.push_back({frame});
  OutputGuard guard(probe_text);
  const TaskList list = plan_tasks(shot.job, false, guard, shot.log, results);
  for (const Task& task : list.tasks) CHECK(task.sources.data() == shot.job.sources.data());
  CHECK(list.tasks.at(49).sources.size() == 50);
}

TEST_CASE("a restart regenerates only the frames whose dependencies changed") {
  TextJob shot(make_range(1, 9));
  shot.job.neighbors = NeighborPolicy::Available;
  fs::remove(shot.job.inputs[0].path(5));
  const RunOptions restart{.skip_existing = true, .keep_going = true};
  CHECK(shot.run(restart, Outcome::Failed) == Frames{5});
  CHECK(shot.results[3].lost_neighbors == Frames{5});
  CHECK(shot.run(restart).empty());
  CHECK(shot.loads.empty());

  shot.write_source(5, "late;");
  CHECK(shot.run(restart) == Frames{4, 5, 6});
  CHECK(shot.read_output(4) == "3;4;late;");
  const fs::path same_size = shot.job.inputs[0].path(9);
  fs::last_write_time(same_size, fs::last_write_time(same_size) - std::chrono::seconds(1));
  CHECK(shot.run(restart) == Frames{8, 9});
  fs::copy_file(shot.job.outputs[0].path(1), shot.job.outputs[0].path(2),
                fs::copy_options::overwrite_existing);
  CHECK(shot.run(restart) == Frames{2});
  shot.job.settings = "other";
  CHECK(shot.run(restart) == make_range(1, 9));
}

TEST_CASE("a damaged neighbor fails a frame unless the policy allows skipping it") {
  TextJob shot(make_range(1, 5));
  shot.job.neighbors = NeighborPolicy::Available;
  shot.write_source(3, "damaged");
  const RunOptions restart{.skip_existing = true, .keep_going = true};
  CHECK(shot.run(restart, Outcome::Failed) == Frames{3});
  CHECK(shot.read_output(2) == "1;2;");

  for (const NeighborPolicy policy : {NeighborPolicy::Auto, NeighborPolicy::Require}) {
    shot.job.neighbors = policy;
    CHECK(shot.run(restart, Outcome::Failed) == Frames{2, 3, 4});
    CHECK(shot.results[1].error.starts_with("it needs frame 3: it is damaged"));
    CHECK(shot.results[1].missing_sources.empty());
  }

  shot.job.neighbors = NeighborPolicy::Off;
  CHECK(shot.run(restart, Outcome::Failed) == Frames{3});
  CHECK(shot.read_output(2) == "2;");
}

TEST_CASE("running out of memory on a neighbor fails the frame instead of skipping the neighbor") {
  TextJob shot(make_range(1, 5));
  shot.job.neighbors = NeighborPolicy::Available;
  shot.write_source(3, "huge");
  CHECK(shot.run({.keep_going = true}, Outcome::Failed) == Frames{2, 3, 4});
  CHECK(shot.results[1].error.contains("out of memory"));
}

TEST_CASE("a failure stops the run, and a missing frame stops it before it starts") {
  TextJob shot(make_range(1, 30));
  shot.job.neighbors = NeighborPolicy::Available;
  shot.write_source(3, "damaged");
  CHECK(shot.run() == Frames{1, 2});
  fs::remove(shot.job.inputs[0].path(30));
  CHECK(shot.run({}, Outcome::Failed) == Frames{30});
  CHECK(shot.loads.empty());
}

TEST_CASE("a dry run and a stopped run start nothing") {
  TextJob shot(make_range(1, 3));
  const std::atomic<int> stop = 1;
  CHECK(shot.run({.dry_run = true}, Outcome::Pending) == make_range(1, 3));
  CHECK(shot.run({.stop = &stop}, Outcome::Pending) == make_range(1, 3));
  CHECK(shot.loads.empty());
  CHECK_FALSE(fs::exists(shot.directory / "out"));
}

TEST_CASE("a fold receives its sources in order, and keeps few in memory") {
  TextJob shot(make_range(1, 40));
  shot.enable_fold(20, false);
  shot.job.frames = {20, 40};
  CHECK(shot.run() == Frames{20, 40});
  CHECK(shot.read_output(40).starts_with("21;22;23;"));
  CHECK(shot.sources.peak <= 3);
}

TEST_CASE("a continuing fold pre-rolls, carries over, and restarts after a gap") {
  TextJob shot(make_range(1, 20));
  shot.enable_fold(3, true);
  shot.job.frames = {4, 5, 7, 20};
  shot.run();
  CHECK(shot.read_output(4) == "2;3;4;");
  CHECK(shot.read_output(7) == "2;3;4;5;6;7;");
  CHECK(shot.read_output(20) == "18;19;20;");
}

TEST_CASE("property: just the frames that need a bad source fail, in any kind of job") {
  std::mt19937 random(4);
  for (int round = 0; round < test::get_fuzz_round_count(40); ++round) {
    CAPTURE(round);
    TextJob shot(make_range(1, 16));
    shot.job.neighbors = NeighborPolicy::Available;
    if (random() % 2 == 0) shot.enable_fold(1 + random() % 4, random() % 2 == 0);
    std::erase_if(shot.job.frames, [&](int) { return random() % 4 == 0; });
    const int damaged = 1 + random() % 16;
    const int missing = 1 + random() % 16;
    shot.write_source(damaged, "damaged");
    fs::remove(shot.job.inputs[0].path(missing));

    Frames expected_frames = shot.job.frames;
    std::erase_if(expected_frames, [&](int frame) {
      const FrameRange sources = shot.job.get_dependencies(frame).sources;
      return sources.contains(damaged) || sources.contains(missing);
    });
    const RunOptions options{.keep_going = true, .memory_bytes = random() % 3 ? INT64_MAX : 1};
    REQUIRE(shot.run(options, Outcome::Written, 1 + random() % 9) == expected_frames);
    CHECK(filter_frames(Outcome::Pending, shot.results).empty());
    CHECK(std::ranges::adjacent_find(shot.loads) == shot.loads.end());
    for (const int frame : expected_frames) {
      std::string expected;
      const auto [first, last] = shot.job.get_dependencies(frame).sources;
      for (const int source : make_range(first, last)) {
        expected += std::to_string(source) + ";";
      }
      CHECK(shot.read_output(frame).contains(expected));
    }
  }
}

TEST_CASE("a frame adjacent to a missing or empty source fails, and lists it in missing_sources") {
  TextJob shot(make_range(1, 8));
  fs::remove(shot.job.inputs[0].path(3));
  shot.write_source(7, "");
  CHECK(shot.run({.keep_going = true}) == Frames{1, 5});
  CHECK(shot.results[1].missing_sources == Frames{3});
  CHECK(shot.results[5].missing_sources == Frames{7});
  CHECK_FALSE(shot.results[1].error.contains("--frames"));
}

TEST_CASE("a restart never replaces an output by one that lacks a neighbor") {
  for (const NeighborPolicy policy : {NeighborPolicy::Auto, NeighborPolicy::Available}) {
    TextJob shot(make_range(1, 5));
    shot.job.neighbors = policy;
    shot.run();
    shot.job.frames = {2};
    const RunOptions restart{.skip_existing = true};
    fs::remove(shot.job.inputs[0].path(3));
    CHECK(shot.run(restart, Outcome::Skipped) == Frames{2});
    shot.write_source(1, "rendered again;");
    CHECK(shot.run(restart, Outcome::Failed) == Frames{2});
    shot.write_source(3, "damaged");
    CHECK(shot.run(restart, Outcome::Failed) == Frames{2});
    CHECK(shot.read_output(2) == "1;2;3;");
    shot.write_source(3, "late;");
    CHECK(shot.run(restart) == Frames{2});
    CHECK(shot.read_output(2) == "rendered again;2;late;");
  }
}

TEST_CASE("a restart never replaces an output by one that lacks an input") {
  TextJob shot({1});
  test::write_file(shot.directory / "depth.1.txt", "depth");
  shot.job.inputs.emplace_back(shot.directory / "depth.@.txt");
  shot.run();
  shot.job.inputs.pop_back();
  CHECK(shot.run({.skip_existing = true}, Outcome::Failed) == Frames{1});
  CHECK(shot.run() == Frames{1});
}

TEST_CASE("a restart never replaces a fold's output by one with a shorter pre-roll") {
  TextJob shot(make_range(1, 4));
  shot.enable_fold(3, true);
  shot.run();
  shot.job.frames = shot.job.sources = make_range(2, 4);
  CHECK(shot.run({.skip_existing = true, .keep_going = true}, Outcome::Failed) == Frames{2, 3});
  CHECK(shot.read_output(3) == "1;2;3;");
  shot.job.is_range_final = true;
  CHECK(shot.run({.skip_existing = true}) == Frames{2, 3});
}

TEST_CASE("a source that changes during the run fails the frames that read it") {
  TextJob shot(make_range(1, 9));
  shot.job.neighbors = NeighborPolicy::Available;
  shot.after_make = [&](FrameContext& context) {
    // Frame 2 is loaded by now, and frame 8 is not.
    if (context.frame != 1) return;
    for (const int source : {2, 8}) shot.write_source(source, "rendered again;");
  };
  CHECK(shot.run({.keep_going = true}, Outcome::Written, 1) == Frames{4, 5, 6});
  CHECK(shot.results[0].error.contains("in.2.txt: it changed during the run"));
}

TEST_CASE("a file that appears at an output's path during the run is replaced only on request") {
  for (const bool overwrite : {false, true}) {
    TextJob shot(make_range(1, 3));
    shot.overwrite = overwrite;
    shot.after_make = [&](FrameContext& context) {
      const fs::path path = shot.job.outputs[0].path(context.frame);
      if (context.frame == 2) test::write_file(path, "foreign");
      if (context.frame == 3) fs::create_hard_link(shot.job.inputs[0].path(1), path);
    };
    CHECK(shot.run({.keep_going = true}, Outcome::Failed, 1) ==
          (overwrite ? Frames{3} : Frames{2, 3}));
    CHECK(shot.read_output(2) == (overwrite ? "1;2;3;" : "foreign"));
    CHECK(shot.results[2].error.contains("overwrite the input"));
  }
}

TEST_CASE("a skipped frame reports its stored warnings and report values") {
  TextJob shot({1});
  const std::map<std::string, ReportValue> report_values{
      {"flag", true}, {"count", std::int64_t{3}}, {"length", 2.0}, {"list", std::string("1,3")}};
  shot.after_make = [&](FrameContext& context) {
    context.report_values = report_values;
    context.log.warn(WarningCode::BadColor, {1}, "some text", 7);
  };
  shot.run();
  CHECK(shot.run({.skip_existing = true}, Outcome::Skipped) == Frames{1});
  CHECK((shot.results[0].report_values == report_values));
  // Once from each run.
  CHECK(describe(shot.log.warnings().at(0)) == "frame 1: some text There are 14.");
}

TEST_CASE("no output may replace an input or another output") {
  TextJob shot(make_range(1, 3));
  const auto get_usage_error = [&](const std::vector<std::string>& outputs, const Frames& frames) {
    shot.job.outputs.clear();
    for (const std::string& output : outputs)
      shot.job.outputs.emplace_back(shot.directory / output);
    shot.job.frames = frames;
    try {
      shot.run();
      return std::string();
    } catch (const UsageError& failure) {
      CHECK(shot.loads.empty());
      return std::string(failure.what());
    }
  };
  fs::create_symlink("in.2.txt", shot.directory / "soft.3.txt");
  fs::create_hard_link(shot.directory / "in.2.txt", shot.directory / "hard.3.txt");
  fs::create_directory_symlink(".", shot.directory / "here");
  for (const char* output :
       {"in.@.txt", "soft.@.txt", "hard.@.txt", "here/in.@.txt", "new/../here/in.@.txt"}) {
    CHECK(get_usage_error({output}, make_range(1, 3)).contains("overwrite the input"));
  }
  CHECK(get_usage_error({"in.3.txt"}, {1}).contains("overwrite the input"));
  CHECK(get_usage_error({"one.txt"}, {1, 2}).contains("one name"));
  CHECK(get_usage_error({"a.@.txt", "here/a.@.txt"}, {1}).contains("two outputs"));
  CHECK(get_usage_error({"here"}, {1}).contains("directory"));
  CHECK(get_usage_error({"new/"}, {1}).contains("directory"));
  fs::create_symlink("nowhere", shot.directory / "dangling.txt");
  CHECK(get_usage_error({"dangling.txt"}, {1}).contains("did not write it"));
  CHECK(get_usage_error({"one.txt"}, {1}).empty());
}

}  // namespace
}  // namespace moblur
