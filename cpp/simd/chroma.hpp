// Colour at single points. It varies slowly, so one sample stands for a block of two by two of luma.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

// A point's channels go into two neighbouring ints, whose weights then give its Cb and its Cr side by side.
void sample_chroma(const ColourView& colour, int row, const ptrdiff_t* columns, int points, float gain, uint8_t* out) {
  constexpr int kPointsAtOnce = 64;
  const uint8_t* channels[3];
  for (int channel = 0; channel < 3; ++channel)
    channels[channel] = colour.channels[channel] + row * colour.bytes_per_row[channel];
  const auto is_cb = (xsimd::to_int(lane_numbers()) & 1) == I32(0);
  const I8 weights = as<I8>(xsimd::select(is_cb, I32(load_quad(colour.weights[0])), I32(load_quad(colour.weights[1]))));
  for (int first = 0; first < points; first += kPointsAtOnce) {
    const int count = lesser(points - first, kPointsAtOnce);
    alignas(64) uint64_t doubled[kPointsAtOnce + kInts / 2];
    alignas(64) uint8_t bytes[2 * kPointsAtOnce];
    for (int point = 0; point < count; ++point) {
      const ptrdiff_t at = columns[first + point];
      doubled[point] = uint64_t(channels[0][at] | channels[1][at] << 8 | channels[2][at] << 16) * 0x100000001;
    }
    std::memset(doubled + count, 0, kBytes);
    for (int point = 0; point < count; point += kInts / 2) {
      const I32 sums = dot4(I32(colour.offset), U8::load_aligned(reinterpret_cast<uint8_t*>(doubled + point)), weights);
      store_bytes(bytes + 2 * point, xsimd::nearbyint_as_int(xsimd::to_float(sums) * (gain / kChromaUnit) + 128.f));
    }
    std::memcpy(out + 2 * first, bytes, 2 * size_t(count));
  }
}

}  // namespace
}  // namespace facescan
