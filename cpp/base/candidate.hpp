// A possible face, on its way through the stages.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace facescan {

constexpr int kLandmarks = 5;

struct Candidate {
  float x = 0, y = 0, width = 0, height = 0;  // x and y are the centre
  float score = 0;                            // log-odds
  std::array<float, 2 * kLandmarks> landmarks{};
  float quality = 0;   // only once it is reported
  uint8_t turn = 0;    // quarter turns, clockwise, by which the face lies in the picture; the box is not turned
  uint16_t scale = 0;  // straight after a scan: which of its planes it was found on

  float size() const { return std::sqrt(width * height); }
};

using Candidates = std::vector<Candidate>;

inline float shared_area(const Candidate& a, const Candidate& b) {
  const float across = std::min((a.width + b.width) / 2 - std::abs(a.x - b.x), std::min(a.width, b.width));
  const float down = std::min((a.height + b.height) / 2 - std::abs(a.y - b.y), std::min(a.height, b.height));
  return (across + std::abs(across)) * (down + std::abs(down)) / 4;  // zero if apart, without a branch
}

inline float iou(const Candidate& a, const Candidate& b) {
  const float shared = shared_area(a, b);
  return shared / (a.width * a.height + b.width * b.height - shared);
}

inline bool is_same_face(const Candidate& a, const Candidate& b, float least_iou = 0.33f, float least_covered = 0.7f) {
  const float shared = shared_area(a, b), area_a = a.width * a.height, area_b = b.width * b.height;
  return shared > std::min(least_iou * (area_a + area_b - shared), least_covered * std::min(area_a, area_b));
}

inline void move_by(Candidate& face, float across, float down) {
  face.x += across;
  face.y += down;
  for (int point = 0; point < kLandmarks; ++point)
    face.landmarks[2 * point] += across, face.landmarks[2 * point + 1] += down;
}

// Moves `face` the given share of the way to `goal`. Its score stays.
inline void move_towards(Candidate& face, const Candidate& goal, float share) {
  face.x += share * (goal.x - face.x);
  face.y += share * (goal.y - face.y);
  face.width += share * (goal.width - face.width);
  face.height += share * (goal.height - face.height);
  for (size_t index = 0; index < face.landmarks.size(); ++index)
    face.landmarks[index] += share * (goal.landmarks[index] - face.landmarks[index]);
}

}  // namespace facescan
