// Boosted trees, one window in each byte lane.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

XSIMD_INLINE int lowest_bit(uint64_t bits) {
#if defined(_MSC_VER)
  unsigned long index;
  _BitScanForward64(&index, bits);
  return int(index);
#else
  return __builtin_ctzll(bits);
#endif
}

XSIMD_INLINE U8 tree_votes(const TreeTables& trees, int tree, const int8_t* windows) {
  const int32_t* cells = trees.cells + tree * kTreeDepth * 2;
  I8 leaf(0);
  FACESCAN_UNROLL
  for (int level = 0; level < kTreeDepth; ++level) {
    const I8 margin = as<I8>(I32(trees.margins[tree * kTreeDepth + level]));
    const I8 bar = xsimd::sadd(I8::load_unaligned(windows + cells[2 * level + 1]), margin);
    leaf = xsimd::incr_if(leaf + leaf, I8::load_unaligned(windows + cells[2 * level]) > bar);
  }
  return lookup64(trees.leaves + tree * kTreeLeaves, leaf);
}

// Neighbouring windows are neighbouring bytes, so a test is two plain loads for a whole vector of windows, and those
// loads set the pace. Votes are summed in shorts, even and odd lanes apart, which needs no shuffle. A window once
// rejected stays rejected, so the result does not depend on which windows share its vector.
int run_trees(const TreeTables& trees, const int8_t* planes, int first, int last, WindowScore* survivors) {
  int count = 0;
  for (int window = first; window < last; window += kBytes) {
    I16 even(0), odd(0);
    int tree = 0;
    for (; tree < trees.trees; tree += kTreesPerCheck) {
      FACESCAN_UNROLL
      for (int step = 0; step < kTreesPerCheck; ++step) {
        const U16 votes = as<U16>(tree_votes(trees, tree + step, planes + window));
        even += as<I16>(votes & 255);
        odd += as<I16>(votes >> 8);
      }
      const I16 cutoff(trees.cutoffs[tree / kTreesPerCheck]), rejected(INT16_MIN);
      even = xsimd::select(cutoff > even, rejected, even);
      odd = xsimd::select(cutoff > odd, rejected, odd);
      if (xsimd::all(I16(0) > (even & odd))) break;
    }
    if (tree < trees.trees) continue;
    int16_t scores[2][kShorts];
    even.store_unaligned(scores[0]);
    odd.store_unaligned(scores[1]);
    const U8 signs = as<U8>((as<U16>(even) >> 8) | (as<U16>(odd) & 0xff00));
    for (uint64_t alive = (as<I8>(signs) > I8(-1)).mask(); alive; alive &= alive - 1) {
      const int lane = lowest_bit(alive);
      if (window + lane < last) survivors[count++] = {window + lane, scores[lane & 1][lane >> 1]};
    }
  }
  return count;
}

}  // namespace
}  // namespace facescan
