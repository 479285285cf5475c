#include "core/layered/texture.h"

#include <algorithm>

#include "core/image/preload.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/layered/texture.cpp"
#include <hwy/foreach_target.h>

#include "core/image/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace moblur::HWY_NAMESPACE {
namespace {

constexpr int kMaxSide = kTilePx + 2 * kPatchMarginPx;
// Holds a patch's rows with kColorRunPx pixels before, between and after them.
template <class T>
using PatchBuffer = std::array<T, std::size_t{kMaxSide + kColorRunPx} * (kMaxSide + 1)>;

// Convolution with a line segment. Each pixel that it crosses is weighted by the length inside it.
class LineFilter {
 public:
  // The input has rows of `input_stride`, separated by kLanes zeros.
  LineFilter(const Sprite& sprite, const Window& texture, int input_stride)
      : taps_(make_taps(sprite.filter_line)), width_(texture.width()) {
    if (is_identity()) return;
    const Window& bounds = sprite.bounds;
    const auto find_taps = [&](auto is_inside) {
      const auto first = std::ranges::find_if(taps_, is_inside);
      return TapRange{first - taps_.begin(),
                      std::find_if_not(first, taps_.end(), is_inside) - taps_.begin()};
    };
    for (int y = texture.y0; y < texture.y1; ++y) {
      rows_.push_back(find_taps(
          [&](const Tap& tap) { return y + tap.dy >= bounds.y0 && y + tap.dy < bounds.y1; }));
    }
    for (int x = texture.x0; x < texture.x1; x += kLanes) {
      columns_.push_back(find_taps([&](const Tap& tap) {
        return x + tap.dx + kLanes > bounds.x0 && x + tap.dx < bounds.x1;
      }));
    }
    // From here on, `dx` is the offset of the tap in the input, for the texture's corner.
    for (Tap& tap : taps_)
      tap.dx += (tap.dy + texture.y0 - bounds.y0) * input_stride + texture.x0 - bounds.x0;
  }

  bool is_identity() const { return taps_.size() == 1; }

  // T is float or Color. Up to kLanes zeros are written beyond each row.
  template <class T>
  void apply(const T* input, int input_stride, T* output) const {
    constexpr int kVectors = std::is_same_v<T, Color> ? kColorLanes : 1;
    for (const TapRange row : rows_) {
      for (int x = 0; x < width_; x += kLanes) {
        const TapRange column = columns_[x / kLanes];
        std::array<Floats, kVectors> sums;
        sums.fill(zeros());
        for (auto i = std::max(row.first, column.first); i < std::min(row.end, column.end); ++i) {
          const T* values = input + x + taps_[i].dx;
          for (int k = 0; k < kVectors; ++k)
            sums[k] = sums[k] + load(values + k * kLanes / kVectors) * splat(taps_[i].weight);
        }
        for (int k = 0; k < kVectors; ++k) store(sums[k], output + x + k * kLanes / kVectors);
      }
      input += input_stride;
      output += width_;
    }
  }

 private:
  struct Tap {
    int dx;
    int dy;
    float weight;
  };
  struct TapRange {
    std::ptrdiff_t first;
    std::ptrdiff_t end;
  };

  // The taps run downward, and monotonically left or right.
  static std::vector<Tap> make_taps(Vec2 line) {
    const int x_sign = (line.x < 0) != (line.y < 0) ? -1 : 1;
    const Vec2 size{std::abs(line.x), std::abs(line.y)};
    const Pixel last = round_to_pixel(size * 0.5F);
    std::vector<Tap> taps;
    taps.reserve(2 * (last.x + last.y) + 1);
    float entry = -0.5F;
    for (int x = -last.x, y = -last.y;;) {
      const float x_exit = x < last.x ? (static_cast<float>(x) + 0.5F) / size.x : 1;
      const float y_exit = y < last.y ? (static_cast<float>(y) + 0.5F) / size.y : 1;
      const float exit = std::min({x_exit, y_exit, 0.5F});
      taps.push_back({x * x_sign, y, exit - entry});
      if (exit >= 0.5F) return taps;
      entry = exit;
      ++(x_exit < y_exit ? x : y);
    }
  }

