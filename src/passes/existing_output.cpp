#include "passes/existing_output.h"

#include "io/files/checksum.h"
#include "io/raster/container.h"
#include "passes/attributes.h"

namespace moblur::passes {
namespace {

namespace fs = std::filesystem;

// Classifies an output whose checksum fails. If it still decodes, it may have been edited on
// purpose.
OutputState classify_changed(const fs::path& path) try {
  if (raster::is_raster_path(path)) {
    raster::read(path, Transfer());
  } else {
    const exr::Reader reader(path);
    for (int part = 0; part < std::ssize(reader.headers()); ++part) reader.read_all(part);
  }
  return OutputState::Modified;
} catch (const exr::Unsupported&) {
  return OutputState::Modified;
} catch (const Error&) {
  return OutputState::Damaged;
}

OutputStatus probe_exr(const fs::path& path) {
  const std::optional<Imf::Header> header = exr::read_first_header(path);
  const StoredMetadata metadata = header ? read_metadata(*header) : StoredMetadata();
  if (metadata.fingerprint.empty()) return {OutputState::Foreign};
  // Release 0.1.0 wrote a fingerprint alone.
  if (metadata.checksum.empty() && metadata.provenance.empty()) return {OutputState::Intact};
  if (verify_checksum(path, metadata.checksum))
    return {OutputState::Intact, parse_provenance(metadata.provenance)};
  return {metadata.has_same_attributes ? classify_changed(path) : OutputState::Modified};
}

// A truncated TIFF or Targa file lacks the Software field, but has a copy near its start.
std::string find_software(const fs::path& path, std::string_view bytes) {
  try {
    std::string software = raster::read_spec(path, Transfer()).description.software;
    if (!software.empty()) return software;
  } catch (const Error&) {
    if (!bytes.starts_with("II") && !bytes.starts_with("MM")) throw;
  }
  constexpr std::size_t kHeadBytes = 1024;
  const std::string software = format_software({});
  return bytes.substr(0, kHeadBytes).contains(software) ? software : "";
}

OutputStatus probe_raster(const fs::path& path) {
  const std::string bytes = read_whole_file(path);
  const auto [image, text, is_damaged] = raster::split_record(bytes);
  if (is_damaged) return {OutputState::Damaged};
  if (text && raster::add_record(image, *text) == bytes)
    return {OutputState::Intact, parse_provenance(*text)};
  if (text) return {classify_changed(path)};
  const std::string software = find_software(path, bytes);
  if (!software.starts_with("moblur ")) return {OutputState::Foreign};
  // Release 0.2.0 wrote its fingerprint there, with a checksum except in a PNG.
  if (software.starts_with("moblur 1:") &&
      (!software.contains("crc:") || verify_checksum(path, software)))
    return {OutputState::Intact};
  return {classify_changed(path)};
}

}  // namespace

OutputStatus probe_image(const fs::path& path) try {
  return raster::is_raster_path(path) ? probe_raster(path) : probe_exr(path);
} catch (const Error&) {
  return {OutputState::Foreign};
}

bool is_earlier_output(const PassFile& file) {
  if (find_recorded_blur(file.headers()[0])) return true;
  return file.exr() == nullptr && probe_image(file.path()).state != OutputState::Foreign;
}

}  // namespace moblur::passes
