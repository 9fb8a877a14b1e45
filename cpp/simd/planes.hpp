// The byte planes that the trees read. They are signed, because AVX2 compares only signed bytes.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

void mean_plane(const float* sums, const float* column_gains, float gain, float offset, int cells, int8_t* plane) {
  const auto tones = [&](int cell) {
    const F32 mean = F32::load_unaligned(sums + cell) * F32::load_unaligned(column_gains + cell) * gain + offset;
    return xsimd::nearbyint_as_int(root(xsimd::min(xsimd::max(mean, F32(0)), F32(255)) * 255.f)) ^ 128;
  };
  int cell = 0;
  for (; cell + kInts <= cells; cell += kInts) store_bytes(plane + cell, tones(cell));
  int8_t tail[kInts];  // the bytes behind this row may be another thread's
  store_bytes(tail, tones(cell));
  std::memcpy(plane + cell, tail, size_t(cells - cell));
}

// The census transform's comparisons, softened and summed: how far a cell stands above the ring around it, with no
// neighbour counting for more than a few levels. A dim face and a bright one look alike in it.
void census_plane(const int8_t* means, int cells_per_row, int cells, int8_t* plane) {
  const int row = cells_per_row;
  const int ring[8] = {-2 * row, -row - 1, -row + 1, -2, 2, row - 1, row + 1, 2 * row};
  for (int cell = 0; cell < cells; cell += kBytes) {
    const I8 centre = I8::load_unaligned(means + cell);
    I8 sum(0);
    FACESCAN_UNROLL
    for (const int neighbour : ring) {
      const I8 lead = xsimd::ssub(centre, I8::load_unaligned(means + cell + neighbour));
      sum += xsimd::min(xsimd::max(lead, I8(-10)), I8(10));
    }
    sum.store_unaligned(plane + cell);
  }
}

void gradient_plane(const int8_t* means, int neighbour, int cells, int8_t* plane) {
  for (int cell = 0; cell < cells; cell += kBytes) {
    const I8 before = I8::load_unaligned(means + cell - neighbour),
             after = I8::load_unaligned(means + cell + neighbour);
    xsimd::ssub(xsimd::max(before, after), xsimd::min(before, after)).store_unaligned(plane + cell);
  }
}

}  // namespace
}  // namespace facescan
