// The parts of the benchmark that the program cannot do itself.
//
//   moblur_probe copy IN OUT all|beauty STEP   reads every frame and writes every STEP-th
//   moblur_probe library IN                    times the library on the second frame, as JSON

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <nlohmann/json.hpp>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "core/image/transform.h"
#include "moblur/accumulate.h"
#include "moblur/dilate.h"
#include "moblur/discs.h"
#include "moblur/wedge.h"
#include "passes/encoding_detection.h"
#include "passes/load.h"

namespace moblur {
namespace {

constexpr int kExtraLayers = 4;

void copy(const std::string& input, const std::string& output, bool all, int step) {
  const passes::Input source = passes::find_inputs({.shot = {input}}).front();
  const FilePattern out(output);
  parallel_for(static_cast<int>(source.shot.frames.size()), [&](int index) {
    const int frame = source.shot.frames[index];
    const exr::Reader reader(source.patterns.main.path(frame));
    std::vector<exr::Part> parts;
    for (int part_index = 0; part_index < std::ssize(reader.headers()); ++part_index) {
      exr::Part part{reader.headers()[part_index], reader.read_all(part_index)};
      std::erase_if(part.channels, [&](const exr::Channel& channel) {
        return !all && !channel.name.contains("Combined");
      });
      if (part.channels.empty()) continue;
      // As in a blur, depth and vector parts are copied without recompression.
      if (std::ranges::none_of(part.channels,
                               [](const auto& channel) { return channel.name.ends_with('R'); })) {
        part.channels.clear();
        part.chunks = reader.read_chunks(part_index);
      }
      parts.push_back(std::move(part));
    }
    if (index % step == 0) write_atomically(exr::encode(out.path(frame), std::move(parts)));
  });
}

using Calls = std::vector<std::pair<std::string, std::function<void()>>>;

// Prints each call's median time in seconds, as JSON. Calls are interleaved to spread timing noise.
void print_medians(const Calls& calls) {
  constexpr int kRuns = 5;
  std::vector<std::array<double, kRuns>> times(calls.size());
  for (int run = 0; run < kRuns; ++run) {
    for (auto&& [call, seconds] : std::views::zip(calls, times)) {
      const auto start = std::chrono::steady_clock::now();
      call.second();
      seconds[run] =
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
  }
  nlohmann::json medians;
  for (auto&& [call, seconds] : std::views::zip(calls, times)) {
    std::ranges::sort(seconds);
    medians[call.first] = seconds[kRuns / 2];
  }
  std::puts(medians.dump().c_str());
}

void time_library(const std::string& input) {
  const passes::InputOptions options{.shot = {input}};
  std::vector<passes::Input> inputs = passes::find_inputs(options);
  passes::FrameFiles first = passes::open_first_readable(inputs[0]);
  Log log;
  passes::resolve_encoding(first, options, inputs, log);
  std::vector<Frame> frames;
  frames.reserve(3);
  for (int index = 0; index < 3; ++index) {
    frames.push_back(
        passes::prepare(inputs[0], inputs[0].shot.frames.at(index), passes::Keep::Blurred, {})
            .frames.front()
            .frame());
  }
  const Frame& frame = frames[1];
  const Neighbors neighbors{frames.front(), frames.back()};
  Calls calls;
  // A sequence prepares each frame once, so the timing includes preparing the current frame only.
  const auto add_blur = [&](const std::string& name, Method method, const auto& change) {
    std::vector<Frame> changed = frames;
    std::ranges::for_each(changed, change);
    const Neighbors used_neighbors =
        method == Method::Layered ? Neighbors{changed.front(), changed.back()} : Neighbors();
    calls.emplace_back(
        name, [=, current = changed[1]] { blur(current, used_neighbors, {.method = method}); });
  };
  for (const auto& [name, method] :
       {std::pair("layered", Method::Layered), {"classic", Method::Classic}}) {
    add_blur(name, method, [](Frame&) {});
    add_blur(fmt::format("{} +{}", name, kExtraLayers), method, [](Frame& target) {
      for (int c = 0; c < 3 * kExtraLayers; ++c)
        target.layers.push_back(
            {cloned(target.beauty[c % 3].plane), target.beauty[c % 3].component});
    });
  }
  // Pixels nearer than the center pixel get an amount of 0.5, which is also their Cryptomatte ID.
  const Window window = frame.motion.window();
  const float middle =
      frame.motion.depth.get(window.x0 + window.width() / 2, window.y0 + window.height() / 2);
  const auto make_amount_plane = [&](const Frame& target) {
    return transform_planes(
        SampleType::Float, [=](float depth) { return depth < middle ? 0.5F : 1.0F; },
        target.motion.depth);
  };
  add_blur("amount", Method::Layered,
           [&](Frame& target) { target.amount = make_amount_plane(target); });
  add_blur("cryptomatte", Method::Layered, [&](Frame& target) {
    const auto filled = [&](float value) { return filled_plane(window, SampleType::Float, value); };
    target.cryptomattes = {{{make_amount_plane(target), filled(1)}, {filled(0), filled(0)}}};
  });
  calls.emplace_back("dilate", [&] { dilate(frame.motion, 2); });
  calls.emplace_back(
      "wedge", [&] { wedge(frame, neighbors, {}, std::array{0.0, 90.0, 180.0, 360.0}, {window}); });
  calls.emplace_back("discs",
                     [&] { blurred_discs(disc_chart(window.width(), window.height()), {}); });
  const auto image =
      frame.beauty | std::views::transform(&LightChannel::plane) | std::ranges::to<std::vector>();
  Trail trail(0.8);
  calls.emplace_back("trail", [&] {
    trail.add(image);
    trail.result();
  });
  print_medians(calls);
}

}  // namespace
}  // namespace moblur

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.at(0) == "copy") {
    moblur::copy(args.at(1), args.at(2), args.at(3) == "all", std::stoi(args.at(4)));
  } else {
    moblur::time_library(args.at(1));
  }
} catch (const std::exception& failure) {
  std::fputs(failure.what(), stderr);
  return 1;
}
