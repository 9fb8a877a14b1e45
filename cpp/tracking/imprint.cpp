#include "tracking/imprint.hpp"

#include <numeric>

#include "image/patch.hpp"

namespace facescan {
namespace {

constexpr float kContext = 1.15f;
constexpr float kContrast = 40;  // of a patch
constexpr int kMostSteps = 3;
constexpr float kSettled = 0.3f, kLost = 2;  // cells in one step

template <size_t kCount>
float dot(const std::array<int16_t, kCount>& a, const std::array<int16_t, kCount>& b) {
  return float(std::inner_product(a.begin(), a.end(), b.begin(), 0));
}

template <int kSide>
std::array<int16_t, kSide * kSide> levels_at(const Image& image, Candidate face) {
  uint8_t patch[kSide * kSide + kSlackBytes];
  face.turn = 0;
  sample_patch(image, face, kContext, kSide, false, false, patch);
  std::array<int16_t, kSide * kSide> levels;
  std::copy_n(patch, levels.size(), levels.begin());
  return levels;
}

}  // namespace

Imprint::Imprint(const Image& image, const Candidate& face) : face_(face), levels_(levels_at<kSide>(image, face)) {
  for (int row = kSide; row < kCells - kSide; row += kSide) {
    for (int cell = row + 1; cell < row + kSide - 1; ++cell) {
      across_[cell] = int16_t(levels_[cell + 1] - levels_[cell - 1]);
      down_[cell] = int16_t(levels_[cell + kSide] - levels_[cell - kSide]);
    }
  }
  across_across_ = dot(across_, across_) + kCells;  // never singular, even when blank
  across_down_ = dot(across_, down_);
  down_down_ = dot(down_, down_) + kCells;
}

// Lucas and Kanade's method: the shift that best explains the differences by the slopes, in least squares.
std::optional<Imprint::Match> Imprint::find(const Image& image, float x, float y) const {
  Candidate face = face_;
  move_by(face, x - face.x, y - face.y);
  const float cell = kContext * face.size() / kSide;
  const float determinant = across_across_ * down_down_ - across_down_ * across_down_;
  for (int step = 0; step < kMostSteps; ++step) {
    auto differences = levels_at<kSide>(image, face);
    for (int index = 0; index < kCells; ++index) differences[index] = int16_t(levels_[index] - differences[index]);
    const float with_across = dot(differences, across_), with_down = dot(differences, down_);
    const float right = (down_down_ * with_across - across_down_ * with_down) / determinant;
    const float lower = (across_across_ * with_down - across_down_ * with_across) / determinant;
    const float cells_moved = 2 * std::max(std::abs(right), std::abs(lower));
    if (!(cells_moved < kLost)) break;
    move_by(face, 2 * right * cell, 2 * lower * cell);
    if (cells_moved > kSettled) continue;
    const float unexplained = dot(differences, differences) - right * with_across - lower * with_down;
    return Match{face, std::sqrt(std::max(unexplained, 0.f) / kCells) / kContrast};
  }
  return std::nullopt;
}

}  // namespace facescan
