#pragma once

#include <cstdint>
#include <string>

namespace moblur {

std::uint64_t compute_stable_hash(const std::string& text);

// Returns the hash of `description`, prefixed with the fingerprint format's version.
std::string make_fingerprint(const std::string& description);

}  // namespace moblur
