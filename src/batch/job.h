#pragma once

// The interface between a command and the batch runner. Each source frame is loaded once; output
// frames are then processed and written. The three stages overlap, so a job's functions run
// concurrently unless noted. An exception fails the affected frames.

#include <any>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "batch/log.h"
#include "batch/provenance.h"
#include "io/files/atomic_file.h"
#include "io/sequence/frame_list.h"
#include "io/sequence/pattern.h"

namespace moblur {

// How a frame handles an unavailable neighbor.
enum class NeighborPolicy : std::uint8_t {
  Auto,  // fails if it is missing or unreadable; skips it if incompatible
  Off,
  Require,    // fails
  Available,  // skips it
};

// The source frames that one output frame depends on.
struct FrameDependencies {
  // All of the job's sources in this range are required.
  FrameRange sources;
  // Ascending. Job::neighbors sets the policy for unavailable ones.
  std::vector<int> neighbors;
  // Neighbors past the ends of the shot on disk, which may not be rendered yet.
  std::vector<int> possible_neighbors;
};

// The state of one output frame being processed. `Source` is the type that Job::load returns.
class FrameContext {
 public:
  virtual ~FrameContext() = default;

  template <class Source>
  const Source& source() {
    return std::any_cast<const Source&>(*find(frame));
  }
  // Returns null if frame `number` is missing, damaged, disabled or not a dependency.
  template <class Source>
  const Source* neighbor(int number) {
    return std::any_cast<Source>(find(number));
  }
  // Skips a neighbor that loaded but is incompatible. Throws Error if it is required.
  virtual void skip_neighbor(int neighbor, const std::string& cause) = 0;

  int frame = 0;
  // Warnings and report values are stored in the output files, so they must contain no directory.
  Log log;
  std::map<std::string, ReportValue> report_values;
  // The value of Fold::result, if the job has a fold.
  std::any folded;

 private:
  virtual const std::any* find(int number) = 0;
};

// A streaming reduction, for outputs whose sources do not all fit in memory. Each source is
// accumulated and then freed. Calls are serialized, with frames and sources in ascending order.
struct Fold {
  // `restart` is true for the first source of a new accumulation.
  std::function<void(int frame, int source, const std::any& loaded, bool restart)> add;
  // Called after a frame's last source. Later calls of `add` must not change what it returned.
  std::function<std::any(int frame)> result;
  // Whether the accumulator carries over between output frames, as in a trail. It then restarts
  // only at a frame whose sources do not include the last one added.
  bool continues = false;
};

// Encodes one output file with its provenance. It runs after the FrameContext and its sources are
// freed, so capture by value.
using EncodeStep = std::function<EncodedFile(const Provenance&)>;

struct Job {
  // Source frame n consists of inputs[i].path(n): the main file, then separate passes and other
  // views. These files are part of the fingerprint and are never overwritten.
  std::vector<FilePattern> inputs;
  // Inputs that only output frame n reads, such as masks. A missing one fails that frame.
  std::vector<FilePattern> frame_inputs;
  // Lists the files that `source` refers to, such as manifests. They count as inputs, but may be
  // absent. Optional. It may outlive the job.
  std::function<std::vector<std::filesystem::path>(int source)> list_references;
  // Output frame n consists of outputs[i].path(n).
  std::vector<FilePattern> outputs;
  // The output frames, ascending.
  std::vector<int> frames;
  // The source frames, ascending. FrameDependencies::sources selects from these.
  std::vector<int> sources;
  // The command and its options, which the session fills in.
  std::string options;
  // Other state that determines the outputs, such as a measured encoding.
  std::string settings;
  NeighborPolicy neighbors = NeighborPolicy::Auto;
  // Whether the user gave the shot's range. Otherwise a missing source may reappear.
  bool is_range_final = false;
  // For the report and the log: the input's encoding, and a summary of the layer actions.
  std::string encoding;
  std::string summary;

  // Unset if there are no inputs.
  std::function<FrameDependencies(int frame)> get_dependencies;
  std::function<std::any(int source)> load;
  // Estimates a source's memory use without loading it. Optional.
  std::function<std::int64_t(int source)> estimate_source_bytes;
  Fold fold;  // optional
  std::function<std::vector<EncodeStep>(FrameContext& context)> process;
};

}  // namespace moblur
