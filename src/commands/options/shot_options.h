#pragma once

// The options that name a command's files and frames.

#include "commands/options/options.h"
#include "io/sequence/shot.h"

namespace moblur {

void declare_input(Options& options, ShotRequest& request);  // IN, --frames and --shot-range
void declare_chunk(Options& options, ShotRequest& request);  // --chunk-of
void declare_frames(Options& options, const std::string& help, std::vector<int>& frames);
Option& declare_output(Options& options, const std::string& help, std::filesystem::path& output);

}  // namespace moblur
