// What a network's outputs say about a candidate.
#pragma once

#include "base/candidate.hpp"

namespace facescan {

// The outputs: log-odds; the centre's shift, in face sizes; the logarithms of width and height over the size; then
// the landmarks, from the old centre and in face sizes.
inline void correct(Candidate& face, const float* outputs, bool mirrored) {
  constexpr int kMirroredLandmark[kLandmarks] = {1, 0, 2, 4, 3};
  constexpr float kLargestFace = 1 << 16;
  const float size = face.size(), across = mirrored ? -size : size;
  const auto bounded = [&](int index) { return std::clamp(outputs[index], -1.5f, 1.5f); };
  for (int point = 0; point < kLandmarks; ++point) {
    const int source = 5 + 2 * (mirrored ? kMirroredLandmark[point] : point);
    face.landmarks[2 * point] = face.x + across * bounded(source);
    face.landmarks[2 * point + 1] = face.y + size * bounded(source + 1);
  }
  face.x += across * bounded(1);
  face.y += size * bounded(2);
  face.width = std::clamp(size * std::exp(bounded(3)), 1.f, kLargestFace);
  face.height = std::clamp(size * std::exp(bounded(4)), 1.f, kLargestFace);
}

}  // namespace facescan
