#include "passes/viewer.h"

#include <fmt/ranges.h>

#include <cstdlib>

#include "batch/fingerprint.h"
#include "batch/runner.h"
#include "core/image/tiles.h"
#include "io/files/plugin.h"
#include "passes/names.h"

namespace moblur::passes {
namespace {

std::string format_quoted_list(const std::vector<std::string>& names) {
  return names.empty() ? "none" : fmt::format("'{}'", fmt::join(names, "', '"));
}

// OpenColorIO's messages run over several lines.
std::string join_lines(const std::string& message) {
  const std::string line = fmt::to_string(fmt::join(split(message, '\n'), " "));
  return line.substr(0, line.find_last_not_of(". ") + 1);
}

void apply(const color::Transform& transform, std::array<Plane, 3>& rgb) {
  for_each_band(rgb[0].window(), [&](const Window& band) {
    for (int y = band.y0; y < band.y1; ++y) {
      const auto row = [&](int c) { return rgb[c].at<float>(band.x0, y); };
      transform.apply({row(0), row(1), row(2)}, band.width());
    }
  });
}

}  // namespace

template <class Use>
auto Viewer::with_error_context(Use use) const {
  try {
    return use();
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& failure) {
    throw Error(fmt::format("{}: {}. Fix the config, or disable it with --ocio-config none.",
                            label_, join_lines(failure.what())));
  }
}

Viewer::Viewer(const ColorOptions& options, Log& log) : log_(&log) {
  const char* variable = std::getenv("OCIO");
  const bool is_inherited = options.config.empty() && variable != nullptr;
  const std::string name = is_inherited ? variable : options.config;
  if (name == "none") return;
  if (name.empty()) {
    if (options.display.empty() && options.view.empty()) return;
    throw UsageError(
        "--ocio-display and --ocio-view need a config. Set $OCIO, or give --ocio-config.");
  }
  label_ = is_inherited ? name + " (from $OCIO)" : name;
  const auto* library = static_cast<const color::Library*>(
      load_plugin("color", color::kLibrarySymbol, "OpenColorIO"));
  with_error_context([&] {
    config_ = library->open(name);
    target_ = choose_target(options);
    const std::string space = config_->get_working_space();
    if (space.empty()) throw std::runtime_error("it has no role scene_linear");
    // OpenColorIO's cache ID for a config depends on inodes, which differ between farm nodes.
    settings_ =
        fmt::format(" ocio {} {} {} {}", compute_stable_hash(config_->serialize()), target_.display,
                    target_.view, config_->make_transform({space}, target_).id);
  });
}

color::DisplayView Viewer::choose_target(const ColorOptions& options) const {
  const std::vector<std::string> displays = config_->list_displays();
  if (displays.empty()) throw std::runtime_error("it has no display");
  const std::string display = options.display.empty() ? displays[0] : options.display;
  const std::vector<std::string> views = config_->list_views(display);
  if (views.empty()) {
    throw UsageError(fmt::format("{}: it has no display '{}'. Give --ocio-display one of {}.",
                                 label_, display, format_quoted_list(displays)));
  }
  color::DisplayView target{display, options.view.empty() ? views[0] : options.view};
  if (!config_->has_view(target)) {
    throw UsageError(
        fmt::format("{}: its display '{}' has no view '{}'. Give --ocio-view one of {}.", label_,
                    display, target.view, format_quoted_list(views)));
  }
  return target;
}

// Looks up the name, then an alias with the same primaries, and finally any known space that a
// matrix can convert to.
std::optional<color::InputSpace> Viewer::find_space_by_header(const ColorSpace& space) const {
  for (const std::string& name : {space.name, remove_namespace(space.name)}) {
    if (const std::string found = config_->find_space_by_name(name); !found.empty())
      return {{found}};
  }
  if (!space.primaries) return std::nullopt;
  std::optional<color::InputSpace> input_space;
  for (const color::KnownSpace& known : color::get_known_spaces()) {
    const auto matrix = color::compute_conversion_matrix(*space.primaries, known.primaries);
    for (const std::string& name : known.names) {
      const std::string found = config_->find_space_by_name(name);
      if (found.empty() || !matrix) continue;
      if (matrix == color::kIdentity) return {{found}};
      if (!input_space) input_space = {found, *matrix};
    }
  }
  return input_space;
}

color::InputSpace Viewer::choose_input_space(const ColorSpace& space) const {
  const auto log_choice = [&](color::InputSpace input_space, const std::string& reason) {
    log_->note(
        fmt::format("the image is {} '{}', {}, and shown in the view '{}' for '{}'.",
                    input_space.matrix == color::kIdentity ? "interpreted as" : "converted to",
                    input_space.space, reason, target_.view, target_.display));
    return input_space;
  };
  if (const auto input_space = find_space_by_header(space))
    return log_choice(*input_space, "by its header");
  if (!space.name.empty() || space.primaries) {
    log_->note(fmt::format("the config has no color space for the header's {}.",
                           space.name.empty() ? "chromaticities" : "'" + space.name + "'"));
  }
  const std::string rule_space =
      space.path.empty() ? "" : config_->find_space_by_file_rule(space.path);
  return rule_space.empty()
             ? log_choice({config_->get_working_space()}, "the config's working space")
             : log_choice({rule_space}, "by the config's file rules");
}

Viewing Viewer::make_viewing(const ColorSpace& space, const Window& window) const {
  Viewing viewing{.window = window};
  if (space.primaries)
    viewing.to_rec709 = color::compute_conversion_matrix(*space.primaries, {}).value();
  if (config_ && !space.is_display_referred) {
    viewing.view_transform =
        std::bind_front(apply, with_error_context([&] {
                          return config_->make_transform(choose_input_space(space), target_);
                        }));
  } else if (log_ != nullptr && !space.name.empty() && !space.primaries) {
    log_->note(
        fmt::format("the color space '{}' is shown as linear Rec. 709. Give --ocio-config a "
                    "config that has it.",
                    space.name));
  }
  return viewing;
}

Viewer make_viewer(const Input& input, const std::filesystem::path& output,
                   const ColorOptions& options, Log& log) {
  const bool is_for_display = raster::is_raster_path(output) &&
                              !raster::has_same_format(input.patterns.main.text(), output);
  return is_for_display ? Viewer(options, log) : Viewer();
}

}  // namespace moblur::passes
