#include "batch/fingerprint.h"

#include <fmt/format.h>

namespace moblur {

std::uint64_t compute_stable_hash(const std::string& text) {
  // 64-bit FNV-1a. Unlike std::hash, it is the same on every machine and in every release.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return hash;
}

std::string make_fingerprint(const std::string& description) {
  return fmt::format("1:{:016x}", compute_stable_hash(description));
}

}  // namespace moblur
