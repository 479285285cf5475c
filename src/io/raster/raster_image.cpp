#include "io/raster/raster_image.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <string_view>
#include <utility>

#include "core/image/tiles.h"
#include "core/image/transform.h"
#include "io/files/file_status.h"
#include "io/files/image_limits.h"
#include "io/files/plugin.h"
#include "io/raster/codec.h"
#include "io/raster/container.h"
#include "moblur/error.h"

namespace moblur::raster {
namespace {

// Room for a 16K frame with a few extra channels.
constexpr std::int64_t kMaxSamples = std::int64_t{1} << 31;

// Calls use(codec), and adds `path` and `remedy` to the message of a failure.
template <class Use>
auto with_codec(const std::filesystem::path& path, const char* verb, const char* remedy, Use use) {
  static const Codec& codec =
      *static_cast<const Codec*>(load_plugin("picture", kCodecSymbol, "OpenImageIO"));
  try {
    errno = 0;
    return use(codec);
  } catch (const std::runtime_error& failure) {
    throw_if_out_of_descriptors(path);
    throw Error(
        fmt::format("{}: cannot {} it: {}. {}", path.string(), verb, failure.what(), remedy));
  }
}

constexpr const char* kReadRemedy = "Give a complete PNG, JPEG, TIFF, DPX or Targa file.";

constexpr int kUnspecifiedCode = 2;
constexpr int kRec2020Code = 9;
// By their code in ITU-T H.273.
constexpr std::pair<int, Transfer> kTransferCodes[] = {
    {1, {Curve::Rec709}},       {4, {Curve::Gamma, 2.2F}}, {5, {Curve::Gamma, 2.8F}},
    {6, {Curve::Rec709}},       {8, {Curve::Linear}},      {13, {Curve::Srgb}},
    {14, {Curve::Rec709}},      {15, {Curve::Rec709}},     {16, {Curve::Pq}},
    {17, {Curve::Gamma, 2.6F}}, {18, {Curve::Hlg}}};

Transfer get_transfer(const std::filesystem::path& path, const Description& description) {
  const CodePoints points = description.code_points.value_or(CodePoints{0, kUnspecifiedCode});
  const auto* known =
      std::ranges::find(kTransferCodes, points.transfer, &std::pair<int, Transfer>::first);
  if (points.is_full_range && known != std::end(kTransferCodes)) return known->second;
  if (points.is_full_range && points.transfer == kUnspecifiedCode) return description.transfer;
  throw Error(
      fmt::format("{}: its cICP chunk has the transfer function {} in {} range, which is not "
                  "supported. Convert "
                  "the image, or give --transfer.",
                  path.string(), points.transfer, points.is_full_range ? "full" : "narrow"));
}

// Returns the code points for `transfer`, if the source had cICP or `transfer` requires it.
std::optional<CodePoints> choose_code_points(std::optional<CodePoints> points,
                                             const Transfer& transfer) {
  const auto is_declared = [&](const auto& entry) {
    return entry == std::pair(points->transfer, transfer);
  };
  if (points && std::ranges::any_of(kTransferCodes, is_declared)) return points;
  if (!points && transfer.curve != Curve::Pq && transfer.curve != Curve::Hlg) return std::nullopt;
  const auto* known =
      std::ranges::find(kTransferCodes, transfer, &std::pair<int, Transfer>::second);
  if (known == std::end(kTransferCodes)) return std::nullopt;
  if (!points) points = {kRec2020Code};
  points->transfer = known->first;
  return points;
}

StoredRaster read_header(const std::filesystem::path& path,
                         const std::optional<Transfer>& transfer) {
  StoredRaster header = with_codec(path, "read", kReadRemedy,
                                   [&](const Codec& codec) { return codec.read_header(path); });
  Description& description = header.description;
  for (const auto& [name, window] :
       {std::pair("data window", header.window), {"display window", description.display}}) {
    const std::string violation =
        find_limit_violation(name, window.x0, window.y0, window.width(), window.height());
    if (!violation.empty()) throw Error(fmt::format("{}: {}", path.string(), violation));
  }
  if (header.channels > kMaxChannels || header.window.area() > kMaxSamples / header.channels) {
    throw Error(fmt::format(
        "{}: {}x{} pixels in {} channels is past the limit of {} samples and {} channels.",
        path.string(), header.window.width(), header.window.height(), header.channels, kMaxSamples,
        kMaxChannels));
  }
  description.code_points = read_png_code_points(path);
  description.transfer = transfer ? *transfer : get_transfer(path, description);
  return header;
}

// Converts between a stored window and the upright one, in either direction.
Window orient_window(const Window& window, int orientation) {
  return orientation > 4 ? Window{window.y0, window.x0, window.y1, window.x1} : window;
}

// Calls visit(channel, y, index, step) in parallel for each row of the upright image. `index` is
// that of the row's first sample in the raster, and `step` leads to the next pixel's.
void for_each_row(const StoredRaster& raster,
                  const std::function<void(int, int, std::int64_t, std::int64_t)>& visit) {
  const int orientation = raster.description.orientation;
  const Window upright = orient_window(raster.window, orientation);
  std::int64_t step_x = raster.channels;
  std::int64_t step_y = step_x * raster.window.width();
  if (orientation > 4) std::swap(step_x, step_y);
  std::int64_t origin = 0;
  if (std::ranges::contains(std::array{2, 3, 6, 7}, orientation))
    origin += std::exchange(step_x, -step_x) * (upright.width() - 1);
  if (std::ranges::contains(std::array{3, 4, 7, 8}, orientation))
    origin += std::exchange(step_y, -step_y) * (upright.height() - 1);
  for_each_band(upright, [&](const Window& band) {
    for (int y = band.y0; y < band.y1; ++y) {
      for (int channel = 0; channel < raster.channels; ++channel)
        visit(channel, y, origin + (y - upright.y0) * step_y + channel, step_x);
    }
  });
}

// Returns the extension in lower case, with .jpeg as .jpg and .tiff as .tif.
std::string get_canonical_extension(const std::filesystem::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(letter & 0xff));
  if (extension == ".jpeg") return ".jpg";
  return extension == ".tiff" ? ".tif" : extension;
}

}  // namespace

