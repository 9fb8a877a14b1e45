#include "stages/search.hpp"

namespace facescan {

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
