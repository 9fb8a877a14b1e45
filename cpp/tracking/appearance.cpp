#include "tracking/appearance.hpp"

#include <numeric>

#include "base/turns.hpp"
#include "image/chroma.hpp"
#include "image/patch.hpp"

namespace facescan {
namespace {

constexpr int kSide = Appearance::kSide, kCells = kSide * kSide;
constexpr float kContext = 2.4f;
constexpr int kDark = 16;  // added to every level, so that the noise of shadows counts for little
constexpr float kTonesPerLog = 90;
constexpr int16_t kMostPerCell = 55;  // a hand or a shoulder in front spoils only its own cells
// One person's colours differ too, by more the more there are. That much is excused, so one limit serves grey and
// colour.
constexpr float kColourWeight = 7, kMostExcusedColour = 0.018f, kMostPerBand = 0.2f;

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
  read_tones(image, face);
  read_colours(image, face);
}

void Appearance::read_tones(const Image& image, const Candidate& face) {
  uint8_t patch[kCells + kSlackBytes];
  sample_levels(image, face, kContext, kSide, patch);
  std::transform(patch, patch + kCells, tones_.begin(), tone_of);
  const Weights& weights = weights_for(turn_);
  level_ = float(std::inner_product(patch, patch + kCells, weights.cells.begin(), 0)) / float(weights.total);
}

// Single samples of colour are noisy, so each band is the mean of several, from the middle of the head.
void Appearance::read_colours(const Image& image, const Candidate& face) {
  constexpr int kAcross = 4, kDown = 2 * kBands, kPerBand = kAcross * kDown / kBands;
  const float step = face.size() * kContext / kSide;
  const auto [shift_x, shift_y] = turned(0.f, 2.5f * step, turn_);
  const int columns = turn_ & 1 ? kDown : kAcross, rows = kAcross * kDown / columns;
  const auto ruler = [&](float centre, int count, float scale) {
    return Ruler{(centre - step * float(count - 1) / 2) / scale, step / scale, 0, count};
  };
  uint8_t samples[2 * kAcross * kDown];
  sample_chroma(image, ruler(face.x + shift_x, columns, image.scale_x), ruler(face.y + shift_y, rows, image.scale_y), 1,
                samples, 2 * columns);
  const float gain = 1 / (kPerBand * (level_ + 2 * kDark));  // colour fades with the light
  colours_ = {};
  for (int sample = 0; sample < kAcross * kDown; ++sample) {
    const int line = turn_ & 1 ? sample % columns : sample / columns;
    const int band = (turn_ == 1 || turn_ == 2 ? kDown - 1 - line : line) / 2;
    for (const int channel : {0, 1}) colours_[band][channel] += gain * float(samples[2 * sample + channel] - 128);
  }
  for (const int channel : {0, 1}) {
    const auto [least, most] = std::ranges::minmax(colours_, {}, [&](const auto& band) { return band[channel]; });
    colourfulness_ += (most[channel] - least[channel]) / 4;
  }
}

float Appearance::colour_distance(const Appearance& other) const {
  float sum = 0;
  for (int band = 0; band < kBands; ++band) {
    const auto apart = [&](int channel) { return std::abs(colours_[band][channel] - other.colours_[band][channel]); };
    sum += std::min(apart(0) + apart(1), kMostPerBand);
  }
  return sum / (2 * kBands) - std::min({colourfulness_, other.colourfulness_, kMostExcusedColour});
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
  return std::max(tones + kColourWeight * colour_distance(other), 0.f);
}

}  // namespace facescan