  std::vector<Tap> taps_;
  // The taps that reach the input from each row, and from each vector of a row.
  std::vector<TapRange> rows_;
  std::vector<TapRange> columns_;
  int width_;
};

// Copies a sprite's pixels and fragments out of its source, and zeroes the rest of its bounds. Each
// output has rows of `stride`, and up to kLanes zeros are written beyond each.
class PatchExtractor {
 public:
  explicit PatchExtractor(const Sprite& sprite)
      : instance_(*sprite.instance), bounds_(sprite.bounds), region_(bounds_) {
    fragments_.reserve(instance_.patch->fragments.size());
    instance_.for_each_fragment([&](const Fragment& fragment) {
      for (const Pixel pixel : {fragment.get_reference(), fragment.get_other_reference()})
        region_ = bounding(region_, get_neighborhood(pixel, 0));
      fragments_.push_back(fragment);
    });
    stride_ = round_up(region_.width(), kColorRunPx);
    constexpr int kPadding = 16;  // fragments may lie left of the tile
    const Window& tile = instance_.tile;
    const TileBitmask pixels = instance_.get_whole_pixels();
    for (int y = bounds_.y0; y < bounds_.y1; ++y) {
      const std::uint64_t row = y >= tile.y0 && y < tile.y1 ? pixels.rows[y - tile.y0] : 0;
      const std::uint64_t bits = row << kPadding >> (bounds_.x0 - tile.x0 + kPadding);
      for (int x = 0; x < bounds_.width(); x += kLanes)
        store(hn::IfThenElseZero(from_bits(bits >> x), splat(1)),
              &mask_[(y - bounds_.y0) * stride_ + x]);
    }
    if (instance_.max_radiance) limit_gains();
  }

  const Window& region() const { return region_; }

  void extract_coverage(float* output, int stride) const {
    for (int y = 0; y < bounds_.height(); ++y) {
      for (int x = 0; x < bounds_.width(); x += kLanes)
        store(load(&mask_[y * stride_ + x]), output + y * stride + x);
    }
    for (const Fragment& fragment : fragments_)
      output[get_index(fragment.pixel, bounds_, stride)] += fragment.coverage;
  }

  // Returns false if all values are zero.
  bool extract_group(const ChannelGroup& group, Color* output, int stride) {
    read_colors(group, region_, colors_.data(), stride_);
    ColorMask components;
    for (int c = 0; c < kColorLanes; ++c) components[c] = static_cast<int>(group[c].component);
    const ColorMask is_matte = components == static_cast<int>(Component::Coverage);
    // The mask maps Coverage to lane 0, which `is_matte` overrides.
    if (!instance_.source->is_primary()) apply_gain(components & 3, is_matte);
    Floats magnitudes = zeros();
    const Color* input = &colors_[get_index({bounds_.x0, bounds_.y0}, region_, stride_)];
    for (int y = 0, width = bounds_.width(); y < bounds_.height(); ++y) {
      const auto [mask, from, to] =
          std::tuple(&mask_[y * stride_], input + y * stride_, output + y * stride);
      for (int x = 0; x < width; x += kColorsPerVector) {
        const Floats values =
            hn::IfThenElseZero(expand_colors(load(mask + x), 0) > zeros(), load(from + x));
        magnitudes = hn::Max(magnitudes, hn::Abs(values));
        store(values, to + x);
      }
    }
    const auto get_color = [&](Pixel pixel) { return colors_[get_index(pixel, region_, stride_)]; };
    Color magnitude{};
    for (const Fragment& fragment : fragments_) {
      const Color value =
          fragment.compute_value(get_color(fragment.pixel), get_color(fragment.get_reference()),
                                 get_color(fragment.get_other_reference()), is_matte);
      output[get_index(fragment.pixel, bounds_, stride)] += value;
      magnitude += moblur::abs(value);
    }
    return any(magnitudes > zeros()) || sum_lanes(magnitude) != 0;
  }

 private:
  static int get_index(Pixel pixel, const Window& window, int stride) {
    return (pixel.y - window.y0) * stride + pixel.x - window.x0;
  }
  // By Component: the gains of red, green and blue, and their mean for gray.
  static Color add_gray_gain(Color gain) {
    return Color{gain[0], gain[1], gain[2], sum_rgb(gain) * (1.0F / 3)};
  }

