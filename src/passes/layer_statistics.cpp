#include "passes/layer_statistics.h"

#include <algorithm>
#include <cmath>

#include "core/image/sampling.h"
#include "core/pipeline/linear_dependencies.h"
#include "moblur/error.h"
#include "passes/frame_files.h"
#include "passes/names.h"

namespace moblur::passes {
namespace {

using StatisticsByLayer = std::map<std::string, LayerStatistics>;
using Samples = std::vector<float>;

constexpr int kSampleRowCount = 24;
constexpr int kSampleColumnCount = 160;
// The fraction of a layer's total that may lie outside 0..beauty, through ringing or noise relative
// to a denoised beauty.
constexpr double kMaxOutOfBoundsFraction = 0.05;
// The limit for negative values is higher, since out-of-gamut colors have them.
constexpr double kMaxNegativeFraction = 0.15;
// Above any plausible radiance, and below most hashes that are read as floats.
constexpr float kMinHashMagnitude = 1e12F;

// Samples the same pixel grid in each layer of a group, with three values per pixel.
class Sampler {
 public:
  Sampler(const FrameFiles& render, const Group& group, const std::vector<const Layer*>& layers)
      : window_(render.get_data_window(group.beauty_layer.channels[0].id)) {
    for (int i = 0; i < std::min(kSampleRowCount, window_.height()); ++i)
      rows_.push_back(window_.y0 + (2 * i + 1) * window_.height() /
                                       (2 * std::min(kSampleRowCount, window_.height())));
    // Read one part at a time, to limit peak memory.
    std::map<int, std::set<ChannelId>> by_part;
    for (const Layer* layer : layers) {
      for (const ChannelId& id : get_color_channels(*layer)) by_part[id.part].insert(id);
    }
    for (const auto& [part, ids] : by_part) {
      for (const auto& [id, plane] : render.read(ids, rows_)) samples_[id] = sample_plane(plane);
    }
  }

  Samples get_samples(const Layer& layer) const {
    Samples all;
    for (const ChannelId& id : get_color_channels(layer)) all.append_range(samples_.at(id));
    return all;
  }

 private:
  static std::array<ChannelId, 3> get_color_channels(const Layer& layer) {
    const auto id = [&](const char* leaf) {
      const LayerChannel* channel = layer.find(leaf);
      return channel != nullptr ? channel->id : layer.channels[0].id;
    };
    return {id("r"), id("g"), id("b")};
  }

  Samples sample_plane(const Plane& plane) const {
    Samples samples;
    const int step = window_.width() / kSampleColumnCount + 1;
    for (const int y : rows_) {
      for (int x = window_.x0; x < window_.x1; x += step) {
        const float value = sample_or_zero(plane, x, y);
        samples.push_back(std::isfinite(value) ? value : 0);
      }
    }
    return samples;
  }

