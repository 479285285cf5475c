#include "commands/options/color_options.h"

namespace moblur {

// These enter the fingerprint through Viewer::settings, so they do not invalidate EXR outputs.
void declare_color(Options& options, passes::ColorOptions& color) {
  options.begin_group("Color management");
  Option& config = options.add_text("--ocio-config", "FILE",
                                    "The OpenColorIO config for PNG, JPEG and other non-EXR "
                                    "outputs. By default that of $OCIO. With none, they are sRGB.",
                                    color.config);
  config.is_path = true;
  config.affects_output = false;
  options
      .add_text("--ocio-display", "NAME", "A display of the config. By default the first.",
                color.display)
      .affects_output = false;
  options
      .add_text("--ocio-view", "NAME", "A view of that display. By default the first.", color.view)
      .affects_output = false;
}

}  // namespace moblur
