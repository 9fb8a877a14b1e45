// Packed pixels to one byte a pixel.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

constexpr int kPrefetchBytes = 4096;
constexpr int kBlue = 15, kGreen = 75, kRed = 38;  // BT.601, in 128ths

void colour_to_luma(const uint8_t* pixels, int channels, bool red_first, int width, uint8_t* luma) {
  const int first = red_first ? kRed : kBlue, third = red_first ? kBlue : kRed;
  const U8 weights = as<U8>(I32(first | kGreen << 8 | third << 16));
  const auto levels = [&](int first_pixel) FACESCAN_INLINE_LAMBDA {
    const U8 quads =
        channels == 3 ? load_triples(pixels + 3 * first_pixel) : U8::load_unaligned(pixels + 4 * first_pixel);
    return dot4(I32(64), quads, weights) >> 7;
  };
  // The last pixel's fourth byte may not exist, so no vector may reach it.
  const int bytes = (width - 1) * channels + 3;
  const auto fits = [&](int first_pixel) { return first_pixel * channels + kBytes <= bytes; };
  int x = 0;
  for (; fits(x + 3 * kInts); x += kBytes) {
    for (int ahead = 0; ahead < 4 * kBytes; ahead += 64) prefetch(pixels + x * channels, kPrefetchBytes + ahead);
    narrowed(levels(x), levels(x + kInts), levels(x + 2 * kInts), levels(x + 3 * kInts)).store_unaligned(luma + x);
  }
  for (; fits(x); x += kInts) store_bytes(luma + x, levels(x));
  if (x && x < width) {
    const int last = (bytes - kBytes) / channels;  // overlaps what is done, and leaves only a few
    store_bytes(luma + last, levels(last));
    x = last + kInts;
  }
  for (const uint8_t* pixel = pixels + x * channels; x < width; ++x, pixel += channels)
    luma[x] = uint8_t((first * pixel[0] + kGreen * pixel[1] + third * pixel[2] + 64) >> 7);
}

void every_second_byte(const uint8_t* pixels, int width, uint8_t* luma) {
  int x = 0;
  for (; x + kShorts < width; x += kShorts) store_bytes(luma + x, as<U16>(U8::load_unaligned(pixels + 2 * x)) & 255);
  for (; x < width; ++x) luma[x] = pixels[2 * x];
}

}  // namespace
}  // namespace facescan