  Window window_;
  std::vector<int> rows_;
  std::map<ChannelId, Samples> samples_;
};

bool has_hashes(const Samples& samples) {
  // Require several, to ignore isolated fireflies.
  return std::ranges::count_if(samples,
                               [](float value) { return std::abs(value) > kMinHashMagnitude; }) > 8;
}

bool has_only_integers(const Samples& samples) {
  return std::ranges::all_of(samples, [](float value) { return value == std::round(value); }) &&
         std::ranges::max(samples) > 1;
}

// Returns nullopt if `layer` is all zeros.
std::optional<LayerStatistics> compute_statistics(const Samples& layer, const Samples& beauty) {
  double total = 0;
  double negative = 0;
  double excess = 0;
  for (std::size_t i = 0; i < layer.size(); ++i) {
    total += std::abs(layer[i]);
    negative += std::max(std::min(beauty[i], 0.0F) - layer[i], 0.0F);
    excess += std::max(layer[i] - std::max(beauty[i], 0.0F), 0.0F);
  }
  if (total == 0) return std::nullopt;
  const bool is_bounded_by_beauty = negative + excess < kMaxOutOfBoundsFraction * total;
  const bool is_signed = negative > kMaxNegativeFraction * total;
  return LayerStatistics{.is_bounded_by_beauty = is_bounded_by_beauty,
                         .is_signed = is_signed,
                         .has_ids = has_hashes(layer) || has_only_integers(layer)};
}

// Returns the indices of the passes that sum to the beauty, samples[0], with factors of +/-1.
std::set<std::size_t> find_summands(std::vector<Samples> samples) {
  const auto has_unit_factor = [](const Term& term) {
    return std::abs(std::abs(term.factor) - 1) < 0.1F;
  };
  std::set<std::size_t> passes;
  for (const LinearDependency& sum : find_linear_dependencies(std::move(samples))) {
    const auto beauty = std::ranges::find(sum, 0U, &Term::pass);
    if (sum.size() < 3 || beauty == sum.end() || !has_unit_factor(*beauty)) continue;
    for (const Term& term : sum) {
      if (term.pass != 0 && has_unit_factor(term)) passes.insert(term.pass);
    }
  }
  return passes;
}

// Returns whether `results` now covers all candidate layers of `group`.
bool analyze_candidate_layers(const FrameFiles& render, const Group& group,
                              StatisticsByLayer& results) {
  const auto is_known = [&](const Layer& layer) { return results.contains(layer.name); };
  if (std::ranges::all_of(group.candidate_layers, is_known)) return true;
  // Layers that were black usually stay so. Check them first, to avoid reading the others.
  std::vector<const Layer*> layers;
  for (const Layer& layer : group.candidate_layers) {
    if (!is_known(layer)) layers.push_back(&layer);
  }
  if (layers.size() < group.candidate_layers.size()) {
    const Sampler unknown_sampler(render, group, layers);
    const auto is_black = [&](const Layer* layer) {
      return std::ranges::all_of(unknown_sampler.get_samples(*layer),
                                 [](float value) { return value == 0; });
    };
    if (std::ranges::all_of(layers, is_black)) return false;
  }
  layers = {&group.beauty_layer};
  for (const Layer& layer : group.candidate_layers) layers.push_back(&layer);
  const Sampler sampler(render, group, layers);
  std::vector<Samples> samples{sampler.get_samples(group.beauty_layer)};
  std::vector<LayerStatistics*> summed{nullptr};
  for (const Layer& layer : group.candidate_layers) {
    Samples layer_samples = sampler.get_samples(layer);
    const std::optional<LayerStatistics> statistics = compute_statistics(layer_samples, samples[0]);
    if (!statistics) continue;
    LayerStatistics& stored_statistics = results.try_emplace(layer.name, *statistics).first->second;
    if (layer.find("r") == nullptr || has_hashes(layer_samples)) continue;
    samples.push_back(std::move(layer_samples));
    summed.push_back(&stored_statistics);
  }
  for (const std::size_t pass : find_summands(std::move(samples)))
    summed[pass]->is_beauty_summand = true;
  return std::ranges::all_of(group.candidate_layers, is_known);
}

// A file's only layer defaults to the beauty. Integer values mark it as IDs only if its header or
// file name also suggests data.
void analyze_single_pass_file(const FrameFiles& render, StatisticsByLayer& results) {
  const Group& group = render.plan.groups[0];
  const FileLayout& file = render.layout.main;
  if (render.main().exr() == nullptr || list_layers(file, FileRole::Main).size() > 1) return;
  const Samples samples =
      Sampler(render, group, {&group.beauty_layer}).get_samples(group.beauty_layer);
  const bool is_id_candidate =
      file.parts[0].is_marked_as_data ||
      has_word(render.main().path().stem().string(), "id ids index objectid");
  if (has_hashes(samples) || (is_id_candidate && has_only_integers(samples)))
    results[group.beauty_layer.name].has_ids = true;
}

}  // namespace

StatisticsByLayer compute_layer_statistics(const Input& input) {
  const std::vector<int>& frames =
      input.shot.on_disk.empty() ? input.shot.frames : input.shot.on_disk;
  StatisticsByLayer results;
  for (const std::size_t index : std::set<std::size_t>{0, frames.size() / 2, frames.size() - 1}) {
    try {
      const FrameFiles render(input, frames[index]);
      analyze_single_pass_file(render, results);
      bool complete = true;
      for (const Group& group : render.plan.groups) {
        if (input.layers.scope == Scope::Everything)
          complete = analyze_candidate_layers(render, group, results) && complete;
      }
      if (complete) break;
    } catch (const Error&) {
      continue;  // the run reports the frame if it needs it
    }
  }
  return results;
}

}  // namespace moblur::passes
