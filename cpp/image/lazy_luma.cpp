#include "image/lazy_luma.hpp"

#include <bit>
#include <cstdlib>

#include "base/workers.hpp"

namespace facescan {
namespace {

constexpr int kBlocksPerRow = 63, kVectorPixels = 64, kRowsPerTask = 64;

uint64_t bits_between(int first, int last) { return (uint64_t(1) << last) - (uint64_t(1) << first); }

}  // namespace

Image LazyLuma::start(const Pixels& pixels, int threads) {
  const bool in_rows = std::abs(pixels.bytes_per_row) >= std::abs(pixels.bytes_per_pixel);
  if (pixels.is_luma() || !in_rows || pixels.width < 2 * kVectorPixels) return luma_image(pixels, storage_, threads);
  pixels_ = pixels;
  block_width_ = (pixels.width / (kBlocksPerRow * kVectorPixels) + 1) * kVectorPixels;
  filled_.assign(pixels.height, 0);
  Image image = image_of(
      pixels, {storage_.room_for(size_t(pixels.width) * pixels.height), pixels.width, pixels.height, pixels.width});
  image.lazy = this;
  return image;
}

void LazyLuma::fill(PixelArea area, int threads) {
  const int left = std::clamp(area.left, 0, pixels_.width - 1), right = std::clamp(area.right, left + 1, pixels_.width);
  const uint64_t blocks = bits_between(left / block_width_, (right - 1) / block_width_ + 1);
  const int step = area.row_step, last_row = (pixels_.height - 1) / step;
  const int first = std::clamp(area.top / step, 0, last_row),
            last = std::clamp((area.bottom - 1) / step, first, last_row);
  const std::lock_guard lock(mutex_);
  parallel_for((last - first) / kRowsPerTask + 1, threads, [&](int task) {
    const int top = first + task * kRowsPerTask;
    for (int row = top; row <= std::min(top + kRowsPerTask - 1, last); ++row) fill_row(row * step, blocks);
  });
}

void LazyLuma::fill_row(int y, uint64_t blocks) {
  for (uint64_t missing; (missing = blocks & ~filled_[y]);) {
    const int first = std::countr_zero(missing), last = first + std::countr_one(missing >> first);
    const int left = first * block_width_;
    convert_to_luma(pixels_, y, left, std::min(last * block_width_, pixels_.width),
                    storage_.data() + size_t(y) * pixels_.width + left);
    filled_[y] |= bits_between(first, last);
  }
}

void Image::fill(PixelArea area, int threads) const { lazy->fill(area, threads); }

}  // namespace facescan
