#include "passes/named_ids.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <bit>
#include <ranges>
#include <unordered_set>

#include "core/image/transform.h"
#include "moblur/error.h"
#include "passes/names.h"

namespace moblur::passes {
namespace {

// Limits the comma-separated pieces per name, so the number of runs is linear in the list's length.
constexpr std::size_t kMaxPiecesInName = 8;

bool matches_case(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

std::string unquote(const std::string& text) {
  const bool is_quoted = text.size() > 2 && text.starts_with('"') && text.ends_with('"');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

std::set<ChannelId> list_channels(const std::vector<Layer>& ranks) {
  std::set<ChannelId> ids;
  for (const Layer& layer : ranks) {
    for (const LayerChannel& channel : layer.channels) ids.insert(channel.id);
  }
  return ids;
}

void add_coverage(const Plane& ids, const Plane& coverages,
                  std::span<const std::uint32_t> selected_ids, Plane& total) {
  for_each_band(intersection(ids.window(), total.window()), [&](const Window& band) {
    std::vector<float> row_ids(band.width());
    std::vector<float> row_coverages(band.width());
    for (int y = band.y0; y < band.y1; ++y) {
      read_floats(ids, {band.x0, y, band.x1, y + 1}, row_ids.data(), 0);
      read_floats(coverages, {band.x0, y, band.x1, y + 1}, row_coverages.data(), 0);
      float* sums = total.at<float>(band.x0, y);
      for (int x = 0; x < band.width(); ++x) {
        if (row_coverages[x] > 0 &&
            std::ranges::binary_search(selected_ids, std::bit_cast<std::uint32_t>(row_ids[x])))
          sums[x] += row_coverages[x];
      }
    }
  });
}

// A Cryptomatte outside the plan's view layers applies to all of them.
bool belongs_to(const Layer& rank, const Group& group, const Plan& plan) {
  const auto shares_view_layer = [&](const Group& other) {
    return other.beauty_layer.view_layer() == rank.view_layer();
  };
  return rank.view == group.view &&
         (shares_view_layer(group) || std::ranges::none_of(plan.groups, shares_view_layer));
}

}  // namespace

NameSelector::NameSelector(const std::string& text, const FrameFiles& first) {
  // A colon may also be part of a name, as in Maya's namespaces.
  const std::vector<CryptomatteLayers>& all = first.get_cryptomattes();
  const auto manifest_has_text = [&](const auto& cryptomatte) {
    return cryptomatte.manifest && cryptomatte.manifest->contains(text);
  };
  scope_ = text.substr(0, text.find(':'));
  if (scope_ == text || has_wildcard(scope_) || std::ranges::any_of(all, manifest_has_text) ||
      std::ranges::none_of(all, [&](const auto& cryptomatte) { return is_in_scope(cryptomatte); }))
    scope_.clear();
  const std::string_view list =
      std::string_view(text).substr(scope_.empty() ? 0 : scope_.size() + 1);
  std::vector<std::string_view> pieces;
  for (const auto piece : std::views::split(list, ',')) {
    if (!trim(std::string_view(piece)).empty()) pieces.emplace_back(piece);
  }
  for (std::size_t start = 0; start < pieces.size(); ++start) {
    std::vector<Item>& runs = runs_.emplace_back();
    for (std::size_t end = start + 1; end <= pieces.size(); ++end) {
      const bool is_whole_list = end - start == pieces.size();
      if (end - start > kMaxPiecesInName && !is_whole_list) continue;
      runs.push_back({unquote(trim({pieces[start].begin(), pieces[end - 1].end()})), end,
                      end == start + 1 || is_whole_list});
    }
  }
  observe(first);
}

bool NameSelector::is_in_scope(const CryptomatteLayers& cryptomatte) const {
  return scope_.empty() || matches(scope_, cryptomatte.name) ||
         matches("*." + scope_, cryptomatte.name);
}

void NameSelector::observe(const FrameFiles& render) {
  for (const CryptomatteLayers& cryptomatte : render.get_cryptomattes()) {
    if (is_in_scope(cryptomatte) && cryptomatte.manifest) observe_manifest(cryptomatte);
  }
  for (const CryptomatteLayers& cryptomatte : render.get_cryptomattes()) {
    if (is_in_scope(cryptomatte) && !cryptomatte.manifest && !is_resolved())
      observe_pixels(render, cryptomatte);
  }
}

void NameSelector::observe_manifest(const CryptomatteLayers& cryptomatte) {
  const auto names = std::views::keys(*cryptomatte.manifest);
  for (Item& item : runs_ | std::views::join) {
    if (cryptomatte.manifest->contains(item.text)) item.match = Match::Exact;
    if (item.match == Match::Exact || !item.may_be_pattern) continue;
    const Match match =
        std::ranges::any_of(names, std::bind_front(matches_case, item.text)) ? Match::Wildcard
        : std::ranges::any_of(names, std::bind_front(matches, item.text))    ? Match::AnyCase
                                                                             : Match::None;
    if (match != Match::None) pattern_sources_.insert(cryptomatte.name);
    item.match = std::max(item.match, match);
  }
}

// Without a manifest, search the pixel IDs for the hash of each name.
void NameSelector::observe_pixels(const FrameFiles& render, const CryptomatteLayers& cryptomatte) {
  std::unordered_set<std::uint32_t> present;
  const Channels planes = render.read(list_channels(cryptomatte.ranks));
  for (const Layer& layer : cryptomatte.ranks) {
    for (const LayerChannel& channel : layer.channels | std::views::stride(2)) {
      const Plane& plane = planes.at(channel.id);
      const Window& window = plane.window();
      std::vector<float> row(window.width());
      for (int y = window.y0; y < window.y1; ++y) {
        read_floats(plane, {window.x0, y, window.x1, y + 1}, row.data(), 0);
        for (const float id : std::span(row.begin(), std::unique(row.begin(), row.end())))
          present.insert(std::bit_cast<std::uint32_t>(id));
      }
    }
  }
  for (Item& item : runs_ | std::views::join) {
    if (present.contains(compute_id(item.text))) item.match = Match::Exact;
  }
}

std::vector<const NameSelector::Item*> NameSelector::choose_items() const {
  std::vector<const Item*> items;
  for (std::size_t start = 0; start < runs_.size(); start = items.back()->end) {
    const Item*& chosen = items.emplace_back(runs_[start].data());
    for (const Item& run : runs_[start]) {
      if (run.match != Match::None) chosen = &run;
    }
  }
  return items;
}

bool NameSelector::has_match() const { return list_unmatched().size() < choose_items().size(); }

bool NameSelector::is_resolved() const {
  return std::ranges::all_of(choose_items(), [](const Item* item) {
    return item->match == Match::Exact ||
           (item->match == Match::Wildcard && item->text.contains('*'));
  });
}

std::vector<std::string> NameSelector::list_unmatched() const {
  std::vector<std::string> texts;
  for (const Item* item : choose_items()) {
    if (item->match == Match::None) texts.push_back(item->text);
  }
  return texts;
}

std::string NameSelector::describe() const {
  std::string text = scope_;
  for (const Item* item : choose_items())
    text += fmt::format("\t{} {}", std::to_underlying(item->match), item->text);
  return text;
}

std::vector<NamedIds> NameSelector::find_ids(const FrameFiles& render) const {
  std::vector<NamedIds> found;
  bool has_cryptomatte = false;
  for (const CryptomatteLayers& cryptomatte : render.get_cryptomattes()) {
    if (!is_in_scope(cryptomatte)) continue;
    has_cryptomatte = true;
    const auto& [name, ranks, manifest] = cryptomatte;
    std::vector<std::uint32_t> ids;
    for (const Item* item : choose_items()) {
      if (item->match == Match::Exact) {
        if (!manifest) ids.push_back(compute_id(item->text));
        if (manifest && manifest->contains(item->text)) ids.push_back(manifest->at(item->text));
      } else if (manifest) {
        for (const auto& [object, id] : *manifest) {
          if (item->match == Match::Wildcard ? matches_case(item->text, object)
                                             : matches(item->text, object))
            ids.push_back(id);
        }
      } else if (pattern_sources_.contains(name)) {
        throw Error(fmt::format(
            "{}: {} has no valid manifest, which the pattern '{}' needs. Render it again.",
            render.layout.main.path, name, item->text));
      }
    }
    std::ranges::sort(ids);
    if (!ids.empty()) found.push_back({ranks, std::move(ids)});
  }
  if (has_cryptomatte) return found;
  throw Error(fmt::format("{}: it has no Cryptomatte to find '{}' in. Render it again.",
                          render.layout.main.path, choose_items()[0]->text));
}

Plane read_coverage(const FrameFiles& render, const Group& group,
                    const std::vector<NamedIds>& found) {
  Plane max_coverage;
  for (const auto& [ranks, ids] : found) {
    if (!belongs_to(ranks[0], group, render.plan)) continue;
    const std::set<ChannelId> channel_ids = list_channels(ranks);
    const Channels planes = render.read(channel_ids);
    Plane total = filled_plane(
        max_coverage ? max_coverage.window() : render.get_data_window(*channel_ids.begin()),
        SampleType::Float, 0);
    for (const Layer& layer : ranks) {
      for (std::size_t i = 0; i + 1 < layer.channels.size(); i += 2)
        add_coverage(planes.at(layer.channels[i].id), planes.at(layer.channels[i + 1].id), ids,
                     total);
    }
    // An object and its material may both be named.
    const auto greater = [](float a, float b) { return std::max(a, b); };
    max_coverage =
        max_coverage ? transform_planes(SampleType::Float, greater, max_coverage, total) : total;
  }
  return max_coverage;
}

}  // namespace moblur::passes
