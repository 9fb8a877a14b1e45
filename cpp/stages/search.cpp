#include "stages/search.hpp"

namespace facescan {

std::vector<float> scan_sizes(const Search& search, float first, float step) {
  const float width = search.image.display_width(), height = search.image.display_height();
  // A face can be larger than the frame's shorter side, with its chin and forehead cut off.
  const float fills_frame = std::min(std::sqrt(width * height), 1.25f * std::min(width, height));
  const float largest = std::min(search.settings.max_face, fills_frame) * std::max(std::sqrt(step), first);
  std::vector<float> sizes;
  for (float size = search.settings.min_face * first; size <= largest; size *= step)
    if (size >= search.region.smallest && size < search.region.largest) sizes.push_back(size);
  return sizes;
}

float closeness(const Image& image, float face_size) {
  constexpr float kFar = 0.14f, kNear = 0.24f;
  const float share = face_size / std::sqrt(image.display_width() * image.display_height());
  return std::clamp((share - kFar) / (kNear - kFar), 0.f, 1.f);
}

int useful_threads(int threads, double pixels) {
  constexpr double kPixelsPerThread = 80'000;
  return int(std::clamp(pixels / kPixelsPerThread, 1., double(threads)));
}

}  // namespace facescan
