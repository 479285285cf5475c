// Min-sum belief propagation over a cost volume for each block. It runs on cells of 2x2 pixels, in
// 16-bit integers, so that every CPU selects the same motion.

#include "core/illumination/block_matching.h"

#include <bitset>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/illumination/block_matching.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

using Cost = std::int16_t;
constexpr hn::CappedTag<Cost, 32> kD;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(kD));

constexpr int kCellPx = 2;
constexpr int kBlockCells = kBlockPx / kCellPx;
// The search range, in cells a frame. Each row of candidates is padded to whole vectors.
constexpr int kRadiusX = 28;
constexpr int kRadiusY = 18;
constexpr int kStride = 64;
constexpr int kRows = 2 * kRadiusY + 1;
constexpr int kCandidates = kStride * kRows;
constexpr Cost kPaddingCost = 8000;
// The x and y gradients of red, green and blue.
constexpr int kFeatureCount = 6;

// Tuned on the lit shots.
constexpr int kIterations = 4;
// A strong gradient's features sum to the first. One of the second size has half as much.
constexpr float kMaxFeatureSum = 200;
constexpr float kHalfSaturation = 0.075F;
// A cell's cost is truncated at this multiple of its own features.
constexpr float kMaxRelativeCost = 1.2F;
// The smoothness term: per cell of difference between two blocks, and at most.
constexpr Cost kSmoothnessCost = 25;
constexpr Cost kMaxSmoothnessCost = 500;
// Ties are broken toward zero or the surface's motion, by this cost per cell. It is four times as
// high with only one neighbor.
constexpr float kPriorCost = 0.5F;
// A shadow or a reflection tends to move as its caster does, which is sought within this radius.
constexpr Cost kCasterBonus = 80;
constexpr int kCasterRadiusPx = 40;
// The weights of the messages from each adjacent block and from the other side, in 65536ths.
constexpr auto kAdjacentWeight = static_cast<Cost>(0.15 * 65536);
constexpr auto kOtherSideWeight = static_cast<Cost>(0.4 * 65536);

struct alignas(64) CostVolume : std::array<Cost, kCandidates> {};

struct Message {
  const CostVolume* costs;
  Cost weight;
};

// The residuals of each cell as integers, with a margin as wide as the search. The previous frame's
// are rotated by half a turn, so that one index is the same velocity on both sides.
class FeatureImage {
 public:
  FeatureImage(const Image<Gradient>& residuals, bool is_rotated) : is_rotated_(is_rotated) {
    const Image<Gradient> cells = downsample_2x(residuals);
    window_ = cells.window();
    for (Image<Cost>& plane : planes_)
      plane = Image<Cost>({0, 0, cells.width() + kStride, cells.height() + kRows}, 0);
    for_each_pixel(window_, [&](int x, int y) HWY_ATTR {
      const Gradient gradient =
          cells(x, y) * (kMaxFeatureSum / (l1_norm(cells(x, y)) + kHalfSaturation));
      const Pixel pixel = orient({x, y}) + Pixel{kRadiusX, kRadiusY};
      for (int c = 0; c < 3; ++c) {
        planes_[c][pixel] = static_cast<Cost>(gradient.x[c] - gradient.x[kAlphaLane] / 3);
        planes_[3 + c][pixel] = static_cast<Cost>(gradient.y[c] - gradient.y[kAlphaLane] / 3);
      }
    });
  }

  const Window& window() const { return window_; }

  // Adds the truncated L1 distance between `cell` and each of its candidates in `other`.
  void add_data_cost(Pixel cell, const FeatureImage& other, CostVolume& costs) const {
    std::array<Cost, kFeatureCount> features;
    std::array<const Cost*, kFeatureCount> candidates;
    int feature_sum = 0;
    for (int f = 0; f < kFeatureCount; ++f) {
      features[f] = planes_[f][orient(cell) + Pixel{kRadiusX, kRadiusY}];
      candidates[f] = &other.planes_[f][other.orient(cell)];
      feature_sum += std::abs(features[f]);
    }
    const auto max_cost =
        hn::Set(kD, static_cast<Cost>(kMaxRelativeCost * static_cast<float>(feature_sum)));
    const int stride = other.planes_[0].width();
    for (int row = 0; row < kRows; ++row) {
      for (int x = 0; x < kStride; x += kLanes) {
        auto distance = hn::Zero(kD);
        for (int f = 0; f < kFeatureCount; ++f)
          distance = distance + hn::Abs(hn::LoadU(kD, candidates[f] + row * stride + x) -
                                        hn::Set(kD, features[f]));
        Cost* cost = &costs[row * kStride + x];
        hn::Store(hn::Load(kD, cost) + hn::Min(distance, max_cost), kD, cost);
      }
    }
  }

