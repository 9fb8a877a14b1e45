// The modified census transform.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

void mct_codes(const int8_t* plane, int cells_per_row, int cells, uint16_t* codes) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(plane);
  for (int cell = 0; cell < cells; cell += kShorts) {
    I16 values[9], sum(0), code(0);
    FACESCAN_UNROLL
    for (int place = 0; place < 9; ++place)
      sum += values[place] = as<I16>(load_shorts(bytes + cell + place / 3 * cells_per_row + place % 3)) ^ 128;
    FACESCAN_UNROLL
    for (const I16& value : values) code = xsimd::incr_if(code + code, value * 9 > sum);
    as<U16>(code).store_unaligned(codes + cell);
  }
}

}  // namespace
}  // namespace facescan
