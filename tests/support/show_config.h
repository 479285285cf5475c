#pragma once

#include <cmath>
#include <string>

// A small OpenColorIO config whose results have closed forms. Its reference is linear Rec. 709.
namespace moblur::test {

// The transform of the default view, Film, for a value in the reference space.
inline double apply_film_view(double radiance) { return std::sqrt(radiance / 4); }

// The working space holds half of the reference's values, and the space of the file rule a third.
inline const std::string kShowConfig = R"(ocio_profile_version: 2
search_path: .
roles: {default: Raw, scene_linear: Half}
file_rules:
  - !<Rule> {name: plates, colorspace: Third, pattern: "*_plate*", extension: exr}
  - !<Rule> {name: Default, colorspace: default}
displays:
  Monitor:
    - !<View> {name: Film, colorspace: Film}
    - !<View> {name: Plain, colorspace: Linear}
    - !<View> {name: Graded, colorspace: Graded}
  Cinema:
    - !<View> {name: Dim, colorspace: Third}
colorspaces:
  - !<ColorSpace> {name: Raw, isdata: true}
  - !<ColorSpace> {name: Linear, aliases: [lin_rec709_scene]}
  - !<ColorSpace>
    name: Half
    to_scene_reference: !<MatrixTransform> {matrix: [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 1]}
  - !<ColorSpace>
    name: Third
    aliases: [show_third, Linear Rec.2020]
    to_scene_reference: !<MatrixTransform> {matrix: [3, 0, 0, 0, 0, 3, 0, 0, 0, 0, 3, 0, 0, 0, 0, 1]}
  - !<ColorSpace>
    name: Film
    to_scene_reference: !<GroupTransform>
      children:
        - !<ExponentTransform> {value: [2, 2, 2, 1]}
        - !<MatrixTransform> {matrix: [4, 0, 0, 0, 0, 4, 0, 0, 0, 0, 4, 0, 0, 0, 0, 1]}
  - !<ColorSpace>
    name: Graded
    from_scene_reference: !<FileTransform> {src: grade.cube}
)";

}  // namespace moblur::test
