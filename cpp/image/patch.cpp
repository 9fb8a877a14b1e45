#include "image/patch.hpp"

#include "simd/dispatch.hpp"

namespace facescan {
namespace {

constexpr int kNarrowest = 32;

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

void sample_patch(const Image& image, const Candidate& face, float context, int size, bool mirrored, uint8_t* patch) {
  thread_local Buffer<uint8_t> scratch;
  const GreyView luma = image.luma.width < kNarrowest ? widened(image.luma) : image.luma;
  const float side = face.size() * context, step = side / float(size);
  const PatchArea area{(face.x - side / 2) / image.scale_x,
                       (face.y - side / 2) / image.scale_y,
                       step / image.scale_x,
                       step / image.scale_y,
                       size,
                       mirrored};
  kernels().sample_patch(luma, area, scratch.room_for(size_t(kMaxPatchSize) * (luma.width + kSlackBytes)), patch);
}

}  // namespace facescan
