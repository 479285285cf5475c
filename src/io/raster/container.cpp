#include "io/raster/container.h"

#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <fstream>

#include "io/files/checksum.h"

namespace moblur::raster {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";
constexpr std::size_t kPngChunkHeaderBytes = 8;  // the length and the type
constexpr std::size_t kPngCrcBytes = 4;
constexpr std::size_t kPngHeaderBytes = 33;  // the signature and IHDR
// The letter cases mark it as ancillary, private and unsafe to copy.
constexpr std::string_view kPngRecordType = "mbLR";

constexpr std::string_view kTargaSignature = "TRUEVISION-XFILE.\0"sv;
constexpr std::size_t kTargaFooterBytes = 26;
constexpr std::size_t kTargaAlphaTypeOffset = 494;  // in the extension area

// Offsets in a DPX header (SMPTE 268M). Those from the descriptor on are of the first element.
constexpr std::size_t kDpxDataOffset = 4;
constexpr std::size_t kDpxFileSize = 16;
constexpr std::size_t kDpxOrientation = 768;
constexpr std::size_t kDpxDescriptor = 800;
constexpr std::size_t kDpxPacking = 804;
constexpr std::size_t kDpxRowPadding = 812;
constexpr std::size_t kDpxHeaderBytes = 816;

// A record block is this marker, the size of the rest of the file, the image's count of zero runs,
// a line of text and a checksum. No text contains the marker's null character.
constexpr std::string_view kRecordMarker = "\0moblur-record "sv;
constexpr std::size_t kRecordFieldDigits = 12;
// A lost disk sector of 512 bytes contains one such run, wherever it starts.
constexpr std::size_t kZeroRunBytes = 256;

std::size_t count_zero_runs(std::string_view bytes) {
  std::size_t count = 0;
  for (; bytes.size() >= kZeroRunBytes; bytes.remove_prefix(kZeroRunBytes))
    count +=
        bytes.substr(0, kZeroRunBytes).find_first_not_of('\0') == std::string_view::npos ? 1 : 0;
  return count;
}

// Removes a number from the front of `bytes`.
std::size_t take_record_field(std::string_view& bytes) {
  const std::string_view digits = bytes.substr(0, kRecordFieldDigits);
  bytes.remove_prefix(digits.size());
  std::size_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

bool is_dpx(std::string_view bytes) {
  return bytes.size() >= kDpxHeaderBytes &&
         (bytes.starts_with("SDPX") || bytes.starts_with("XPDS"));
}

std::uint32_t get_integer(std::string_view field, bool is_big_endian) {
  std::uint32_t value = 0;
  for (std::size_t i = 0; i < field.size(); ++i)
    value = value << 8 | static_cast<std::uint8_t>(field[is_big_endian ? i : field.size() - 1 - i]);
  return value;
}

std::string encode_integer(std::size_t value, std::size_t byte_count, bool is_big_endian) {
  std::string field;
  for (; field.size() < byte_count; value >>= 8) field += static_cast<char>(value & 255);
  if (is_big_endian) std::ranges::reverse(field);
  return field;
}

void set_dpx_field(std::string& bytes, std::size_t offset, std::size_t size, std::size_t value) {
  bytes.replace(offset, size, encode_integer(value, size, bytes.starts_with("SDPX")));
}

std::string read_bytes(std::ifstream& file, std::size_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

std::string make_png_chunk(std::string_view type, std::string_view data) {
  const std::string body = fmt::format("{}{}", type, data);
  return encode_integer(data.size(), 4, true) + body +
         encode_integer(libdeflate_crc32(0, body.data(), body.size()), kPngCrcBytes, true);
}

}  // namespace

std::optional<CodePoints> read_png_code_points(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (read_bytes(file, 0, kPngSignature.size()) != kPngSignature) return std::nullopt;
  for (std::size_t offset = kPngHeaderBytes;;) {
    const std::string header = read_bytes(file, offset, kPngChunkHeaderBytes);
    if (!file || header.ends_with("IDAT")) return std::nullopt;
    offset += kPngChunkHeaderBytes;
    if (header.ends_with("cICP")) {
      const std::string data = read_bytes(file, offset, 4);
      return CodePoints{data[0] & 255, data[1] & 255, data[3] != 0};
    }
    offset += get_integer(header.substr(0, 4), true) + kPngCrcBytes;
  }
}

void reread_last_dpx_samples(const std::filesystem::path& path, StoredRaster& raster) {
  const std::size_t row_samples = static_cast<std::size_t>(raster.window.width()) * raster.channels;
  if (raster.description.bits != 10 || raster.channels != 4 || row_samples % 3 != 1) return;
  std::ifstream file(path, std::ios::binary);
  const std::string header = read_bytes(file, 0, kDpxHeaderBytes);
  const bool is_big_endian = header.starts_with("SDPX");
  const auto get_field = [&](std::size_t offset, std::size_t size) {
    return get_integer(header.substr(offset, size), is_big_endian);
  };
  constexpr std::uint32_t kRgba = 51;
  constexpr std::uint32_t kAbgr = 52;
  const std::uint32_t descriptor = get_field(kDpxDescriptor, 1);
  // Method A (1) pads a word's low bits, and method B (2) its high bits.
  const std::uint32_t packing = get_field(kDpxPacking, 2);
  if (!is_dpx(header) || (descriptor != kRgba && descriptor != kAbgr) || packing == 0) return;
  const std::uint32_t padding = get_field(kDpxRowPadding, 4);
  const std::size_t last_word = row_samples / 3 * 4;
  const std::size_t row_bytes = last_word + 4 + (padding == UINT32_MAX ? 0 : padding);
  for (int y = 0; y < raster.window.height(); ++y) {
    const std::size_t offset = get_field(kDpxDataOffset, 4) + y * row_bytes + last_word;
    const std::uint32_t word = get_integer(read_bytes(file, offset, 4), is_big_endian);
    raster.samples[(y + 1) * row_samples - (descriptor == kRgba ? 1 : 4)] =
        static_cast<float>(word >> (packing == 1 ? 22 : 20) & 1023) / 1023;
  }
}

void patch_encoded_header(const Description& description, std::string& bytes) {
  if (is_dpx(bytes)) {
    // By TIFF orientation. OpenImageIO's writer swaps some of these.
    constexpr std::array kDpxOrientations{0, 0, 1, 3, 2};
    set_dpx_field(bytes, kDpxOrientation, 2, kDpxOrientations.at(description.orientation));
  } else if (bytes.starts_with(kPngSignature) && description.code_points) {
    const auto [primaries, transfer, is_full_range] = *description.code_points;
    const std::array data{static_cast<char>(primaries), static_cast<char>(transfer), '\0',
                          static_cast<char>(is_full_range)};
    bytes.insert(kPngHeaderBytes, make_png_chunk("cICP", std::string_view(data)));
  } else if (bytes.ends_with(kTargaSignature) && description.alpha >= 0 &&
             description.premultiplied) {
    const std::size_t extension =
        get_integer(bytes.substr(bytes.size() - kTargaFooterBytes, 4), false);
    bytes.at(extension + kTargaAlphaTypeOffset) = kTargaPremultiplied;
  }
}

std::string add_record(std::string image, std::string_view text) {
  const bool is_png = image.starts_with(kPngSignature);
  // The block precedes a PNG's IEND chunk and a Targa's footer.
  const std::size_t offset = is_png ? std::min(image.rfind("\0\0\0\0IEND"sv), image.size())
                             : image.ends_with(kTargaSignature) && image.size() > kTargaFooterBytes
                                 ? image.size() - kTargaFooterBytes
                                 : image.size();
  const std::size_t body_size = text.size() + 1 + kBlankChecksum.size();
  if (is_dpx(image)) {
    set_dpx_field(image, kDpxFileSize, 4,
                  image.size() + kRecordMarker.size() + 2 * kRecordFieldDigits + body_size);
  }
  const std::size_t rest_size = body_size + (is_png ? kPngCrcBytes : 0) + image.size() - offset;
  const std::string block =
      fmt::format("{0}{1:0{5}}{2:0{5}}{3}\n{4}", kRecordMarker, rest_size, count_zero_runs(image),
                  text, compute_checksum(image, text), kRecordFieldDigits);
  image.insert(offset, is_png ? make_png_chunk(kPngRecordType, block) : block);
  return image;
}

RecordedFile split_record(std::string_view bytes) {
  const bool is_png = bytes.starts_with(kPngSignature);
  const std::size_t marker = bytes.rfind(kRecordMarker);
  if (marker == std::string_view::npos) return {std::string(bytes)};
  std::string_view rest = bytes.substr(marker + kRecordMarker.size());
  const std::size_t expected_size = take_record_field(rest);
  const std::size_t expected_run_count = take_record_field(rest);
  const std::string_view text = rest.substr(0, rest.find('\n'));
  const std::size_t block_end =
      text.size() + 1 + kBlankChecksum.size() + (is_png ? kPngCrcBytes : 0);
  std::string image(bytes.substr(0, marker - (is_png ? kPngChunkHeaderBytes : 0)));
  image += rest.substr(std::min(block_end, rest.size()));
  const bool is_damaged = rest.size() < std::max(expected_size, block_end) ||
                          count_zero_runs(image) > expected_run_count;
  return {std::move(image), std::string(text), is_damaged};
}

}  // namespace moblur::raster