bool is_raster_path(const std::filesystem::path& path) {
  constexpr std::array<std::string_view, 5> kFormats{".png", ".jpg", ".tif", ".dpx", ".tga"};
  return std::ranges::contains(kFormats, get_canonical_extension(path));
}

bool has_same_format(const std::filesystem::path& a, const std::filesystem::path& b) {
  return get_canonical_extension(a) == get_canonical_extension(b);
}

bool supports_alpha(const std::filesystem::path& path) {
  return get_canonical_extension(path) != ".jpg";
}

bool requires_premultiplied(const std::filesystem::path& path) {
  return get_canonical_extension(path) == ".dpx";
}

RasterSpec read_spec(const std::filesystem::path& path, const std::optional<Transfer>& transfer) {
  auto [window, channels, samples, description] = read_header(path, transfer);
  description.display = orient_window(description.display, description.orientation);
  return {orient_window(window, description.orientation), channels, description};
}

RasterImage read(const std::filesystem::path& path, const std::optional<Transfer>& transfer) {
  RasterImage image{.description = read_spec(path, transfer).description};
  StoredRaster raster =
      with_codec(path, "read", kReadRemedy, [&](const Codec& codec) { return codec.read(path); });
  reread_last_dpx_samples(path, raster);
  image.description.premultiplied = raster.description.premultiplied;
  const Window window = orient_window(raster.window, raster.description.orientation);
  for (int i = 0; i < raster.channels; ++i) {
    image.channels.emplace_back(window, SampleType::Float);
  }
  for_each_row(raster, [&](int channel, int y, std::int64_t index, std::int64_t step) {
    auto* row = image.channels[channel].at<float>(window.x0, y);
    for (int x = 0; x < window.width(); ++x, index += step) row[x] = raster.samples[index];
  });
  return image;
}

std::string encode(const std::filesystem::path& path, const RasterImage& image) {
  const Window& window = image.channels.front().window();
  Description description = image.description;
  description.display = orient_window(description.display.empty() ? window : description.display,
                                      description.orientation);
  description.code_points = choose_code_points(description.code_points, description.transfer);
  StoredRaster raster{orient_window(window, description.orientation),
                      static_cast<int>(image.channels.size()),
                      {},
                      description};
  raster.samples.resize(window.area() * raster.channels);
  for_each_row(raster, [&](int channel, int y, std::int64_t index, std::int64_t step) {
    std::vector<float> row(window.width());
    read_floats(image.channels[channel], {window.x0, y, window.x1, y + 1}, row.data(), 0);
    for (const float value : row) {
      raster.samples[index] = value;
      index += step;
    }
  });
  std::string bytes =
      with_codec(path, "encode", "Use the extension .png, .jpg, .tif, .dpx or .tga.",
                 [&](const Codec& codec) { return codec.encode(path.filename(), raster); });
  patch_encoded_header(description, bytes);
  return bytes;
}

std::vector<Plane> to_linear(const RasterImage& image) {
  const Description& description = image.description;
  std::vector<Plane> radiance = image.channels;
  const Plane alpha = description.alpha < 0 ? Plane() : radiance[description.alpha];
  for (int i = 0; i < std::min<int>(3, static_cast<int>(radiance.size())); ++i) {
    if (i == description.alpha) continue;
    radiance[i] = decoded(radiance[i], description.transfer, {alpha, description.premultiplied});
  }
  return radiance;
}

RasterImage from_linear(std::span<const Plane> radiance, const RasterImage& original) {
  const Description& description = original.description;
  RasterImage image{{radiance.begin(), radiance.end()}, description};
  const Plane alpha = description.alpha < 0 ? Plane() : radiance[description.alpha];
  for (int i = 0; i < std::min<int>(3, static_cast<int>(radiance.size())); ++i) {
    if (i == description.alpha) continue;
    Plane& channel = image.channels[i];
    channel = encoded(radiance[i], description.transfer, {alpha, description.premultiplied});
    if (!alpha || description.premultiplied) continue;
    const auto select_color = [](float color, float coverage, float original_color) {
      return coverage > 0 ? color : original_color;
    };
    channel = transform_planes(SampleType::Float, select_color, std::move(channel), alpha,
                               original.channels[i]);
  }
  return image;
}

}  // namespace moblur::raster
