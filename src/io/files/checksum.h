#pragma once

// A CRC-32 embedded in the file that it covers, to detect corruption and edits.

#include <filesystem>
#include <string>
#include <string_view>

#include "io/files/atomic_file.h"

namespace moblur {

// The placeholder for the checksum while it is computed.
inline constexpr std::string_view kBlankChecksum = "crc:--------";

// Replaces kBlankChecksum in the file's first piece, if it is there.
void embed_checksum(EncodedFile& file);

// Whether the file has the bytes that it had when the checksum in `text` was embedded.
bool verify_checksum(const std::filesystem::path& path, std::string_view text);

// Returns the checksum of `first` followed by `second`, in the format of kBlankChecksum.
std::string compute_checksum(std::string_view first, std::string_view second);

}  // namespace moblur
