#include "passes/color_space.h"

#include <OpenEXR/ImfIntAttribute.h>
#include <OpenEXR/ImfStandardAttributes.h>

#include "passes/names.h"

namespace moblur::passes {
namespace {

ColorSpace read_color_space(const Imf::Header& header) {
  ColorSpace space;
  const auto* aces = header.findTypedAttribute<Imf::IntAttribute>("acesImageContainerFlag");
  if (aces != nullptr && aces->value() == 1) space.name = "lin_ap0_scene";
  for (const char* attribute : {"colorInteropID", "arnold/color_space", "oiio:ColorSpace"}) {
    const auto* text = header.findTypedAttribute<Imf::StringAttribute>(attribute);
    // Writers use these names if the primaries are unknown.
    if (text == nullptr || contains_token("linear scene_linear unknown data",
                                          to_lower_case(remove_namespace(text->value()))))
      continue;
    if (space.name.empty()) space.name = text->value();
  }
  space.primaries = color::find_primaries(space.name);
  if (!space.primaries) space.primaries = color::find_primaries(remove_namespace(space.name));
  if (!space.primaries && Imf::hasChromaticities(header) &&
      color::compute_conversion_matrix(Imf::chromaticities(header), {}))
    space.primaries = Imf::chromaticities(header);
  return space;
}

}  // namespace

std::string remove_namespace(const std::string& name) { return name.substr(name.find(':') + 1); }

ColorSpace get_color_space(const raster::Description& description) {
  const Curve curve = description.transfer.curve;
  ColorSpace space{.is_display_referred = curve != Curve::Linear && curve != Curve::Cineon};
  // By their code in ITU-T H.273.
  const int code = description.code_points.value_or(raster::CodePoints()).primaries;
  if (code == 9) space.primaries = color::find_primaries("lin_rec2020_scene");
  if (code == 12) space.primaries = color::find_primaries("lin_p3d65_scene");
  return space;
}

ColorSpace get_color_space(const FrameFiles& render) {
  const auto [file, part] = render.locate_part(render.plan.groups[0].beauty_layer.channels[0].id);
  if (file.exr() == nullptr) return get_color_space(file.get_description());
  ColorSpace space = read_color_space(file.headers()[part]);
  // A part without a color space inherits that of the first part.
  if (space.name.empty() && !space.primaries) space = read_color_space(file.headers()[0]);
  space.path = std::filesystem::absolute(file.path()).lexically_normal();
  return space;
}

}  // namespace moblur::passes
