// The networks' one kind of layer. A dense layer is a convolution as large as its input.
//
// A tile of pixels by channel vectors stays in registers. Four input bytes are set against each weight vector, so
// pixels need not be neighbours: a tile runs on across rows and patches, and none is wasted on a small image.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

template <int kPixels, int kVectors>
XSIMD_INLINE void start_sums(const int32_t* biases, I32 (&sums)[kPixels][kVectors]) {
  FACESCAN_UNROLL
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    FACESCAN_UNROLL
    for (int vector = 0; vector < kVectors; ++vector)
      sums[pixel][vector] = I32::load_unaligned(biases + vector * kInts);
  }
}

}  // namespace
}  // namespace facescan

// Each gives sum_products(), and the shape of a tile that fills its registers.
#if FACESCAN_VNNI
#include "simd/products/quads.hpp"
#elif FACESCAN_NEON_DOT
#include "simd/products/lanes.hpp"
#else
#include "simd/products/pairs.hpp"
#endif

namespace facescan {
namespace {

template <int kPixels, int kVectors>
XSIMD_INLINE F32 scaled(const I32 (&sums)[kPixels][kVectors], const float* scales, int index) {
  const int vector = index % kVectors;
  return xsimd::to_float(sums[index / kVectors][vector]) * F32::load_unaligned(scales + vector * kInts);
}

template <int kPixels, int kVectors>
XSIMD_INLINE void store_tile(const I32 (&sums)[kPixels][kVectors], const float* scales, ptrdiff_t channels,
                             float* output) {
  FACESCAN_UNROLL
  for (int index = 0; index < kPixels * kVectors; ++index)
    scaled(sums, scales, index).store_unaligned(output + index / kVectors * channels + index % kVectors * kInts);
}

// Saturation is the ReLU. Narrowing four vectors together takes half the shuffles.
template <int kPixels, int kVectors>
XSIMD_INLINE void store_tile(const I32 (&sums)[kPixels][kVectors], const float* scales, ptrdiff_t channels,
                             uint8_t* output) {
  constexpr int kCount = kPixels * kVectors, kBytesPerPixel = kVectors * kInts;
  const auto level = [&](int index) FACESCAN_INLINE_LAMBDA {
    return index < kCount ? xsimd::nearbyint_as_int(scaled(sums, scales, index)) : I32(0);
  };
  alignas(64) uint8_t apart[(kCount + 3) * kInts];
  uint8_t* const bytes = kCount % 4 == 0 && channels == kBytesPerPixel ? output : apart;
  FACESCAN_UNROLL
  for (int index = 0; index < kCount; index += 4)
    narrowed(level(index), level(index + 1), level(index + 2), level(index + 3)).store_unaligned(bytes + index * kInts);
  if (bytes == output) return;
  FACESCAN_UNROLL
  for (int pixel = 0; pixel < kPixels; ++pixel)
    std::memcpy(output + pixel * channels, apart + pixel * kBytesPerPixel, kBytesPerPixel);
}

template <int kPixels, int kVectors, class Output>
XSIMD_INLINE void convolve_tile(const Convolution& layer, const uint8_t* input, const int32_t* origins, int channel,
                                Output* output) {
  ptrdiff_t sources[kPixels];
  FACESCAN_UNROLL
  for (int pixel = 0; pixel < kPixels; ++pixel) sources[pixel] = origins[pixel];
  I32 sums[kPixels][kVectors];
  sum_products(layer, input, sources, channel, sums);
  store_tile(sums, layer.scales + channel, layer.channels, output + channel);
}

template <int kPixels, int kVectors, class Output>
void convolve_tiles(const Convolution layer, const uint8_t* input, const int32_t* origins, int pixels, Output* output) {
  for (int channel = 0; channel < layer.channels; channel += kVectors * kInts) {
    int pixel = 0;
    for (; pixel + kPixels / 2 < pixels; pixel += kPixels)
      convolve_tile<kPixels, kVectors>(layer, input, origins + pixel, channel, output + pixel * layer.channels);
    constexpr int kFew = kPixels / 2;
    if (pixel < pixels)
      convolve_tile<kFew, kVectors>(layer, input, origins + pixel, channel, output + pixel * layer.channels);
  }
}

template <class Output>
void convolve(const Convolution& layer, const uint8_t* input, const int32_t* origins, int pixels, Output* output) {
  if constexpr (kInts < kChannelBlock) {
    convolve_tiles<kTilePixels, kTileVectors>(layer, input, origins, pixels, output);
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
