// A convolution's products where there is no dot product: AVX2, SSE and plain NEON.
//
// Widening each product to an int costs as much as making it. So products are summed in shorts, for as many quads as
// the layer's own weights prove safe for any input (see ShortRun), and only then widened.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

// PairSums: for each channel, two shorts that take the first and the last two products of every quad.
#if XSIMD_WITH_NEON64

constexpr int kTilePixels = 3, kTileVectors = 4;

// The inputs are centred on zero, and each short is kept in two halves.
struct PairSums {
  int16x8_t low, high;

  static XSIMD_INLINE PairSums starting(const int16_t*) { return {vdupq_n_s16(0), vdupq_n_s16(0)}; }
  XSIMD_INLINE void add(U8 quad, I8 taps) {
    const int8x16_t centred = as<I8>(quad ^ 128);
    low = vmlal_s8(low, vget_low_s8(centred), vget_low_s8(taps));
    high = vmlal_high_s8(high, centred, taps);
  }
  XSIMD_INLINE I32 added_to(I32 sum) const { return vpadalq_s16(sum, vpaddq_s16(low, high)); }
};

#else

constexpr int kTilePixels = 6, kTileVectors = 2;

// The inputs stay unsigned, and the start makes up for it. The sums may wrap on the way, but not at the end.
struct PairSums {
  I16 shorts;

  static XSIMD_INLINE PairSums starting(const int16_t* starts) { return {I16::load_unaligned(starts)}; }
  XSIMD_INLINE void add(U8 quad, I8 taps) {
    const I16 products = pair_products(quad, taps);
    // Left alone, GCC makes all of a tile's products first, and spills the sums.
#if defined(__GNUC__) && !defined(__clang__) && XSIMD_WITH_AVX2
    asm volatile("vpaddw %1, %0, %0" : "+x"(shorts.data) : "x"(products.data));
#elif defined(__GNUC__) && !defined(__clang__)
    asm volatile("paddw %1, %0" : "+x"(shorts.data) : "x"(products.data));
#else
    shorts += products;
#endif
  }
  XSIMD_INLINE I32 added_to(I32 sum) const { return sum + sum_pairs(shorts); }
};

#endif

template <int kPixels, int kVectors>
XSIMD_INLINE void sum_products(const Convolution& layer, const uint8_t* input, const ptrdiff_t (&sources)[kPixels],
                               int channel, I32 (&sums)[kPixels][kVectors]) {
  start_sums(layer.centred_biases + channel, sums);
  const int8_t* weights = layer.weights + 4 * channel;
  const ptrdiff_t channels = layer.channels;
  const ShortRun* run = layer.runs + layer.first_runs[channel / kChannelBlock];
  for (const int32_t *offset = layer.offsets, *const end = offset + layer.quads; offset != end; ++run) {
    PairSums pairs[kPixels][kVectors];
    FACESCAN_UNROLL
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      FACESCAN_UNROLL
      for (int vector = 0; vector < kVectors; ++vector)
        pairs[pixel][vector] = PairSums::starting(run->starts + 2 * (channel % kChannelBlock) + vector * kShorts);
    }
    const int32_t* const run_end = offset + run->quads;
    do {
      const uint8_t* const inputs = input + *offset;
      I8 taps[kVectors];
      FACESCAN_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) taps[vector] = I8::load_unaligned(weights + vector * kBytes);
      FACESCAN_UNROLL
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        const U8 quad = repeated_quad(inputs + sources[pixel]);
        FACESCAN_UNROLL
        for (int vector = 0; vector < kVectors; ++vector) pairs[pixel][vector].add(quad, taps[vector]);
      }
      weights += 4 * channels;
    } while (++offset != run_end);
    keep_in_memory(sums);
    FACESCAN_UNROLL
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      FACESCAN_UNROLL
      for (int vector = 0; vector < kVectors; ++vector)
        sums[pixel][vector] = pairs[pixel][vector].added_to(sums[pixel][vector]);
    }
    keep_in_memory(sums);
  }
}

}  // namespace
}  // namespace facescan
