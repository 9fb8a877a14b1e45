// What a network's outputs say about a candidate.
#pragma once

#include <tuple>

#include "base/candidate.hpp"
#include "base/turns.hpp"

namespace facescan {

// The outputs: log-odds; the centre's shift, in face sizes; the logarithms of width and height over the size; then
// the landmarks, from the old centre and in face sizes. All are for the face set upright.
inline void correct(Candidate& face, const float* outputs, bool mirrored) {
  constexpr int kMirroredLandmark[kLandmarks] = {1, 0, 2, 4, 3};
  constexpr float kLargestFace = 1 << 16;
  const float size = face.size(), across = mirrored ? -size : size;
  const auto bounded = [&](int index) { return std::clamp(outputs[index], -1.5f, 1.5f); };
  const auto place = [&](int index) {
    const auto [right, down] = turned(across * bounded(index), size * bounded(index + 1), face.turn);
    return std::pair{face.x + right, face.y + down};
  };
  for (int point = 0; point < kLandmarks; ++point)
    std::tie(face.landmarks[2 * point], face.landmarks[2 * point + 1]) =
        place(5 + 2 * (mirrored ? kMirroredLandmark[point] : point));
  std::tie(face.x, face.y) = place(1);
  face.width = std::clamp(size * std::exp(bounded(3)), 1.f, kLargestFace);
  face.height = std::clamp(size * std::exp(bounded(4)), 1.f, kLargestFace);
  if (face.turn & 1) std::swap(face.width, face.height);
}

}  // namespace facescan
