#include "passes/manifest.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <functional>
#include <nlohmann/json.hpp>

#include "io/files/file_status.h"
#include "moblur/error.h"
#include "passes/layer_classification.h"

namespace moblur::passes {
namespace {

constexpr std::int64_t kMaxManifestBytes = 256 << 20;

// MurmurHash3, x86, 32 bits, with a seed of 0.
std::uint32_t compute_murmur3(std::string_view text) {
  std::uint32_t hash = 0;
  for (std::size_t offset = 0; offset < text.size(); offset += 4) {
    const std::string_view bytes = text.substr(offset, 4);
    std::uint32_t word = 0;
    std::memcpy(&word, bytes.data(), bytes.size());
    hash ^= std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U;
    if (bytes.size() == 4) hash = std::rotl(hash, 13) * 5 + 0xe6546b64U;
  }
  hash ^= static_cast<std::uint32_t>(text.size());
  hash = (hash ^ hash >> 16) * 0x85ebca6bU;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
  return hash ^ hash >> 16;
}

// An ID's exponent must not make it denormal, infinite or NaN.
std::uint32_t to_id(std::uint32_t hash) {
  const std::uint32_t exponent = hash >> 23 & 255;
  return exponent == 0 || exponent == 255 ? hash ^ 1U << 23 : hash;
}

// Accepts only a JSON object whose values are hashes of `min_digits` to 8 hexadecimal digits. The
// specification has 8, and some writers omit leading zeros.
std::optional<Manifest> parse_manifest(std::string_view text, std::size_t min_digits) {
  const auto json = nlohmann::json::parse(text, nullptr, false);
  if (!json.is_object()) return std::nullopt;
  Manifest manifest;
  for (const auto& [name, value] : json.items()) {
    const auto* digits = value.get_ptr<const std::string*>();
    if (digits == nullptr || digits->size() < min_digits || digits->size() > 8) return std::nullopt;
    std::uint32_t hash = 0;
    const char* const end = digits->data() + digits->size();
    if (std::from_chars(digits->data(), end, hash, 16).ptr != end) return std::nullopt;
    manifest.emplace_hint(manifest.end(), name, to_id(hash));
  }
  return manifest;
}

std::optional<std::string> read_manifest_text(const std::filesystem::path& path) {
  const std::optional<FileStatus> status = get_file_status(path);
  if (!status || !status->is_regular || status->version.size == 0) return std::nullopt;
  if (status->version.size > kMaxManifestBytes) {
    throw Error(fmt::format("{}: the Cryptomatte manifest is past the limit of {} MB.",
                            path.string(), kMaxManifestBytes >> 20));
  }
  std::string text = read_whole_file(path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

// `key` is the prefix of the Cryptomatte's attribute names.
std::optional<Manifest> find_manifest(const FileLayout& file, const std::string& key) {
  const auto embedded = file.attributes.find(key + "manifest");
  if (embedded != file.attributes.end() && !embedded->second.empty())
    return parse_manifest(embedded->second, 1);
  const auto name = file.attributes.find(key + "manif_file");
  if (name == file.attributes.end()) return std::nullopt;
  return read_manifest_text(std::filesystem::path(file.path).parent_path() / name->second)
      .and_then(std::bind_back(parse_manifest, 1));
}

}  // namespace

std::uint32_t compute_id(std::string_view name) { return to_id(compute_murmur3(name)); }

bool is_manifest_file_attribute(std::string_view attribute) {
  return attribute.starts_with("cryptomatte/") && attribute.ends_with("/manif_file");
}

std::optional<std::string> read_manifest_file(const std::filesystem::path& path) {
  std::optional<std::string> text = read_manifest_text(path);
  if (!text || parse_manifest(*text, 8)) return text;
  throw Error(fmt::format(
      "{}: it is not a Cryptomatte manifest; expected a JSON object of 8-digit hexadecimal hashes. "
      "Correct it, or the manif_file attribute that names it.",
      path.string()));
}

std::vector<CryptomatteLayers> list_cryptomattes(const FileLayout& file) {
  std::vector<CryptomatteLayers> all;
  for (const Layer& layer : list_layers(file, FileRole::Main)) {
    const std::optional<std::string> name = find_cryptomatte_name(layer, file);
    if (!name) continue;
    auto existing = std::ranges::find_if(all, [&](const CryptomatteLayers& cryptomatte) {
      return cryptomatte.name == name && cryptomatte.ranks[0].view == layer.view;
    });
    if (existing == all.end()) existing = all.insert(existing, {*name});
    existing->ranks.push_back(layer);
    if (existing->manifest && !existing->manifest->empty()) continue;
    if (const auto key = find_cryptomatte_key(layer, file))
      existing->manifest = find_manifest(file.get_part_owner(layer.channels[0].id.part), *key);
  }
  return all;
}

}  // namespace moblur::passes
