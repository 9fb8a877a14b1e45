// Colour at single points. It varies slowly, so one sample stands for a block of two by two of luma.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

constexpr int kPointsAtOnce = 512;

// Each point's channels, as the bytes of an int.
XSIMD_INLINE void gather_points(const ColourView& colour, int row, const ptrdiff_t* columns, int points,
                                int32_t* gathered) {
  const uint8_t* channels[3];
  for (int channel = 0; channel < 3; ++channel)
    channels[channel] = colour.channels[channel] + row * colour.bytes_per_row[channel];
  const auto gather = [&](auto read) FACESCAN_INLINE_LAMBDA {
    for (int point = 0; point < points; ++point) gathered[point] = read(columns[point]);
  };
  if (channels[2] == channels[1]) {
    gather([&](ptrdiff_t at) { return channels[0][at] | channels[1][at] << 8 | channels[1][at] << 16; });
  } else if (channels[1] == channels[0] + 1) {
    gather([&](ptrdiff_t at) {
      uint16_t pair;
      std::memcpy(&pair, channels[0] + at, sizeof pair);
      return pair | channels[2][at] << 16;
    });
  } else {
    gather([&](ptrdiff_t at) { return channels[0][at] | channels[1][at] << 8 | channels[2][at] << 16; });
  }
}

// From gathered points to their Cb and Cr in turn, in whole vectors.
XSIMD_INLINE void mix_points(const ColourView& colour, const int32_t* gathered, int points, float gain,
                             uint8_t* pairs) {
  const I8 cb = as<I8>(repeated_quad(colour.weights[0])), cr = as<I8>(repeated_quad(colour.weights[1]));
  const I32 offset(colour.offset);
  for (int point = 0; point < points; point += kInts) {
    const U8 quads = as<U8>(I32::load_aligned(gathered + point));
    const auto level = [&](I8 weights) FACESCAN_INLINE_LAMBDA {
      const F32 exact = xsimd::to_float(dot4(offset, quads, weights)) * (gain / kChromaUnit) + 128.f;
      return xsimd::max(xsimd::min(xsimd::nearbyint_as_int(exact), I32(255)), I32(0));
    };
    store_bytes(pairs + 2 * point, as<U16>(level(cb) | level(cr) << 16));
  }
}

// Many lines are gathered before any is mixed: a vector that is loaded straight after its scalar stores has to wait.
void sample_chroma(const ColourView& colour, ChromaGrid grid, float gain, uint8_t* lines, ptrdiff_t bytes_per_line) {
  alignas(64) int32_t gathered[kPointsAtOnce + kInts];
  alignas(64) uint8_t pairs[2 * (kPointsAtOnce + kInts)];
  for (int left = 0; left < grid.points; left += kPointsAtOnce) {
    const int points = lesser(grid.points - left, kPointsAtOnce), lines_at_once = kPointsAtOnce / points;
    for (int top = 0; top < grid.lines; top += lines_at_once) {
      const int count = lesser(grid.lines - top, lines_at_once);
      for (int line = 0; line < count; ++line)
        gather_points(colour, grid.rows[top + line], grid.columns + left, points, gathered + line * points);
      I32(0).store_unaligned(gathered + count * points);
      mix_points(colour, gathered, count * points, gain, pairs);
      for (int line = 0; line < count; ++line)
        std::memcpy(lines + (top + line) * bytes_per_line + 2 * left, pairs + 2 * line * points, 2 * size_t(points));
    }
  }
}

}  // namespace
}  // namespace facescan
