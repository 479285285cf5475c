#include "io/files/plugin.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "io/files/file_status.h"
#include "moblur/error.h"

namespace moblur {

const void* load_plugin(const char* name, const char* symbol, const char* library) {
  const auto program_directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::string file_name = fmt::format("moblur-{}" MOBLUR_PLUGIN_SUFFIX, name);
  // Beside the program in a build tree, and among the libraries once installed.
  auto file = program_directory / file_name;
  if (!exists(file)) file = program_directory / MOBLUR_PLUGIN_DIRECTORY / file_name;
  void* plugin = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const void* found = plugin == nullptr ? nullptr : ::dlsym(plugin, symbol);
  if (found == nullptr) {
    throw_if_out_of_descriptors(file);
    throw Error(
        fmt::format("cannot load the {} plug-in: {}. Reinstall moblur with its plug-ins and {}.",
                    name, ::dlerror(), library));
  }
  return found;
}

}  // namespace moblur