 private:
  Pixel orient(Pixel cell) const {
    return is_rotated_ ? Pixel{window_.x1 - 1, window_.y1 - 1} - cell : cell;
  }

  bool is_rotated_;
  Window window_;
  std::array<Image<Cost>, kFeatureCount> planes_;
};

// The data cost plus the weighted messages, less the minimum of those sums.
void accumulate_belief(const CostVolume& data, std::span<const Message> messages,
                       CostVolume& belief) {
  auto minimum = hn::Set(kD, INT16_MAX);
  for (int i = 0; i < kCandidates; i += kLanes) {
    auto cost = hn::Load(kD, &data[i]);
    for (const Message& message : messages)
      cost = cost + hn::MulHigh(hn::Load(kD, &(*message.costs)[i]), hn::Set(kD, message.weight));
    hn::Store(cost, kD, &belief[i]);
    minimum = hn::Min(minimum, cost);
  }
  minimum = hn::MinOfLanes(kD, minimum);
  for (int i = 0; i < kCandidates; i += kLanes)
    hn::Store(hn::Load(kD, &belief[i]) - minimum, kD, &belief[i]);
}

// A block's message: the truncated L1 distance transform of its belief.
void compute_message(const CostVolume& belief, CostVolume& message) {
  alignas(64) std::array<std::array<Cost, kCandidates + 2 * kStride>, 2> padded;
  for (auto& buffer : padded) {
    std::fill_n(buffer.begin(), kStride, kMaxSmoothnessCost);
    std::fill_n(buffer.end() - kStride, kStride, kMaxSmoothnessCost);
  }
  Cost* const first = &padded[0][kStride];
  Cost* const second = &padded[1][kStride];
  const auto step = hn::Set(kD, kSmoothnessCost);
  const auto max_cost = hn::Set(kD, kMaxSmoothnessCost);
  for (int x = 0; x < kStride; x += kLanes) {
    auto cost = max_cost;
    for (int i = x; i < kCandidates; i += kStride) {
      cost = hn::Min(hn::Min(hn::Load(kD, &belief[i]), max_cost), cost + step);
      hn::Store(cost, kD, first + i);
    }
    for (int i = kCandidates - kStride + x; i >= 0; i -= kStride) {
      cost = hn::Min(hn::Load(kD, first + i), cost + step);
      hn::Store(cost, kD, first + i);
    }
  }
  // Along x, three doubling passes span seven cells, which the padding of the rows absorbs.
  const auto propagate = [&](const Cost* from, int cells, Cost* to) HWY_ATTR {
    const auto penalty = hn::Set(kD, static_cast<Cost>(cells * kSmoothnessCost));
    for (int i = 0; i < kCandidates; i += kLanes) {
      const auto adjacent =
          hn::Min(hn::LoadU(kD, from + i - cells), hn::LoadU(kD, from + i + cells));
      hn::Store(hn::Min(hn::Load(kD, from + i), adjacent + penalty), kD, to + i);
    }
  };
  propagate(first, 1, second);
  propagate(second, 2, first);
  propagate(first, 4, message.data());
}

// One block's state toward one neighbor.
struct Node {
  CostVolume data;
  CostVolume message;
  std::bitset<kCandidates> casters;  // the motions of the other surfaces nearby

