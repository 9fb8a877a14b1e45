#include "image/patch.hpp"

#include "base/turns.hpp"
#include "image/chroma.hpp"
#include "simd/dispatch.hpp"

namespace facescan {
namespace {

constexpr int kNarrowest = 32;
// Colour fades with the light, so it gains as the contrast does; but only so far, since it is noisier.
constexpr float kChromaGain = 2, kMostChromaGain = 4;

// The kernel reads whole vectors. Repeating the last column is what it would do itself.
GreyView widened(GreyView image) {
  thread_local Buffer<uint8_t> storage;
  uint8_t* rows = storage.room_for(size_t(image.height) * kNarrowest);
  for (int y = 0; y < image.height; ++y)
    for (int x = 0; x < kNarrowest; ++x)
      rows[y * kNarrowest + x] = image.data[y * image.bytes_per_row + std::min(x, image.width - 1)];
  return {rows, kNarrowest, image.height, kNarrowest};
}

PatchArea area_around(const Image& image, const Candidate& face, float context, int size) {
  const float side = face.size() * context, step = side / float(size), step_y = step / image.scale_y;
  return {(face.x - side / 2) / image.scale_x,
          (face.y - side / 2) / image.scale_y,
          step / image.scale_x,
          step_y,
          size,
          int(std::clamp(step_y / 2, 1.f, float(image.luma.height)))};
}

PixelArea pixels_read(const PatchArea& area) {
  const auto pixel = [](float place) { return int(std::clamp(place, -1e8f, 1e8f)); };
  const auto size = float(area.size);
  return {pixel(area.left) - 4, pixel(area.top) - 1 - area.row_step, pixel(area.left + size * area.step_x) + 5,
          pixel(area.top + size * area.step_y) + 2 + area.row_step, area.row_step};
}

void sample_area(const Image& image, const PatchArea& area, uint8_t* patch) {
  thread_local Buffer<uint8_t> scratch;
  image.need(pixels_read(area));
  const GreyView luma = image.luma.width < kNarrowest ? widened(image.luma) : image.luma;
  const float gain =
      kernels().sample_patch(luma, area, scratch.room_for(size_t(kMaxPatchSize) * (luma.width + kSlackBytes)), patch);
  if (!area.colour) return;
  const int size = area.size;
  const Ruler across = area.mirrored ? Ruler{area.left + double(size - 1) * area.step_x, -2. * area.step_x, 0, size / 2}
                                     : Ruler{double(area.left) + area.step_x, 2. * area.step_x, 0, size / 2};
  const Ruler down{double(area.top) + area.step_y, 2. * area.step_y, 0, size / 2};
  sample_chroma(image, across, down, std::min(kChromaGain * gain, kMostChromaGain), patch + 2 * size, 3 * size);
}

static_assert(kMaxPatchSize <= kLargestTurnedSide);

void turn_patch(const uint8_t* source, int size, bool colour, int turn, uint8_t* patch) {
  turn_square(
      source, size, std::integral_constant<int, 1>{}, turn,
      [&](int row) { return (row + (colour ? row / 2 : 0)) * size; }, patch);
  if (colour)
    turn_square(
        source, size / 2, std::integral_constant<int, 2>{}, turn, [&](int row) { return (3 * row + 2) * size; }, patch);
}

}  // namespace

void sample_patch(const Image& image, const Candidate& face, float context, int size, bool mirrored, bool colour,
                  uint8_t* patch) {
  PatchArea area = area_around(image, face, context, size);
  area.mirrored = mirrored;
  area.colour = colour;
  if (!face.turn) return sample_area(image, area, patch);
  uint8_t lying[kMaxPatchSize * kMaxPatchSize * 3 / 2 + kSlackBytes];
  sample_area(image, area, lying);
  turn_patch(lying, size, colour, mirrored ? face.turn : turning_back(face.turn), patch);  // a mirror reverses a turn
}

void sample_levels(const Image& image, const Candidate& face, float context, int size, uint8_t* patch) {
  PatchArea area = area_around(image, face, context, size);
  area.own_levels = true;
  sample_area(image, area, patch);
}

}  // namespace facescan
