#include "io/files/checksum.h"

#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <span>

#include "io/files/file_status.h"

namespace moblur {
namespace {

std::uint32_t update_crc(std::uint32_t crc, std::span<const char> bytes) {
  return bytes.empty() ? crc : libdeflate_crc32(crc, bytes.data(), bytes.size());
}

std::string format_checksum(std::uint32_t crc) { return fmt::format("crc:{:08x}", crc); }

// `text` and `replacement` have the same length.
void replace_all(std::span<char> bytes, std::string_view text, std::string_view replacement) {
  char* const end = bytes.data() + bytes.size();
  for (void* at = bytes.data();
       (at = ::memmem(at, end - static_cast<char*>(at), text.data(), text.size())) != nullptr;)
    at = std::ranges::copy(replacement, static_cast<char*>(at)).out;
}

}  // namespace

void embed_checksum(EncodedFile& file) {
  std::vector<char>& head = file.pieces.front();
  if (!std::string_view(head).contains(kBlankChecksum)) return;
  replace_all(head, kBlankChecksum,
              format_checksum(std::ranges::fold_left(file.pieces, 0U, update_crc)));
}

bool verify_checksum(const std::filesystem::path& path, std::string_view text) {
  const std::string_view expected =
      text.substr(std::min(text.find("crc:"), text.size()), kBlankChecksum.size());
  if (expected.size() < kBlankChecksum.size()) return false;
  std::ifstream file(path, std::ios::binary);
  if (!file) throw_if_out_of_descriptors(path);
  constexpr std::size_t kBlockBytes = 1 << 18;
  std::vector<char> buffer(kBlockBytes);
  std::uint32_t crc = 0;
  // The end of each block is carried into the next, since a checksum may span the two.
  for (std::size_t carry_bytes = 0; file;) {
    file.read(&buffer[carry_bytes], static_cast<std::streamsize>(kBlockBytes - carry_bytes));
    const std::span block(buffer.data(), carry_bytes + file.gcount());
    replace_all(block, expected, kBlankChecksum);
    carry_bytes = file ? expected.size() : 0;
    crc = update_crc(crc, block.first(block.size() - carry_bytes));
    std::ranges::copy(block.last(carry_bytes), buffer.begin());
  }
  return format_checksum(crc) == expected;
}

std::string compute_checksum(std::string_view first, std::string_view second) {
  return format_checksum(update_crc(update_crc(0, first), second));
}

}  // namespace moblur
