// The only file that includes OpenColorIO. It is a plug-in, and calls nothing in the program.

#include <OpenColorIO/OpenColorIO.h>

#include <sstream>

#include "io/color/config.h"

namespace moblur::color {
namespace {

namespace ocio = OCIO_NAMESPACE;

std::string get_space_name(const ocio::ConstColorSpaceRcPtr& space) {
  return space && !space->isData() ? space->getName() : "";
}

ocio::MatrixTransformRcPtr to_transform(const Matrix& matrix) {
  std::array<double, 16> rgba{};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) rgba[4 * row + column] = matrix[row][column];
  }
  rgba.back() = 1;
  auto transform = ocio::MatrixTransform::Create();
  transform->setMatrix(rgba.data());
  return transform;
}

class OcioConfig : public Config {
 public:
  explicit OcioConfig(const std::string& name)
      : config_(ocio::Config::CreateFromFile(name.c_str())) {}

  std::string serialize() const override {
    std::ostringstream stream;
    config_->serialize(stream);
    return stream.str();
  }

  std::vector<std::string> list_displays() const override {
    std::vector<std::string> names;
    for (int i = 0; i < config_->getNumDisplays(); ++i) names.emplace_back(config_->getDisplay(i));
    return names;
  }

  std::vector<std::string> list_views(const std::string& display) const override {
    std::vector<std::string> names;
    for (int i = 0; i < config_->getNumViews(display.c_str()); ++i)
      names.emplace_back(config_->getView(display.c_str(), i));
    return names;
  }

  bool has_view(const DisplayView& target) const override {
    return *config_->getDisplayViewColorSpaceName(target.display.c_str(), target.view.c_str()) != 0;
  }

  std::string find_space_by_name(const std::string& name) const override {
    if (name.empty()) return "";
    if (const auto space = config_->getColorSpace(name.c_str())) return get_space_name(space);
#if OCIO_VERSION_HEX >= 0x02050000
    for (int i = 0; i < config_->getNumColorSpaces(); ++i) {
      const auto space = config_->getColorSpace(config_->getColorSpaceNameByIndex(i));
      if (space->getInteropID() == name) return get_space_name(space);
    }
#endif
    return "";
  }

  std::string find_space_by_file_rule(const std::string& path) const override {
    if (config_->filepathOnlyMatchesDefaultRule(path.c_str())) return "";
    return find_space_by_name(config_->getColorSpaceFromFilepath(path.c_str()));
  }

  std::string get_working_space() const override {
    std::string role = find_space_by_name(ocio::ROLE_SCENE_LINEAR);
    if (!role.empty()) return role;
    const auto rules = config_->getFileRules();
    return find_space_by_name(rules->getColorSpace(rules->getNumEntries() - 1));
  }

  // OpenColorIO caches the processors.
  Transform make_transform(const InputSpace& entry, const DisplayView& target) const override {
    const auto view = ocio::DisplayViewTransform::Create();
    view->setSrc(entry.space.c_str());
    view->setDisplay(target.display.c_str());
    view->setView(target.view.c_str());
    const auto steps = ocio::GroupTransform::Create();
    steps->appendTransform(to_transform(entry.matrix));
    steps->appendTransform(view);
    const auto processor = config_->getProcessor(steps);
    return {processor->getCacheID(), [cpu = processor->getDefaultCPUProcessor()](
                                         const std::array<float*, 3>& rgb, int count) {
              ocio::PlanarImageDesc row(rgb[0], rgb[1], rgb[2], nullptr, count, 1);
              cpu->apply(row);
            }};
  }

 private:
  ocio::ConstConfigRcPtr config_;
};

std::unique_ptr<const Config> open(const std::string& name) {
  return std::make_unique<OcioConfig>(name);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Library moblur_color_library{open};

}  // namespace moblur::color
