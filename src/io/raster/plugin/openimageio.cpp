// The only file that includes OpenImageIO. It is a plug-in, and calls nothing in the program.

#include <OpenImageIO/filesystem.h>
#include <OpenImageIO/imageio.h>
#include <OpenImageIO/strutil.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <ranges>
#include <stdexcept>

#include "io/raster/codec.h"

namespace moblur::raster {
namespace {

using namespace std::string_view_literals;
using OIIO::ImageSpec;
using OIIO::TypeDesc;

constexpr const char* kStraightAlpha = "oiio:UnassociatedAlpha";
constexpr const char* kColorSpace = "oiio:ColorSpace";
constexpr const char* kGamma = "oiio:Gamma";
// OpenImageIO 3 does not distinguish sRGB from a DPX's Rec. 709, so use the DPX transfer field.
constexpr const char* kDpxTransfer = "dpx:Transfer";
constexpr const char* kDpxRec709 = "ITU-R 709-4";
constexpr const char* kBits = "oiio:BitsPerSample";
constexpr const char* kOrientation = "Orientation";
constexpr const char* kSoftware = "Software";

// Disables OpenImageIO's thread pool, since the caller is already parallel.
[[maybe_unused]] const bool kSingleThreaded = OIIO::attribute("threads", 1);

[[noreturn]] void throw_first_line(const std::string& message) {
  const std::string first_line = message.substr(0, message.find('\n'));
  throw std::runtime_error(first_line.substr(0, first_line.find_last_not_of(". ") + 1));
}

Transfer get_spec_transfer(const ImageSpec& spec) {
  const std::string space = OIIO::Strutil::lower(spec.get_string_attribute(kColorSpace));
  const std::string dpx = spec.get_string_attribute(kDpxTransfer);
  if (dpx == "Printing density") return {Curve::Cineon};
  if (dpx == kDpxRec709) return {Curve::Rec709};
  // Prefer this attribute: a color space name rounds gamma to one decimal.
  const float gamma = std::round(100 * spec.get_float_attribute(kGamma)) / 100;
  if (const auto named = parse_transfer(space))
    return named->curve == Curve::Gamma && gamma > 0 ? Transfer{Curve::Gamma, gamma} : *named;
  if (spec.format.is_floating_point()) return {Curve::Linear};
  if (space.starts_with("gamma") && gamma > 0) return {Curve::Gamma, gamma};
  return {Curve::Srgb};
}

// Sets the attributes that declare `transfer` in `format`.
void set_transfer_attributes(const Transfer& transfer, std::string_view format, ImageSpec& spec) {
  for (const char* attribute : {kColorSpace, kGamma, kDpxTransfer}) spec.erase_attribute(attribute);
  if (transfer.curve == Curve::Srgb && format != "dpx") spec.attribute(kColorSpace, "sRGB");
  if (transfer.curve == Curve::Linear) spec.attribute(kColorSpace, "Linear");
  if (transfer.curve == Curve::Rec709) {
    spec.attribute(kColorSpace, "Rec709");
    if (format == "dpx") spec.attribute(kDpxTransfer, kDpxRec709);
  }
  if (transfer.curve == Curve::Cineon) spec.attribute(kColorSpace, "KodakLog");
  if (transfer.curve == Curve::Gamma) {
    spec.attribute(kColorSpace, "Gamma" + std::to_string(transfer.gamma));
    spec.attribute(kGamma, transfer.gamma);
  }
}

OIIO::ImageInput::unique_ptr open(const std::string& path) {
  // By default OpenImageIO premultiplies at the file's bit depth, which quantizes low-alpha colors.
  ImageSpec hints;
  hints.attribute(kStraightAlpha, 1);
  auto input = OIIO::ImageInput::open(path, &hints);
  if (!input) throw_first_line(OIIO::geterror());
  const ImageSpec& spec = input->spec();
  if (spec.deep || spec.depth != 1 || spec.width < 1 || spec.height < 1 || spec.nchannels < 1) {
    throw_first_line("it is not a flat image");
  }
  // OpenImageIO swaps such a file's width and height without transposing its samples.
  if (input->format_name() == "dpx"sv && spec.get_int_attribute(kOrientation) > 4)
    throw_first_line("its lines are columns (DPX orientations 4 to 7), which is not supported");
  return input;
}

StoredRaster make_header(const OIIO::ImageInput& input) {
  const ImageSpec& spec = input.spec();
  const std::string format = input.format_name();
  // OpenImageIO marks a Targa's alpha as straight only if its header counts the alpha bits.
  const bool is_premultiplied =
      format == "targa" ? spec.get_int_attribute("targa:alpha_type") == kTargaPremultiplied
                        : format != "png" && spec.get_int_attribute(kStraightAlpha) == 0;
  const int orientation = spec.get_int_attribute(kOrientation);
  const Description description{
      .display = {spec.full_x, spec.full_y, spec.full_x + spec.full_width,
                  spec.full_y + spec.full_height},
      .alpha = spec.alpha_channel,
      .premultiplied = is_premultiplied,
      .bits = spec.get_int_attribute(kBits, static_cast<int>(8 * spec.format.size())),
      .is_float = spec.format.is_floating_point(),
      .transfer = get_spec_transfer(spec),
      .orientation = orientation >= 1 && orientation <= 8 ? orientation : 1,
      .frames_per_second = spec.get_float_attribute(
          "dpx:FrameRate", spec.get_float_attribute("dpx:TemporalFrameRate")),
      .software = spec.get_string_attribute(kSoftware),
      .source_header = std::make_shared<ImageSpec>(spec)};
  return {
      {spec.x, spec.y, spec.x + spec.width, spec.y + spec.height}, spec.nchannels, {}, description};
}

StoredRaster read_header(const std::string& path) { return make_header(*open(path)); }

StoredRaster read(const std::string& path) {
  const auto input = open(path);
  StoredRaster raster = make_header(*input);
  raster.samples.resize(raster.window.area() * raster.channels);
  if (!input->read_image(0, 0, 0, raster.channels, TypeDesc::FLOAT, raster.samples.data()) ||
      input->has_error()) {
    throw_first_line(input->geterror());
  }
  // In a Targa, an alpha that is 0 everywhere is padding, and must not erase the color.
  if (const int alpha = raster.description.alpha; alpha >= 0 && input->format_name() == "targa"sv) {
    const auto coverages =
        raster.samples | std::views::drop(alpha) | std::views::stride(raster.channels);
    if (std::ranges::max(coverages) == 0) raster.description.premultiplied = true;
  }
  return raster;
}

ImageSpec make_spec(const StoredRaster& raster, std::string_view format) {
  const Description& description = raster.description;
  const TypeDesc is_float = description.bits > 16 ? TypeDesc::FLOAT : TypeDesc::HALF;
  const TypeDesc integer = description.bits > 8 ? TypeDesc::UINT16 : TypeDesc::UINT8;
  ImageSpec spec(raster.window.width(), raster.window.height(), raster.channels,
                 description.is_float ? is_float : integer);
  spec.x = raster.window.x0;
  spec.y = raster.window.y0;
  spec.full_x = description.display.x0;
  spec.full_y = description.display.y0;
  spec.full_width = description.display.width();
  spec.full_height = description.display.height();
  spec.alpha_channel = description.alpha;
  const auto* source = static_cast<const ImageSpec*>(description.source_header.get());
  if (source != nullptr) spec.extra_attribs = source->extra_attribs;
  // OpenImageIO 3 reads an unusual gamma under a name that it cannot write.
  if (source == nullptr || get_spec_transfer(*source) != description.transfer ||
      description.transfer.curve == Curve::Gamma) {
    set_transfer_attributes(description.transfer, format, spec);
  }
  spec.attribute(kBits, description.bits);
  spec.attribute(kOrientation, description.orientation);
  // The Targa writer would divide by alpha. patch_encoded_header marks such a file instead.
  spec.attribute(kStraightAlpha, description.premultiplied && format != "targa" ? 0 : 1);
  // A Targa has its Software field at its end, where a truncated file loses it.
  if (format == "targa" && spec.get_string_attribute("targa:ImageID").empty())
    spec.attribute("targa:ImageID", description.software);
  if (format == "tiff") spec.attribute("tiff:half", 1);
  spec.erase_attribute("CICP");  // patch_encoded_header writes it
  if (!description.software.empty()) spec.attribute(kSoftware, description.software);
  if (description.frames_per_second > 0) {
    spec.attribute("dpx:FrameRate", static_cast<float>(description.frames_per_second));
  }
  return spec;
}

// Encodes into a file in memory. OpenImageIO's own proxy for that cannot be read back, as the TIFF
// writer needs.
std::string encode(const std::string& name, const StoredRaster& raster) {
  const int descriptor = ::memfd_create("raster", MFD_CLOEXEC);
  if (descriptor < 0) throw_first_line(std::strerror(errno));
  const std::shared_ptr<void> closer(nullptr, [=](void*) { ::close(descriptor); });
  const std::string memory = "/proc/self/fd/" + std::to_string(descriptor);
  const auto output = OIIO::ImageOutput::create(name);
  if (!output) throw_first_line(OIIO::geterror());
  const std::string_view format = output->format_name();
  ImageSpec spec = make_spec(raster, format);
  if (format == "png") {
    // The default filter and match search takes longer than the blur. On renders and sheets, Paeth
    // with RLE takes half the time of the fastest levels, and gives smaller files.
    constexpr int kPaethFilter = 0x80;
    spec.attribute("png:filter", kPaethFilter);
    spec.attribute("compression", "rle");
  }
  if (format == "jpeg") {
    // Subsampled chroma would smear thin colored streaks.
    spec.attribute("compression", "jpeg:92");
    spec.attribute("jpeg:subsampling", "4:4:4");
  }
  if (!output->open(memory, spec) || !output->write_image(TypeDesc::FLOAT, raster.samples.data()) ||
      !output->close()) {
    throw_first_line(output->geterror());
  }
  std::string bytes(OIIO::Filesystem::file_size(memory), '\0');
  if (OIIO::Filesystem::read_bytes(memory, bytes.data(), bytes.size()) != bytes.size()) {
    throw_first_line(std::strerror(errno));
  }
  return bytes;
}

}  // namespace

extern "C"
    [[gnu::visibility("default")]] const Codec moblur_raster_codec{read_header, read, encode};

}  // namespace moblur::raster
