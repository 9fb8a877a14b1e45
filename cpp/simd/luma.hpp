// Packed pixels to one byte a pixel.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

constexpr int kBlue = 15, kGreen = 75, kRed = 38;  // BT.601, in 128ths

void colour_to_luma(const uint8_t* pixels, int channels, bool red_first, int width, uint8_t* luma) {
  const int first = red_first ? kRed : kBlue, third = red_first ? kBlue : kRed;
  const I8 weights = as<I8>(I32(first | kGreen << 8 | third << 16));
  int x = 0;
  for (; x * channels + kBytes <= width * channels; x += kInts) {
    const U8 quads = channels == 3 ? load_triples(pixels + 3 * x) : U8::load_unaligned(pixels + 4 * x);
    store_bytes(luma + x, dot4(I32(64), quads, weights) >> 7);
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
