#include "image/image.hpp"

#include <cstdlib>
#include <cstring>

#include "base/workers.hpp"
#include "simd/dispatch.hpp"

namespace facescan {
namespace {

constexpr int kRowsPerTask = 64;

// A row in any layout. Those that a kernel cannot read as they are get packed first.
void convert_row(const Pixels& pixels, const uint8_t* row, int width, uint8_t* luma) {
  const ptrdiff_t step = pixels.bytes_per_pixel, channel = pixels.bytes_per_channel;
  if (step < 0) {
    Pixels forwards = pixels;
    forwards.bytes_per_pixel = -step;
    convert_row(forwards, row + (width - 1) * step, width, luma);
    std::reverse(luma, luma + width);
  } else if (pixels.channels == 1) {
    if (step == 1) return void(std::memcpy(luma, row, size_t(width)));
    if (step == 2) return kernels().every_second_byte(row, width, luma);
    for (int x = 0; x < width; ++x) luma[x] = row[x * step];
  } else if ((step == 3 || step == 4) && std::abs(channel) == 1) {
    kernels().colour_to_luma(channel < 0 ? row - 2 : row, int(step), channel < 0, width, luma);
  } else {
    thread_local Buffer<uint8_t> scratch;
    uint8_t* packed = scratch.room_for(3 * size_t(width));
    for (int x = 0; x < width; ++x)
      for (int colour = 0; colour < 3; ++colour) packed[3 * x + colour] = row[x * step + colour * channel];
    kernels().colour_to_luma(packed, 3, false, width, luma);
  }
}

// A picture on its side is read along its memory and turned a tile at a time, which stays in the cache.
void convert_sideways(const Pixels& pixels, int top, int rows, uint8_t* luma) {
  Pixels strip = pixels;
  strip.bytes_per_pixel = pixels.bytes_per_row;
  uint8_t tile[kRowsPerTask][kRowsPerTask];
  for (int left = 0; left < pixels.width; left += kRowsPerTask) {
    const int columns = std::min(kRowsPerTask, pixels.width - left);
    for (int x = 0; x < columns; ++x)
      convert_row(strip, pixels.data + top * pixels.bytes_per_row + (left + x) * pixels.bytes_per_pixel, rows, tile[x]);
    for (int y = 0; y < rows; ++y)
      for (int x = 0; x < columns; ++x) luma[size_t(y) * pixels.width + left + x] = tile[x][y];
  }
}

ColourView colour_of(const Pixels& pixels) {
  if (pixels.channels == 1) return pixels.chroma;
  const ptrdiff_t channel = pixels.bytes_per_channel, row = pixels.bytes_per_row;
  return {{pixels.data, pixels.data + channel, pixels.data + 2 * channel},
          {row, row, row},
          pixels.bytes_per_pixel,
          pixels.width,
          pixels.height,
          {{64, -42, -22, 0}, {-10, -54, 64, 0}},  // BT.601
          0};
}

}  // namespace

ColourView chroma_planes(const Pixels& cb, const Pixels& cr) {
  return {{cb.data, cr.data, cr.data},
          {cb.bytes_per_row, cr.bytes_per_row, cr.bytes_per_row},
          cb.bytes_per_pixel,
          cb.width,
          cb.height,
          {{127, 0, 0, 0}, {0, 127, 0, 0}},
          -127 * 128};
}

Image image_of(const Pixels& pixels, GreyView luma) {
  return {luma, pixels.limited_range, pixels.scale_x, pixels.scale_y, colour_of(pixels)};
}

void convert_to_luma(const Pixels& pixels, int y, int left, int right, uint8_t* luma) {
  convert_row(pixels, pixels.data + y * pixels.bytes_per_row + left * pixels.bytes_per_pixel, right - left, luma);
}

Image luma_image(const Pixels& pixels, Buffer<uint8_t>& storage, int threads) {
  const int width = pixels.width, height = pixels.height;
  if (pixels.is_luma()) return image_of(pixels, {pixels.data, width, height, pixels.bytes_per_row});
  uint8_t* luma = storage.room_for(size_t(width) * height);
  parallel_for((height + kRowsPerTask - 1) / kRowsPerTask, threads, [&](int task) {
    const int top = task * kRowsPerTask, rows = std::min(kRowsPerTask, height - top);
    if (std::abs(pixels.bytes_per_row) < std::abs(pixels.bytes_per_pixel))
      return convert_sideways(pixels, top, rows, luma + size_t(top) * width);
    for (int y = top; y < top + rows; ++y) convert_to_luma(pixels, y, 0, width, luma + size_t(y) * width);
  });
  return image_of(pixels, {luma, width, height, width});
}

}  // namespace facescan
