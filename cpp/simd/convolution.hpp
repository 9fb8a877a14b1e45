// The verifiers' one kind of layer. A dense layer is a convolution as large as its input.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

XSIMD_INLINE void store_outputs(float* output, F32 values) { values.store_unaligned(output); }
// Saturation is the ReLU.
XSIMD_INLINE void store_outputs(uint8_t* output, F32 values) { store_bytes(output, xsimd::nearbyint_as_int(values)); }

// A tile of pixels by channel vectors stays in registers. Four input bytes are broadcast against each weight vector,
// so pixels need not be neighbours: a tile runs on across rows and patches, and none is wasted on a small image.
template <int kPixels, int kVectors, class Output>
XSIMD_INLINE void convolve_tile(const Convolution& layer, const uint8_t* input, const int32_t* origins, int channel,
                                Output* output) {
  I32 sums[kPixels][kVectors];
  ptrdiff_t sources[kPixels];
  FACESCAN_UNROLL
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    sources[pixel] = origins[pixel];
    FACESCAN_UNROLL
    for (int vector = 0; vector < kVectors; ++vector)
      sums[pixel][vector] = I32::load_unaligned(layer.biases + channel + vector * kInts);
  }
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
      const U8 quad = as<U8>(I32(load_quad(inputs + sources[pixel])));
      FACESCAN_UNROLL
      for (int vector = 0; vector < kVectors; ++vector)
        sums[pixel][vector] = dot4(sums[pixel][vector], quad, taps[vector]);
    }
    weights += 4 * channels;
  } while (++offset != end);
  const float* scales = layer.scales + channel;
  FACESCAN_UNROLL
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    FACESCAN_UNROLL
    for (int vector = 0; vector < kVectors; ++vector)
      store_outputs(output + pixel * channels + channel + vector * kInts,
                    xsimd::to_float(sums[pixel][vector]) * F32::load_unaligned(scales + vector * kInts));
  }
}

template <int kPixels, int kVectors, class Output>
void convolve_tiles(const Convolution& layer, const uint8_t* input, const int32_t* origins, int pixels,
                    Output* output) {
  for (int channel = 0; channel < layer.channels; channel += kVectors * kInts) {
    int pixel = 0;
    for (; pixel + kPixels / 2 < pixels; pixel += kPixels)
      convolve_tile<kPixels, kVectors>(layer, input, origins + pixel, channel, output + pixel * layer.channels);
    for (; pixel < pixels; pixel += 2)
      convolve_tile<2, kVectors>(layer, input, origins + pixel, channel, output + pixel * layer.channels);
  }
}

template <class Output>
void convolve(const Convolution& layer, const uint8_t* input, const int32_t* origins, int pixels, Output* output) {
  if constexpr (kInts < 16) {
    convolve_tiles<4, 2>(layer, input, origins, pixels, output);
  } else if (layer.channels % 64 == 0) {
    convolve_tiles<6, 4>(layer, input, origins, pixels, output);
  } else if (layer.channels % 48 == 0) {
    convolve_tiles<8, 3>(layer, input, origins, pixels, output);
  } else if (layer.channels % 32 == 0) {
    convolve_tiles<8, 2>(layer, input, origins, pixels, output);
  } else {
    convolve_tiles<8, 1>(layer, input, origins, pixels, output);
  }
}

}  // namespace
}  // namespace facescan
