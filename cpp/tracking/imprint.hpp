// The pixels of a verified face, by which it is followed without the networks for as long as it looks the same.
#pragma once

#include <optional>

#include "base/candidate.hpp"
#include "image/image.hpp"

namespace facescan {

class Imprint {
 public:
  Imprint(const Image& image, const Candidate& face);

  struct Match {
    Candidate face;    // the verified one, moved
    float difference;  // that moving does not explain, as a share of the face's contrast
  };
  // Starts from a guess at the centre, which has to be within about a tenth of the face's size.
  std::optional<Match> find(const Image& image, float x, float y) const;

 private:
  static constexpr int kSide = 16, kCells = kSide * kSide;

  Candidate face_;
  std::array<int16_t, kCells> levels_, across_{}, down_{};  // the last two are slopes, over two cells
  float across_across_, across_down_, down_down_;           // the sums of their products
};

}  // namespace facescan