  // Each pixel's gain depends on the beauty alone, so layers that sum to it still do.
  void limit_gains() {
    pixel_gains_.resize(region_.height() * stride_);
    read_colors(instance_.source->frame.rgba, region_, pixel_gains_.data(), stride_);
    for (Color& gain : pixel_gains_) {
      const Color limit =
          *instance_.max_radiance / moblur::max(moblur::abs(gain), broadcast(1e-20F));
      gain = add_gray_gain(moblur::min(instance_.gain, moblur::max(limit, broadcast(1))));
    }
  }

  void apply_gain(ColorMask lanes, ColorMask is_matte) {
    const auto select_lanes = [&](Color gain) { return is_matte != 0 ? 1 : swizzle(gain, lanes); };
    const Color uniform_gain = select_lanes(add_gray_gain(instance_.gain));
    const int count = region_.height() * stride_;
    if (pixel_gains_.empty()) {
      for (int i = 0; i < count; ++i) colors_[i] *= uniform_gain;
    } else {
      for (int i = 0; i < count; ++i) colors_[i] *= select_lanes(pixel_gains_[i]);
    }
  }

  const PatchInstance& instance_;
  Window bounds_;
  Window region_;  // with the reference pixels
  int stride_;     // of the three buffers
  std::vector<Fragment> fragments_;
  std::vector<Color> pixel_gains_;         // over `region_`, if there is a max_radiance
  PatchBuffer<float> mask_;                // 1 for the whole pixels in `bounds_`
  alignas(64) PatchBuffer<Color> colors_;  // over `region_`
};

Texture build_texture(const Sprite& sprite, std::span<const ChannelGroup> groups) {
  PatchExtractor extractor(sprite);
  for (const ChannelGroup& group : groups) preload(group, extractor.region());
  Texture texture{sprite.get_texture_window()};
  const int width = texture.window.width();
  const std::ptrdiff_t area = texture.window.area();
  const std::ptrdiff_t blank = Texture::kBlankRows * width + kColorRunPx;
  const std::ptrdiff_t color_count = std::ssize(groups) * area + 2 * kColorRunPx;
  texture.memory =
      allocate_pixels(color_count * sizeof(Color) + (area + 2 * blank) * sizeof(float));
  Color* const first_color = reinterpret_cast<Color*>(texture.memory.get());
  float* const coverage = reinterpret_cast<float*>(first_color + color_count) + blank;
  Color* colors = std::fill_n(first_color, kColorRunPx, Color{});
  std::fill_n(coverage - blank, blank, 0.0F);
  std::fill_n(coverage + area, blank, 0.0F);
  texture.coverage = coverage;
  texture.colors = colors;

  const int stride = sprite.bounds.width() + kLanes;
  const LineFilter filter(sprite, texture.window, stride);
  PatchBuffer<float> sharp_coverage;
  PatchBuffer<Color> sharp_colors;
  if (filter.is_identity()) {
    extractor.extract_coverage(coverage, width);
  } else {
    for (int y = 0; y <= sprite.bounds.height(); ++y) {
      std::fill_n(&sharp_coverage[y * stride], kLanes, 0.0F);
      std::fill_n(&sharp_colors[y * stride], kLanes, Color{});
    }
    extractor.extract_coverage(&sharp_coverage[kLanes], stride);
    filter.apply(&sharp_coverage[kLanes], stride, coverage);
  }
  for (std::size_t index = 0; index < groups.size(); ++index) {
    Color* const sharp = filter.is_identity() ? colors : &sharp_colors[kLanes];
    if (!extractor.extract_group(groups[index], sharp, filter.is_identity() ? width : stride))
      continue;
    if (!filter.is_identity()) filter.apply(sharp, stride, colors);
    texture.groups[texture.group_count++] = index;
    colors += area;
  }
  std::fill_n(colors, kColorRunPx, Color{});
  return texture;
}

}  // namespace
}  // namespace moblur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace moblur {

HWY_EXPORT(build_texture);

Texture make_texture(const Sprite& sprite, std::span<const ChannelGroup> groups) {
  return HWY_DYNAMIC_DISPATCH(build_texture)(sprite, groups);
}

}  // namespace moblur
#endif
