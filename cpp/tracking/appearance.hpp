// What a head looks like, coarsely: hair, face and collar. It tells one passer-by from the next for a few seconds, and
// cannot recognise anyone. It is read from the pixels, so it means the same under every model.
#pragma once

#include "base/candidate.hpp"
#include "image/image.hpp"

namespace facescan {

class Appearance {
 public:
  // `frame_level` is the whole picture's mean, by which a change of exposure is told from a change of person.
  Appearance(const Image& image, const Candidate& face, float frame_level);

  // About the mean share by which the two differ in brightness, at their best alignment, with more for colour.
  float distance(const Appearance& other) const;

  static constexpr int kSide = 16;

 private:
  float tone_distance(const Appearance& other, int shift) const;

  std::array<uint8_t, kSide * kSide> tones_;  // logarithms, so that exposure adds to all alike
  std::array<int8_t, kSide * kSide / 2> colours_;
  int exposure_, turn_;
};

}  // namespace facescan
