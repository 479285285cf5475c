#pragma once

// Recognizes the files that moblur has written.

#include <filesystem>

#include "batch/output_guard.h"
#include "passes/pass_file.h"

namespace moblur::passes {

// An OutputGuard::Probe for EXR files and raster images.
OutputStatus probe_image(const std::filesystem::path& path);

// Whether it is a blurred file, or any image that moblur wrote.
bool is_earlier_output(const PassFile& file);

}  // namespace moblur::passes
