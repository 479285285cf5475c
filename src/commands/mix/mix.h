#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "commands/mix/plate.h"

// The accumulator behind trail and average. Its result replaces the pixels of one source plate.
namespace moblur {

class Mixer {
 public:
  virtual ~Mixer() = default;

  // The three getters may be called concurrently.
  // Returns the range of source frames for output frame `frame`.
  virtual FrameRange get_source_range(int frame) const = 0;
  // Returns the source frame that supplies the output's header and data layers.
  virtual int get_template_frame(int frame) const = 0;
  // Returns the shutter to record in the output's header.
  virtual std::optional<Shutter> get_shutter(int frame) const = 0;

  // See Fold::add. Returns the number of NaN or infinite samples.
  virtual std::int64_t add(int frame, int source, std::span<const Plane> radiance,
                           bool restart) = 0;
  virtual std::vector<Plane> result() const = 0;
};

// Adjusts `options` for the output format, and returns the input of each view.
std::vector<passes::Input> find_plates(PlateOptions& options);

// Returns a job without `sources`. It refers to `options`, `inputs`, `mixer` and `log`.
Job make_mix_job(const PlateOptions& options, const std::vector<passes::Input>& inputs,
                 const std::vector<int>& frames, Mixer& mixer, Log& log);

}  // namespace moblur
