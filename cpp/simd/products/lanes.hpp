// A convolution's products on Arm's dot product. It wants both sides signed, so the inputs are centred on zero; and it
// takes its quad from any lane, so one load of a pixel serves four steps.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

constexpr int kTilePixels = 4, kTileVectors = 4;

template <int kLane, int kPixels, int kVectors>
XSIMD_INLINE void add_lane(const I8 (&quads)[kPixels], const int8_t* weights, I32 (&sums)[kPixels][kVectors]) {
  FACESCAN_UNROLL
  for (int vector = 0; vector < kVectors; ++vector) {
    const I8 taps = I8::load_unaligned(weights + vector * kBytes);
    FACESCAN_UNROLL
    for (int pixel = 0; pixel < kPixels; ++pixel)
      sums[pixel][vector] = vdotq_laneq_s32(sums[pixel][vector], taps, quads[pixel], kLane);
  }
}

template <int kQuads, int kPixels, int kVectors>
XSIMD_INLINE void add_quads(const Convolution& layer, const uint8_t* input, const ptrdiff_t (&sources)[kPixels],
                            const int8_t* weights, I32 (&sums)[kPixels][kVectors]) {
  const ptrdiff_t bytes_per_quad = 4 * layer.channels;
  const int32_t *offset = layer.offsets, *const end = offset + layer.quads;
  do {
    const uint8_t* const inputs = input + *offset;
    I8 quads[kPixels];
    FACESCAN_UNROLL
    for (int pixel = 0; pixel < kPixels; ++pixel)
      quads[pixel] = as<I8>(U8::load_unaligned(inputs + sources[pixel]) ^ 128);  // the input has slack
    add_lane<0>(quads, weights, sums);
    if constexpr (kQuads == 4) {
      add_lane<1>(quads, weights + bytes_per_quad, sums);
      add_lane<2>(quads, weights + 2 * bytes_per_quad, sums);
      add_lane<3>(quads, weights + 3 * bytes_per_quad, sums);
    }
    weights += kQuads * bytes_per_quad;
  } while ((offset += kQuads) != end);
}

template <int kPixels, int kVectors>
XSIMD_INLINE void sum_products(const Convolution& layer, const uint8_t* input, const ptrdiff_t (&sources)[kPixels],
                               int channel, I32 (&sums)[kPixels][kVectors]) {
  start_sums(layer.centred_biases + channel, sums);
  if (layer.quads_per_row % 4 == 0) {
    add_quads<4>(layer, input, sources, layer.weights + 4 * channel, sums);
  } else {
    add_quads<1>(layer, input, sources, layer.weights + 4 * channel, sums);
  }
}

}  // namespace
}  // namespace facescan
