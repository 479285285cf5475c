#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/analysis/frame_pair.h"
#include "core/layered/segmentation.h"
#include "moblur/settings.h"

namespace moblur {

// A frame that the layered method takes pixels from.
struct SourceFrame {
  // For the primary source, which is drawn whole, the motion is scaled by `amount`.
  AnalyzedFrame frame;
  std::shared_ptr<const Segmentation> segmentation;
  Plane amount;
  float time = 0;                   // in frames, on the time axis of the shutter
  int index = 0;                    // among the sources; the primary one is first
  const FramePair* pair = nullptr;  // from the primary source to this one, with an alignment

  bool is_primary() const { return index == 0; }
};

// The depth of a neighbor's patch is multiplied by this, so that it sorts behind the primary
// source's at about the same depth.
inline constexpr float kNeighborDepthBias = 1.1F;

// How far beyond its tile a patch is read: its fragments, and their other references.
inline constexpr int kPatchMarginPx = 12;

// The part of a patch that is drawn.
struct PatchInstance {
  const SourceFrame* source = nullptr;
  const Patch* patch = nullptr;
  Window tile;
  TileBitmask pixels;  // with the fragments whose references they are
  float inverse_depth = 0;
  Color gain = broadcast(1);
  // If set, the gain raises no pixel of the beauty above this.
  std::optional<Color> max_radiance;
  bool has_isolated_highlight = false;
  bool is_interior = false;  // it is a whole tile of the primary source, inside one surface
  int max_time_samples = BlurSettings::kMaxSamples;
  // Whether it is drawn before time 0, and after it.
  Sides<bool> is_active{true, true};
  // Whether it has the fragments that are marked `is_uncovered`, and whether it has all else.
  bool has_uncovered = true;
  bool has_covered_pixels = true;

  TileBitmask get_whole_pixels() const { return has_covered_pixels ? pixels : TileBitmask(); }

  template <class Visit>
  void for_each_fragment(Visit visit) const {
    for (const FragmentIndex index : patch->fragments) {
      if (!(index.is_uncovered ? has_uncovered : has_covered_pixels)) continue;
      const Fragment fragment = source->segmentation->get_fragment(index);
      const Pixel reference = fragment.get_reference();
      if (pixels.contains(reference.x - tile.x0, reference.y - tile.y0)) visit(fragment);
    }
  }
};

// By tile of one source after another.
using PatchInstances = std::vector<std::vector<PatchInstance>>;

}  // namespace moblur
