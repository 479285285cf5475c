#pragma once

#include "core/layered/patch_instance.h"

namespace moblur {

// The patches of `neighbor` that are occluded in `primary`, with their exposure matched to it. Each
// is drawn on the neighbor's side of time 0, and on the other side too unless it is visible in
// `opposite_neighbor`, which may be null.
PatchInstances collect_disoccluded_patches(const SourceFrame& primary, const SourceFrame& neighbor,
                                           const SourceFrame* opposite_neighbor);

}  // namespace moblur
