#include "commands/options/shot_options.h"

namespace moblur {

void declare_input(Options& options, ShotRequest& request) {
  options
      .add_path("IN", "IN",
                "A file, or a sequence with ####, #, @@@@, %04d or $F4 for the frame number.",
                request.input)
      .required = true;
  declare_frames(options,
                 "The frames to process, like 1001-1100, 1-9x2,20 or -5--1. By default all that "
                 "are on disk.",
                 request.frames);
  // The range affects only a frame's dependencies, which the fingerprint already covers.
  options
      .add_parsed(
          "--shot-range", "A-B",
          "The shot's first and last frame. Files outside it are never read. By default the "
          "span of the frames on disk.",
          [&request](const std::string& text) { request.range = parse_frame_range(text); })
      .affects_output = false;
}

void declare_chunk(Options& options, ShotRequest& request) {
  options
      .add_parsed(
          "--chunk-of", "A-B",
          "The frame range of the whole farm job. A frame then fails if a frame that it needs is "
          "missing from this range or between those on disk, so it cannot differ from the others.",
          [&request](const std::string& text) { request.job = parse_frame_range(text); })
      .affects_output = false;
}

void declare_frames(Options& options, const std::string& help, std::vector<int>& frames) {
  options
      .add_parsed("--frames", "LIST", help,
                  [&frames](const std::string& text) { frames = parse_frame_list(text); })
      .affects_output = false;
}

Option& declare_output(Options& options, const std::string& help, std::filesystem::path& output) {
  Option& option = options.add_path("--output", "OUT", help, output);
  option.short_name = "-o";
  option.required = true;
  return option;
}

}  // namespace moblur
