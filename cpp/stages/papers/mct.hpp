// Venkatesh and Marcel's two classifiers, over a plane of cell means: the MCT cascade and the offset tree.
//
// Both look up tables by what each window holds, at scattered places. Vector gathers are no faster at that than scalar
// loads, so these are plain loops, turned inside out: many windows take each step together, and no branch depends on
// the image.
#pragma once

#include "base/spec.hpp"
#include "simd/kernels.hpp"

namespace facescan {

constexpr int kMctSide = 19;

class MctCascade {
 public:
  explicit MctCascade(const StageSpec& spec);

  // Scores windows, given by the flat index of their first code. Returns those that pass, at the front and in order.
  std::span<WindowScore> survivors(const uint16_t* codes, int codes_per_row, std::span<WindowScore> windows) const;

 private:
  std::vector<int32_t> ends_, cutoffs_;  // of each step: its last lookup, and the lowest sum so far that passes
  std::vector<uint8_t> places_;          // row and column of each lookup's code
  std::vector<int8_t> votes_;            // [lookup][code]
};

// A complete binary tree, in breadth-first order: a leaf that training made early is repeated down to the last level.
class OffsetTree {
 public:
  explicit OffsetTree(const StageSpec& spec);

  int patch() const { return patch_; }
  // Moves each of a row of patches, given by the flat index of its first cell, to the window that it seems part of.
  void move_to_faces(const int8_t* plane, int cells_per_row, std::span<WindowScore> patches) const;

 private:
  void patch_means(const int8_t* plane, int cells_per_row, std::span<const WindowScore> patches, int8_t* means) const;

  int patch_, depth_;
  bool against_mean_;
  std::vector<uint8_t> tests_;    // [node][2]: row and column of the two cells
  std::vector<uint8_t> offsets_;  // [leaf]: row and column of the patch in the window
};

}  // namespace facescan
