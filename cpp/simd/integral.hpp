// One row of the integral image, and the cell sums read from it.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

constexpr int kRowsAhead = 4;  // a decoded frame is seldom in the cache

// Running sums across the lanes, continued from `carry`, which then moves on.
XSIMD_INLINE I32 running_sums(I32 values, I32& carry) {
  values += xsimd::slide_left<4>(values);
  values += xsimd::slide_left<8>(values);
  if constexpr (kInts > 4) values += xsimd::slide_left<16>(values);
  if constexpr (kInts > 8) values += xsimd::slide_left<32>(values);
  const I32 sums = values + carry;
  carry += last_lane(values);
  return sums;
}

void advance_integral(GreyView rows, uint32_t* integral) {
  I32 carry(0);
  int x = 0;
  for (; x + kInts <= rows.width; x += kInts) {
    if (x % 64 == 0)
      for (int y = 0; y < rows.height; ++y) prefetch(rows.data + x, (y + kRowsAhead) * rows.bytes_per_row);
    I32 columns = load_ints(rows.data + x);
    for (int y = 1; y < rows.height; ++y) columns += load_ints(rows.data + y * rows.bytes_per_row + x);
    auto* out = reinterpret_cast<int32_t*>(integral + x);
    (I32::load_unaligned(out) + running_sums(columns, carry)).store_unaligned(out);
  }
  for (auto sum = uint32_t(carry.first()); x < rows.width; ++x) {
    for (int y = 0; y < rows.height; ++y) sum += rows.data[y * rows.bytes_per_row + x];
    integral[x] += sum;
  }
}

void cell_sums(const uint32_t* integral, const int32_t* edges, int cells, int32_t* above, float* sums) {
  // Scalar loads beat the gather instructions on most processors. The corners wait in the output's place.
  auto* corners = reinterpret_cast<uint8_t*>(sums);
  FACESCAN_UNROLL
  for (int edge = 0; edge <= cells; ++edge) std::memcpy(corners + 4 * edge, integral + edges[edge], 4);
  for (int cell = 0; cell < cells; cell += kInts) {
    const uint8_t* left = corners + 4 * cell;
    const I32 strips = as<I32>(U8::load_unaligned(left + 4)) - as<I32>(U8::load_unaligned(left));
    xsimd::to_float(strips - I32::load_unaligned(above + cell)).store_unaligned(sums + cell);
    strips.store_unaligned(above + cell);
  }
}

}  // namespace
}  // namespace facescan
