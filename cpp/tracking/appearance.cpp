#include "tracking/appearance.hpp"

#include "base/turns.hpp"
#include "image/patch.hpp"

namespace facescan {
namespace {

constexpr int kSide = Appearance::kSide, kCells = kSide * kSide;
constexpr float kContext = 2.4f;
constexpr int kDark = 16;  // added to every level, so that the noise of shadows counts for little
constexpr float kTonesPerLog = 90;
constexpr int16_t kMostPerCell = 55;  // a hand or a shoulder in front spoils only its own cells
constexpr float kColourWeight = 0.008f;

uint8_t tone_of(int level) {
  static const auto table = [] {
    std::array<uint8_t, 256> tones;
    for (int index = 0; index < 256; ++index)
      tones[index] = uint8_t(kTonesPerLog * std::log(1 + double(index) / kDark));
    return tones;
  }();
  return table[level];
}

// How much each cell counts. The rim is empty, which leaves room to shift.
struct Weights {
  std::array<int16_t, kCells> cells;
  int total = 0;
};

const Weights& weights_for(int turn) {
  static const auto turns = [] {
    constexpr int kHalfWidths[kSide] = {0, 0, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 0};
    std::array<Weights, kTurns> made{};
    for (int row = 0; row < kSide; ++row) {
      for (int column = kSide / 2 - kHalfWidths[row]; column < kSide / 2 + kHalfWidths[row]; ++column)
        made[0].total += made[0].cells[row * kSide + column] = row < 12 ? 2 : 1;  // others pass in front of the collar
    }
    for (int other = 1; other < kTurns; ++other) {
      turn_square(made[0].cells.data(), kSide, 1, other, [](int row) { return row * kSide; }, made[other].cells.data());
      made[other].total = made[0].total;
    }
    return made;
  }();
  return turns[turn];
}

}  // namespace

Appearance::Appearance(const Image& image, const Candidate& face, float frame_level)
    : exposure_(tone_of(int(frame_level))), turn_(face.turn) {
  uint8_t patch[kCells * 3 / 2 + kSlackBytes];
  sample_levels(image, face, kContext, kSide, patch);
  const Weights& weights = weights_for(turn_);
  int level = 0;
  for (int row = 0; row < kSide; ++row) {
    const uint8_t* line = patch + (row + row / 2) * kSide;
    for (int column = 0; column < kSide; ++column) {
      tones_[row * kSide + column] = tone_of(line[column]);
      level += line[column] * weights.cells[row * kSide + column];
    }
  }
  const int gain = 256 * 128 / (level / weights.total + 2 * kDark);  // colour fades with the light
  for (int row = 0; row < kSide / 2; ++row)
    for (int column = 0; column < kSide; ++column)
      colours_[row * kSide + column] =
          int8_t(std::clamp((patch[(3 * row + 2) * kSide + column] - 128) * gain >> 8, -127, 127));
}

float Appearance::tone_distance(const Appearance& other, int shift) const {
  const Weights& weights = weights_for(turn_);
  constexpr int kFirst = kSide + 1, kLast = kCells - kFirst;
  const auto difference = [&](int cell) { return int16_t(other.tones_[cell + shift] - tones_[cell]); };
  int brighter = 0, sum = 0;
  for (int cell = kFirst; cell < kLast; ++cell) brighter += difference(cell) * weights.cells[cell];
  const int exposed = other.exposure_ - exposure_;
  const auto excused = int16_t(std::clamp(brighter / weights.total, std::min(exposed, 0), std::max(exposed, 0)));
  for (int cell = kFirst; cell < kLast; ++cell) {
    const auto apart = int16_t(difference(cell) - excused);
    sum += std::min(std::max(apart, int16_t(-apart)), kMostPerCell) * weights.cells[cell];
  }
  return float(sum) / float(weights.total) / kTonesPerLog;
}

float Appearance::distance(const Appearance& other) const {
  float tones = tone_distance(other, 0);
  for (const int shift : {-1, 1, -kSide, kSide}) tones = std::min(tones, tone_distance(other, shift));
  const Weights& weights = weights_for(turn_);
  int sum = 0, total = 0;
  for (int row = 0; row < kSide / 2; ++row) {
    for (int column = 0; column < kSide; ++column) {  // Cb and Cr in turn
      const int weight =
          std::min(weights.cells[2 * row * kSide + (column & ~1)], weights.cells[(2 * row + 1) * kSide + (column | 1)]);
      sum += weight * std::abs(colours_[row * kSide + column] - other.colours_[row * kSide + column]);
      total += weight;
    }
  }
  return tones + kColourWeight * float(sum) / float(total);
}

}  // namespace facescan
