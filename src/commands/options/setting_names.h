#pragma once

#include <fmt/format.h>

#include <string>

#include "core/decode/encoding.h"
#include "moblur/blur.h"

// The names of the blur's settings, on the command line and in headers.
namespace moblur {

inline constexpr Names<Method, 2> kMethodNames{
    {{"layered", Method::Layered}, {"classic", Method::Classic}}};
inline constexpr Names<LightMotion, 2> kLightMotionNames{
    {{"auto", LightMotion::Auto}, {"off", LightMotion::Off}}};
inline constexpr Names<ShutterPhase, 3> kPhaseNames{
    {{"center", ShutterPhase::Center}, {"start", ShutterPhase::Start}, {"end", ShutterPhase::End}}};
inline constexpr Names<ShutterShape, 4> kShapeNames{{{"box", ShutterShape::Box},
                                                     {"triangle", ShutterShape::Triangle},
                                                     {"gaussian", ShutterShape::Gaussian},
                                                     {"trapezoid", ShutterShape::Trapezoid}}};

inline std::string format_phase(const Shutter& shutter) {
  return shutter.offset_frames != 0 ? fmt::to_string(shutter.offset_frames)
                                    : std::string(get_name(shutter.phase, kPhaseNames));
}

}  // namespace moblur
