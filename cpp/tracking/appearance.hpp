// What a head looks like, coarsely: hair, face and the clothes below. It tells one passer-by from the next for a few
// seconds, and cannot recognise anyone. It is read from the pixels, so it means the same under every model.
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
  static constexpr int kBands = 8;

  void read_tones(const Image& image, const Candidate& face);
  void read_colours(const Image& image, const Candidate& face);
  float colour_distance(const Appearance& other) const;
  float tone_distance(const Appearance& other, int shift) const;

  std::array<uint8_t, kSide * kSide> tones_;          // logarithms, so that exposure adds to all alike
  std::array<std::array<float, 2>, kBands> colours_;  // Cb and Cr over the brightness, from hair to chest
  float level_ = 0, colourfulness_ = 0;
  int exposure_, turn_;
};

}  // namespace facescan
