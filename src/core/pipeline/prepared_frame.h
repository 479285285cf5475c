#pragma once

#include <cstdint>
#include <memory>

#include "core/illumination/proxy_frame.h"
#include "core/layered/segmentation.h"
#include "core/pipeline/cache.h"
#include "core/pipeline/channel_store.h"
#include "moblur/blur.h"

namespace moblur {

// The inside of a PreparedFrame: all that depends on one frame alone. It serves three blurs.
struct Prepared {
  // `settings` bound the streaks for which a cropped frame is padded.
  Prepared(Frame decoded, const BlurSettings& settings);

  // `repaired` is `analyzed`, or that with other motion. What it leaves unchanged is cached.
  std::shared_ptr<const Matting> get_matting(const AnalyzedFrame& repaired,
                                             float depth_scale) const;
  std::shared_ptr<const Segmentation> get_segmentation(const AnalyzedFrame& repaired,
                                                       float depth_scale) const;
  ProxyPyramid get_pyramid(const AnalyzedFrame& repaired, const ProxyTransform& transform) const;

  // Multiplies the shutter angle and offset by max_amount. The result may fail validate().
  BlurSettings scale_to_max_amount(BlurSettings settings) const;

  Frame frame;
  float max_amount = 1;
  std::int64_t repaired_pixels = 0;
  std::unique_ptr<ChannelStore> channels;
  AnalyzedFrame analyzed;

 private:
  Cache<float, std::shared_ptr<const Matting>> mattings_;  // these two are by depth scale
  Cache<float, std::shared_ptr<const Segmentation>> segmentations_;
  Cache<int, ProxyPyramid> pyramid_;
};

}  // namespace moblur
