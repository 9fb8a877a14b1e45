#include "stages/scales.hpp"

namespace facescan {
namespace {

ScaleAxis axis_of(int pixels, float stretch, double shown, float low, float high) {
  const double cell = std::max(shown / stretch, 1.);
  shown = cell * stretch;
  return {pixels, cell, shown, low / shown, high / shown};
}

}  // namespace

Places ScaleAxis::places(Places allowed, double centre, double give) const {
  const double first = allowed.first, last = std::max(allowed.last, allowed.first);
  return {int(std::clamp(std::ceil(low - centre - give), first, last)),
          int(std::clamp(std::ceil(high - centre + give), first, last))};
}

std::vector<Scale> scan_scales(const Search& search, const ScaleLadder& ladder) {
  const Image& image = search.image;
  const Region& region = search.region;
  const float width = image.display_width(), height = image.display_height();
  // A face can be larger than the frame's shorter side, with its chin and forehead cut off.
  const float fills_frame = std::min(std::sqrt(width * height), 1.25f * std::min(width, height));
  const float largest =
      std::min(search.settings.max_face, ladder.frames * fills_frame) * std::max(std::sqrt(ladder.step), ladder.first);
  std::vector<Scale> scales;
  for (float size = search.settings.min_face * ladder.first; size <= largest; size *= ladder.step) {
    if (size < region.smallest || size >= region.largest) continue;
    const double cell = double(size * ladder.faces) / ladder.cells;
    scales.push_back({size, axis_of(image.luma.width, image.scale_x, cell, region.left, region.right),
                      axis_of(image.luma.height, image.scale_y, cell, region.top, region.bottom)});
  }
  return scales;
}

}  // namespace facescan
