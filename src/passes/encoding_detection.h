#pragma once

#include <string>
#include <vector>

#include "batch/log.h"
#include "passes/frame_files.h"

namespace moblur::passes {

// The encoding of a sequence's passes, and the evidence for it.
struct EncodingDetection {
  std::string renderer;  // the preset's name; empty until one is chosen
  std::string renderer_evidence;
  Calibration calibration;
};

// Sets the convention of all `inputs` from `options`, from the header of `first`, and if necessary
// by measuring the first input. `first` must be a planned frame of that input.
EncodingDetection detect_encoding(const FrameFiles& first, const InputOptions& options,
                                  std::vector<Input>& inputs);

// As detect_encoding, for a command that needs motion. It plans `first`, throws Error if no motion
// is available, and logs what was measured or assumed.
void resolve_encoding(FrameFiles& first, const InputOptions& options, std::vector<Input>& inputs,
                      Log& log);

// Returns the command-line options that reproduce the decoding.
std::string format_encoding_flags(const Input& input);

}  // namespace moblur::passes
