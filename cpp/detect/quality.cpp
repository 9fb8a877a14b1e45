#include "detect/quality.hpp"

#include "image/patch.hpp"

namespace facescan {
namespace {

// Rises from 0 towards 1, and is a half at `half`.
float saturating(float value, float half) { return value * value / (value * value + half * half); }

constexpr int kPatchSide = 32;  // of the middle of the face, upright

float size_mark(const Candidate& face) { return saturating(face.size(), 24); }

// The finest detail against the next coarser, in the direction that has less: motion blurs only one. Being a ratio, it
// does not depend on the face's contrast.
float sharpness_mark(const uint8_t* patch) {
  constexpr int kSide = kPatchSide, kReach = 2;
  constexpr float kWhollyBlurred = 0.25f, kHalfSharp = 0.1f;
  const auto curvature = [&](int step) {
    int sum = 0;
    for (int y = kReach; y < kSide - kReach; ++y) {
      const uint8_t* row = patch + y * kSide;
      for (int x = kReach; x < kSide - kReach; ++x) {
        const auto bend = int16_t(2 * row[x] - row[x - step] - row[x + step]);
        sum += bend * bend;
      }
    }
    return float(sum);
  };
  const auto detail = [&](int step) { return std::sqrt(curvature(step) / (curvature(kReach * step) + 1)); };
  return 0.1f + 0.9f * saturating(std::max(std::min(detail(1), detail(kSide)) - kWhollyBlurred, 0.f), kHalfSharp);
}

// Seen from the front, the nose lies on the line from between the eyes to the mouth's middle, about halfway down.
float pose_mark(const Candidate& face) {
  const auto& [x0, y0, x1, y1, nose_x, nose_y, x3, y3, x4, y4] = face.landmarks;
  const float top_x = (x0 + x1) / 2, top_y = (y0 + y1) / 2;
  const float down_x = (x3 + x4) / 2 - top_x, down_y = (y3 + y4) / 2 - top_y;
  const float length_squared = down_x * down_x + down_y * down_y + 1e-3f;
  const float aside = ((nose_x - top_x) * down_y - (nose_y - top_y) * down_x) / length_squared;
  const float nodding = ((nose_x - top_x) * down_x + (nose_y - top_y) * down_y) / length_squared - 0.55f;
  return 1 - 0.9f * saturating(std::sqrt(aside * aside + nodding * nodding), 0.35f);
}

// Contrast, and the share that is neither black nor burnt out. Brightness as such does not count: skin may be dark.
float light_mark(const Image& image, const Candidate& face) {
  constexpr int kSide = 8;
  constexpr float kMiddle = 0.7f, kBlack = 8, kWhite = 250;
  const GreyView luma = image.luma;
  const auto pixel = [](float centre, float extent, int step, float scale, int pixels) {
    const float shown = centre + extent * kMiddle * ((float(step) + 0.5f) / kSide - 0.5f);
    return int(std::clamp(shown / scale, 0.f, float(pixels - 1)));
  };
  std::array<int, kSide> columns;
  for (int step = 0; step < kSide; ++step) columns[step] = pixel(face.x, face.width, step, image.scale_x, luma.width);
  const float black = image.limited_range ? 16 : 0, gain = image.range_gain();
  float sum = 0, squares = 0, exposed = 0;
  for (int step = 0; step < kSide; ++step) {
    const int y = pixel(face.y, face.height, step, image.scale_y, luma.height);
    image.need({columns.front(), y, columns.back() + 1, y + 1});
    const uint8_t* row = luma.data + y * luma.bytes_per_row;
    for (const int column : columns) {
      const float level = (float(row[column]) - black) * gain;
      sum += level, squares += level * level, exposed += float(level > kBlack && level < kWhite);
    }
  }
  constexpr float kCount = kSide * kSide;
  const float contrast = std::sqrt(std::max(squares / kCount - sum * sum / (kCount * kCount), 0.f));
  return saturating(contrast, 6) * (0.2f + 0.8f * exposed / kCount);
}

// The correlation of the two halves. A hand or another head in front spoils it.
float symmetry(const uint8_t* patch) {
  int products = 0, squares = 1;
  for (const uint8_t* row = patch; row < patch + kPatchSide * kPatchSide; row += kPatchSide) {
    for (int x = 0; x < kPatchSide / 2; ++x) {
      const int left = row[x] - 128, right = row[kPatchSide - 1 - x] - 128;
      products += 2 * left * right, squares += left * left + right * right;
    }
  }
  return float(products) / float(squares);
}

// The frame's edge can be measured. Of what is in front, only the model's doubt and the face's symmetry tell.
float wholeness_mark(const Image& image, const Candidate& face, const uint8_t* patch) {
  const float width = image.display_width(), height = image.display_height();
  const float inside = shared_area(face, {width / 2, height / 2, width, height}) / (face.width * face.height);
  return inside * inside * inside * (0.35f + 0.65f * saturating(std::max(face.score, 0.f), 4)) *
         (0.85f + 0.15f * symmetry(patch));
}

}  // namespace

float quality_of(const Image& image, const Candidate& face, bool has_landmarks) {
  uint8_t patch[kPatchSide * kPatchSide + kSlackBytes];
  sample_patch(image, face, 0.8f, kPatchSide, false, false, patch);
  const float marks = size_mark(face) * sharpness_mark(patch) * (has_landmarks ? pose_mark(face) : 1) *
                      light_mark(image, face) * wholeness_mark(image, face, patch);
  return std::min(marks, 1.f);
}

}  // namespace facescan
