#pragma once

#include <map>
#include <optional>

#include "batch/log.h"
#include "commands/options/options.h"
#include "moblur/shutter.h"
#include "passes/input.h"

namespace moblur {

// The exposure time of each frame of a shot.
class ShutterTiming {
 public:
  // Declares --shutter-angle, --shutter-time and --fps.
  void declare(Options& options);

  // Converts seconds to degrees, and returns the maximum angle. Without --fps, the frame rate comes
  // from the header of `input`, which may be null. Throws Error.
  double resolve(const passes::Input* input, Log& log);

  // Returns `shutter` with the angle at `frame`: linear between keys, and constant beyond them.
  Shutter evaluate(Shutter shutter, double frame) const;

 private:
  using Keys = std::map<double, double>;  // by frame

  Keys angles_deg_{{0, Shutter().angle_deg}};
  Keys times_s_;
  std::optional<double> frames_per_second_;
};

// Declares the Shutter option group. If `timing` is null, the command chooses the angle.
void declare_shutter(Options& options, Shutter& shutter, ShutterTiming* timing);

}  // namespace moblur