  void initialize(const ProxyFrame& frame, const Block& block, Side side,
                  const FeatureImage& features, const FeatureImage& other, float prior_cost) {
    const Vec2 surface =
        block.surface_vectors[side] * (static_cast<float>(time_of(side)) / kCellPx);
    const auto get_prior = [&](int cells, float surface_cells) {
      const auto position = static_cast<float>(cells);
      return static_cast<Cost>(prior_cost *
                               std::min(std::abs(position - surface_cells), std::abs(position)));
    };
    std::array<Cost, kStride> columns;
    for (int x = 0; x < kStride; ++x)
      columns[x] = x > 2 * kRadiusX ? kPaddingCost : get_prior(x - kRadiusX, surface.x);
    for (int row = 0; row < kRows; ++row) {
      const Cost row_prior = get_prior(row - kRadiusY, surface.y);
      for (int x = 0; x < kStride; ++x)
        data[row * kStride + x] = static_cast<Cost>(columns[x] + row_prior);
    }
    const Pixel corner = Pixel{block.column, block.row} * kBlockCells;
    for_each_pixel(
        intersection({corner.x, corner.y, corner.x + kBlockCells, corner.y + kBlockCells},
                     features.window()),
        [&](int x, int y) HWY_ATTR { features.add_data_cost({x, y}, other, data); });
    casters.reset();
    const Window nearby =
        intersection(get_neighborhood(corner * kCellPx, kCasterRadiusPx), frame.window());
    for_each_step(nearby, 3, [&](int x, int y) HWY_ATTR {
      const Vec2 vector = frame.vectors[side](x, y);
      if (frame.connectivity(x, y) == 0 ||
          squared_length(vector - block.surface_vectors[side]) < kCellPx * kCellPx)
        return;
      const Vec2 cell =
          vector * (static_cast<float>(time_of(side)) / kCellPx) + to_vec2(kRadiusX, kRadiusY);
      const Window around{floor_int(cell.x), floor_int(cell.y), floor_int(cell.x) + 2,
                          floor_int(cell.y) + 2};
      for_each_pixel(intersection(around, {0, 0, 2 * kRadiusX + 1, kRows}),
                     [&](int column, int row) HWY_ATTR {
                       if (!casters[row * kStride + column])
                         data[row * kStride + column] -= kCasterBonus;
                       casters.set(row * kStride + column);
                     });
    });
    accumulate_belief(data, {}, data);
    compute_message(data, message);
  }
};

void propagate_beliefs(const ProxyFrame& frame, const Image<Gradient>& residuals,
                       const Sides<Image<Gradient>>& neighbor_residuals,
                       std::vector<Block>& blocks) {
  const int count = static_cast<int>(blocks.size());
  Image<int> indices(to_level(residuals.window(), kBlockPx), -1);
  for (int i = 0; i < count; ++i) indices(blocks[i].column, blocks[i].row) = i;
  const FeatureImage features(residuals, false);
  Sides<Image<Node>> nodes;
  for (const Side side : kSides) {
    if (!neighbor_residuals[side]) continue;
    nodes[side] = Image<Node>({0, 0, count, 1});
    const FeatureImage other(neighbor_residuals[side], side == Side::Previous);
    parallel_for(count, [&](int i) HWY_ATTR {
      nodes[side](i, 0).initialize(frame, blocks[i], side, features, other,
                                   kPriorCost * (neighbor_residuals[opposite(side)] ? 1 : 4));
    });
  }

  const auto update = [&](int index, Side side, bool is_last) HWY_ATTR {
    Block& block = blocks[index];
    Node& node = nodes[side](index, 0);
    std::vector<Message> messages;
    for (const Pixel offset : kNeighborOffsets) {
      const Pixel other = Pixel{block.column, block.row} + offset;
      if (contains(indices.window(), other) && indices[other] >= 0)
        messages.push_back({&nodes[side](indices[other], 0).message, kAdjacentWeight});
    }
    if (nodes[opposite(side)])
      messages.push_back({&nodes[opposite(side)](index, 0).message, kOtherSideWeight});
    CostVolume belief;
    accumulate_belief(node.data, messages, belief);
    compute_message(belief, node.message);
    if (!is_last) return;
    const auto best = static_cast<int>(std::ranges::find(belief, 0) - belief.begin());
    block.matches_caster[side] = node.casters[best];
    block.displacement[side] = to_vec2(best % kStride - kRadiusX, best / kStride - kRadiusY) *
                               static_cast<float>(kCellPx * time_of(side));
  };
  // Even rows go before odd rows, so that none is read while it is written. Within a row the order
  // alternates between iterations.
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    for (const int parity : {0, 1}) {
      parallel_for((indices.height() + 1 - parity) / 2, [&](int pair) HWY_ATTR {
        for (int x = 0; x < indices.width(); ++x) {
          const int index =
              indices(iteration % 2 == 0 ? x : indices.width() - 1 - x, 2 * pair + parity);
          for (const Side side : kSides) {
            if (index >= 0 && nodes[side]) update(index, side, iteration == kIterations - 1);
          }
        }
      });
    }
  }
}

}  // namespace
}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace moblur {

HWY_EXPORT(propagate_beliefs);

void match_blocks(const ProxyFrame& frame, const Image<Gradient>& residuals,
                  const Sides<Image<Gradient>>& neighbor_residuals, std::vector<Block>& blocks) {
  HWY_DYNAMIC_DISPATCH(propagate_beliefs)(frame, residuals, neighbor_residuals, blocks);
}

}  // namespace moblur
#endif
