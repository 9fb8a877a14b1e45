// A convolution's products where one instruction adds four of them to each int: x86 with VNNI.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

constexpr int kTilePixels = 6, kTileVectors = 2;  // on 16 registers

template <int kPixels, int kVectors>
XSIMD_INLINE void sum_products(const Convolution& layer, const uint8_t* input, const ptrdiff_t (&sources)[kPixels],
                               int channel, I32 (&sums)[kPixels][kVectors]) {
  start_sums(layer.biases + channel, sums);
  const int8_t* weights = layer.weights + 4 * channel;
  const ptrdiff_t channels = layer.channels;
  const int32_t *offset = layer.offsets, *const end = offset + layer.quads;
  do {
    const uint8_t* const inputs = input + *offset;
    I8 taps[kVectors];
    FACESCAN_UNROLL
    for (int vector = 0; vector < kVectors; ++vector) taps[vector] = I8::load_unaligned(weights + vector * kBytes);
    FACESCAN_UNROLL
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      const U8 quad = repeated_quad(inputs + sources[pixel]);
      FACESCAN_UNROLL
      for (int vector = 0; vector < kVectors; ++vector)
        sums[pixel][vector] = dot4(sums[pixel][vector], quad, taps[vector]);
    }
    weights += 4 * channels;
  } while (++offset != end);
}

}  // namespace
}  // namespace facescan
