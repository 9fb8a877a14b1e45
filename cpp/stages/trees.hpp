// The scan: boosted trees on every window of every scale. The local maxima of their score go on.
#pragma once

#include "image/cell_planes.hpp"
#include "stages/scales.hpp"
#include "stages/stage.hpp"

namespace facescan {

class TreeScan : public Stage {
 public:
  explicit TreeScan(const StageSpec& spec);
  void run(const Search& search, Candidates& candidates) const override;

  // The windows of each scale that pass every cutoff, by the flat index of their first cell.
  std::vector<std::vector<WindowScore>> survivors(std::span<const CellPlanes> scales,
                                                  std::span<const float> closenesses, int threads) const;

  int cells_around() const override { return window_cells_ + 2 * kPlaneReach; }

 private:
  Places cells_needed(const ScaleAxis& axis) const;
  std::vector<PlaneArea> areas(const Search& search) const;
  void add_maxima(const Search& search, size_t scale, std::span<const WindowScore> windows,
                  Candidates& candidates) const;

  int window_cells_, face_cells_, trees_;
  float first_scale_, scale_step_, score_scale_, score_offset_, leniency_;
  unsigned planes_read_ = 0;
  std::vector<uint8_t> cells_;  // plane, row and column of each cell that a test reads
  std::vector<int32_t> margins_;
  std::vector<int16_t> cutoffs_;
  Buffer<uint8_t> leaves_;
};

}  // namespace facescan
