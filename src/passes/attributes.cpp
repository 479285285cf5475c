#include "passes/attributes.h"

#include <OpenEXR/ImfChannelList.h>
#include <OpenEXR/ImfFloatAttribute.h>
#include <OpenEXR/ImfIntAttribute.h>
#include <OpenEXR/ImfRationalAttribute.h>
#include <OpenEXR/ImfStringAttribute.h>
#include <fmt/format.h>

#include <algorithm>

#include "batch/fingerprint.h"
#include "io/exr/limits.h"
#include "io/files/checksum.h"
#include "moblur/error.h"
#include "passes/manifest.h"
#include "passes/names.h"

namespace moblur::passes {
namespace {

namespace fs = std::filesystem;

// Stays 1 for as long as the attributes keep their meaning. New ones may be added.
constexpr int kRecordFormat = 1;
constexpr const char* kOpenAttribute = "moblur:shutterOpen";
constexpr const char* kCloseAttribute = "moblur:shutterClose";
constexpr const char* kFingerprintAttribute = "moblur:stamp";
constexpr const char* kProvenanceAttribute = "moblur:provenance";
// Holds the hash of the other attributes, and the checksum of the file.
constexpr const char* kChecksumAttribute = "moblur:seal";

// These describe one part's storage or contents, and not the file.
constexpr std::string_view kPerPartAttributes =
    "tiles view name type chunkCount dwaCompressionLevel";
constexpr std::string_view kPixelDependentAttributes =
    "preview oiio:SHA-1 oiio:AverageColor oiio:ConstantColor";

template <class T>
void set_attribute(Imf::Header& header, const std::string& name, const T& value) {
  header.erase(name);
  header.insert(name, Imf::TypedAttribute<T>(value));
}

// Returns an empty string if the attribute is missing or has another type.
std::string get_string_attribute(const Imf::Header& header, const std::string& name) {
  const auto* text = header.findTypedAttribute<Imf::StringAttribute>(name);
  return text == nullptr ? "" : text->value();
}

std::vector<std::string> list_attribute_names(const Imf::Header& header) {
  std::vector<std::string> names;
  for (auto attribute = header.begin(); attribute != header.end(); ++attribute)
    names.emplace_back(attribute.name());
  return names;
}

// A program that saves a file again adds, drops or changes some attribute.
std::string hash_attributes(const Imf::Header& header) {
  std::string description;
  for (const std::string& name : list_attribute_names(header)) {
    if (name != kChecksumAttribute && !contains_token(kPerPartAttributes, name))
      description += name + "=" + get_string_attribute(header, name) + "\n";
  }
  return fmt::format("{:016x} ", compute_stable_hash(description));
}

// Blender writes its identifying attributes to the first part only, which the output may omit.
void inherit_from_first(Imf::Header& header, const Imf::Header& first) {
  for (const std::string& name : list_attribute_names(first)) {
    if (header.find(name) == header.end() && !contains_token(kPerPartAttributes, name) &&
        !contains_token(kPixelDependentAttributes, name) &&
        !is_data_marker(name, get_string_attribute(first, name))) {
      header.insert(name, first[name]);
    }
  }
}

// A Cryptomatte's attributes are cryptomatte/KEY/name and others under that key.
void drop_absent_cryptomattes(const exr::Reader& input, std::vector<exr::Part>& parts) {
  // A layer may be named in its channels or by its part.
  const auto list_layer_names = [](const Imf::Header& header,
                                   const std::vector<exr::Channel>& written) {
    std::string names = get_string_attribute(header, "name");
    for (const exr::Channel& channel : written) names += "\n" + channel.name;
    for (auto channel = header.channels().begin();
         written.empty() && channel != header.channels().end(); ++channel) {
      names += "\n" + std::string(channel.name());
    }
    return names + "\n";
  };
  std::string before;
  std::string after;
  for (const Imf::Header& header : input.headers()) before += list_layer_names(header, {});
  for (const exr::Part& part : parts) after += list_layer_names(part.header, part.channels);
  for (exr::Part& part : parts) {
    const std::vector<std::string> names = list_attribute_names(part.header);
    for (const std::string& name : names) {
      if (!matches("cryptomatte/*/name", name)) continue;
      const std::string first_rank = get_string_attribute(part.header, name) + "00";
      if (!before.contains(first_rank) || after.contains(first_rank)) continue;
      for (const std::string& other : names) {
        if (other.starts_with(name.substr(0, name.rfind('/') + 1))) part.header.erase(other);
      }
    }
  }
}

// Embeds sidecar manifests in `header`. One that is too large is referenced by a path relative to
// the output's directory.
void embed_manifests(Imf::Header& header, const fs::path& input, const fs::path& output, int frame,
                     Log& log) {
  for (const std::string& name : list_attribute_names(header)) {
    if (!is_manifest_file_attribute(name)) continue;
    const std::string embedded = name.substr(0, name.rfind('/')) + "/manifest";
    const std::string stated_path = get_string_attribute(header, name);
    if (stated_path.empty()) continue;
    if (!get_string_attribute(header, embedded).empty()) {
      header.erase(name);
      continue;
    }
    const fs::path path = input.parent_path() / stated_path;
    const std::optional<std::string> json = read_manifest_file(path);
    if (!json) {
      log.warn(
          WarningCode::ManifestMissing, {frame},
          fmt::format("{}: the Cryptomatte's manifest is missing, so its names will not resolve.",
                      stated_path));
    } else if (std::ssize(*json) < exr::kMaxHeaderBytes / 4) {
      set_attribute(header, embedded, *json);
      header.erase(name);
    } else {
      set_attribute(header, name, fs::relative(path, fs::absolute(output).parent_path()).string());
    }
  }
}

void record_blur(const RecordedBlur& blur, Imf::Header& header) {
  set_attribute(header, "moblur:format", kRecordFormat);
  set_attribute(header, kOpenAttribute, blur.open);
  set_attribute(header, kCloseAttribute, blur.close);
  set_attribute<std::string>(header, "moblur:version", MOBLUR_VERSION);
}

RecordedBlur to_recorded_blur(const Shutter& shutter) {
  return {static_cast<float>(shutter.open_time()), static_cast<float>(shutter.close_time())};
}

// A shutter of zero duration changes no pixels, so the input's recorded blur still applies.
bool keeps_earlier_blur(const OutputMetadata& metadata) {
  return metadata.earlier_blur && (!metadata.shutter || metadata.shutter->duration() == 0);
}

void record_shutter(const Shutter& shutter, std::vector<exr::Part>& parts) {
  Imf::Header& first = parts[0].header;
  const auto* rate = first.findTypedAttribute<Imf::RationalAttribute>("framesPerSecond");
  for (exr::Part& part : parts) {
    Imf::Header& header = part.header;
    if (&header == &first || header.find("shutterAngle") != header.end()) {
      set_attribute(header, "shutterAngle", static_cast<float>(shutter.angle_deg));
    }
    if (header.find("expTime") == header.end()) continue;
    header.erase("expTime");
    if (rate != nullptr && rate->value().n > 0)
      set_attribute(header, "expTime", static_cast<float>(shutter.duration() / rate->value()));
  }
  record_blur(to_recorded_blur(shutter), first);
}

}  // namespace

void carry_over_attributes(const exr::Reader& input, std::vector<exr::Part>& parts,
                           const fs::path& output, int frame, Log& log) {
  inherit_from_first(parts[0].header, input.headers()[0]);
  drop_absent_cryptomattes(input, parts);
  for (exr::Part& part : parts) {
    embed_manifests(part.header, input.path(), output, frame, log);
    if (part.channels.empty()) continue;
    for (const std::string& name : split(kPixelDependentAttributes, ' ')) part.header.erase(name);
  }
}

void add_metadata(const OutputMetadata& metadata, const Provenance& provenance,
                  std::vector<exr::Part>& parts) {
  Imf::Header& header = parts[0].header;
  if (!keeps_earlier_blur(metadata)) {
    if (metadata.shutter) record_shutter(*metadata.shutter, parts);
    for (const auto& [name, text] : metadata.texts) set_attribute(header, name, text);
  } else if (!find_recorded_blur(header)) {
    record_blur(*metadata.earlier_blur, header);
  }
  set_attribute(header, kFingerprintAttribute, provenance.fingerprint);
  set_attribute(header, kProvenanceAttribute, to_json(provenance));
  set_attribute(header, kChecksumAttribute, hash_attributes(header) + std::string(kBlankChecksum));
}

std::string format_software(const OutputMetadata& metadata) {
  const auto [open, close] = keeps_earlier_blur(metadata) ? *metadata.earlier_blur
                             : metadata.shutter           ? to_recorded_blur(*metadata.shutter)
                                                          : RecordedBlur();
  return "moblur " MOBLUR_VERSION +
         (open == close ? "" : fmt::format(" blur {:.4g} {:.4g}", open, close));
}

StoredMetadata read_metadata(const Imf::Header& header) {
  const std::string checksum = get_string_attribute(header, kChecksumAttribute);
  return {get_string_attribute(header, kFingerprintAttribute), checksum,
          get_string_attribute(header, kProvenanceAttribute),
          checksum.starts_with(hash_attributes(header))};
}

std::optional<RecordedBlur> find_recorded_blur(const Imf::Header& header) {
  const auto* open = header.findTypedAttribute<Imf::FloatAttribute>(kOpenAttribute);
  const auto* close = header.findTypedAttribute<Imf::FloatAttribute>(kCloseAttribute);
  if (open != nullptr && close != nullptr && open->value() != close->value())
    return RecordedBlur{open->value(), close->value()};
  const std::vector<std::string> fields = split(get_string_attribute(header, "Software"), ' ');
  if (fields.size() < 2 || fields[0] != "moblur") return std::nullopt;
  // Release 0.2.0 wrote a fingerprint and no shutter.
  if (fields[1].starts_with("1:")) return to_recorded_blur(Shutter());
  if (fields.size() < 5 || fields[2] != "blur") return std::nullopt;
  return RecordedBlur{std::strtof(fields[3].c_str(), nullptr),
                      std::strtof(fields[4].c_str(), nullptr)};
}

void reject_if_blurred(const PassFile& file) {
  if (!find_recorded_blur(file.headers()[0])) return;
  throw Error(fmt::format(
      "{}: it is already blurred. Give the sharp render, or --blur-again to blur it a second time.",
      file.path().string()));
}

}  // namespace moblur::passes
