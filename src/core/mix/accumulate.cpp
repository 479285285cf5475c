#include "moblur/accumulate.h"

#include <fmt/format.h>

#include <cmath>

#include "core/image/nonfinite.h"
#include "core/image/transform.h"
#include "moblur/error.h"

namespace moblur {

std::int64_t AccumulationBuffer::mix(std::span<const Plane> image, float keep) {
  if (!buffer_.empty() && image.size() != buffer_.size()) {
    throw Error(fmt::format("an image of {} channels cannot be mixed with those of {} before it",
                            image.size(), buffer_.size()));
  }
  for (std::size_t i = 0; i < buffer_.size(); ++i) {
    if (bounding(buffer_[i].window(), image[i].window()).area() > kMaxPixels) {
      throw Error(fmt::format(
          "the data windows to be mixed span over {} pixels. Crop the frames to their image.",
          kMaxPixels));
    }
  }
  buffer_.resize(image.size());
  types_.resize(image.size());
  const auto mix_sample = [keep](float history, float sample) {
    // In this form a sample that does not change keeps its bits.
    const float mixed = keep * (history - sample) + sample;
    // A fading trail stops short of the denormal numbers, which are slow on many CPUs.
    const float flushed = std::abs(mixed) < 1e-30F ? 0 : mixed;
    return std::isfinite(mixed) ? flushed : history;
  };
  std::int64_t nonfinite_count = 0;
  for (std::size_t i = 0; i < image.size(); ++i) {
    Plane& buffer = buffer_[i];
    const Window window = bounding(buffer.window(), image[i].window());
    buffer = reframed(buffer, window);
    buffer = transform_planes(SampleType::Float, mix_sample, std::move(buffer), image[i]);
    types_[i] = image[i].type();
    nonfinite_count += replace_nonfinite(image[i]).nonfinite_samples;
  }
  return nonfinite_count;
}

std::vector<Plane> AccumulationBuffer::result() const {
  std::vector<Plane> planes;
  for (std::size_t i = 0; i < buffer_.size(); ++i)
    planes.push_back(transform_planes(types_[i], std::identity(), buffer_[i]));
  return planes;
}

std::int64_t Average::add(std::span<const Plane> image, double weight) {
  if (!std::isfinite(weight) || weight <= 0) {
    throw Error(fmt::format("an image's weight is {}; expected more than 0", weight));
  }
  const double total = total_weight_ + weight;
  const std::int64_t nonfinite = buffer_.mix(image, static_cast<float>(total_weight_ / total));
  total_weight_ = total;
  return nonfinite;
}

std::vector<SubframeWeight> subframe_weights(const Shutter& shutter, int count) {
  validate(shutter);
  if (count < 1) {
    throw Error(fmt::format("{} subframes cannot span a frame; expected 1 or more", count));
  }
  // Where a shutter closes just as a slice starts, rounding must not call for that slice's render.
  constexpr double kMinExposureFraction = 1e-9;
  const auto find_slice = [&](double time) {
    return static_cast<int>(std::floor((time + 0.5) * count));
  };
  const auto integrate_until = [&](int index) {
    return shutter.cumulative(static_cast<double>(index) / count - 0.5);
  };
  const int first = find_slice(shutter.open_time());
  const int last = find_slice(shutter.close_time());
  if (first == last) return {{first, 1}};
  std::vector<SubframeWeight> weights;
  for (int index = first; index <= last; ++index) {
    const double weight = integrate_until(index + 1) - integrate_until(index);
    if (weight > kMinExposureFraction) weights.push_back({index, weight});
  }
  return weights;
}

Trail::Trail(double strength, TrailStart start)
    : strength_(strength), seeded_(start == TrailStart::Black) {
  if (std::isnan(strength) || strength < 0 || static_cast<float>(strength) >= 1) {
    throw Error(fmt::format(
        "the trail's strength is {}; expected 0 to below 1, or it would never fade", strength));
  }
}

std::int64_t Trail::add(std::span<const Plane> frame, int elapsed) {
  const double keep = seeded_ ? std::pow(strength_, elapsed) : 0;
  const std::int64_t nonfinite = buffer_.mix(frame, static_cast<float>(keep));
  seeded_ = true;
  damaged_frame_.clear();
  if (nonfinite > 0) damaged_frame_.assign(frame.begin(), frame.end());
  return nonfinite;
}

std::vector<Plane> Trail::result() const {
  std::vector<Plane> planes = buffer_.result();
  for (std::size_t i = 0; i < damaged_frame_.size(); ++i) {
    restore_nonfinite(damaged_frame_[i], planes[i].window(), planes[i]);
  }
  return planes;
}

int Trail::preroll_frames() const {
  return static_cast<int>(std::ceil(std::log(kPrerollError) / std::log(strength_)));
}

double trail_strength(double duration_s, double frames_per_second) {
  if (!(duration_s > 0 && frames_per_second > 0)) {
    throw Error(
        fmt::format("a trail cannot last {} seconds at {} frames a second; expected more than 0",
                    duration_s, frames_per_second));
  }
  return std::pow(0.01, 1 / (frames_per_second * duration_s));
}

}  // namespace moblur
