#include "image/patch.hpp"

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

}  // namespace

void sample_patch(const Image& image, const Candidate& face, float context, int size, bool mirrored, bool colour,
                  uint8_t* patch) {
  thread_local Buffer<uint8_t> scratch;
  const GreyView luma = image.luma.width < kNarrowest ? widened(image.luma) : image.luma;
  const float side = face.size() * context, step = side / float(size);
  const PatchArea area{(face.x - side / 2) / image.scale_x,
                       (face.y - side / 2) / image.scale_y,
                       step / image.scale_x,
                       step / image.scale_y,
                       size,
                       mirrored,
                       colour};
  const float gain =
      kernels().sample_patch(luma, area, scratch.room_for(size_t(kMaxPatchSize) * (luma.width + kSlackBytes)), patch);
  if (!colour) return;
  const Ruler across = mirrored ? Ruler{area.left + double(size - 1) * area.step_x, -2. * area.step_x, 0, size / 2}
                                : Ruler{double(area.left) + area.step_x, 2. * area.step_x, 0, size / 2};
  const Ruler down{double(area.top) + area.step_y, 2. * area.step_y, 0, size / 2};
  sample_chroma(image, across, down, std::min(kChromaGain * gain, kMostChromaGain), patch + 2 * size, 3 * size);
}

}  // namespace facescan
