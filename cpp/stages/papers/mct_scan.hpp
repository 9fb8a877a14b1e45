// Venkatesh and Marcel's scan: on a coarse grid the offset tree says where a face would be, and the cascade looks
// there.
#pragma once

#include "image/cell_planes.hpp"
#include "stages/papers/mct.hpp"
#include "stages/papers/window_scales.hpp"
#include "stages/stage.hpp"

namespace facescan {

class MctScan : public Stage {
 public:
  explicit MctScan(const StageSpec& spec);
  void run(const Search& search, Candidates& candidates) const override;

 private:
  // The grid points, numbered from the image's corner, whose patches can lead to a window at one of these places.
  Places grid_points(Places windows) const;
  // The cells that those points' patches and windows read.
  Places cells_read(Places points) const;
  Candidates scan_rows(const Search& search, const WindowScale& scale, const CellPlanes& means, Places rows) const;

  WindowScales scales_;
  MctCascade cascade_;
  OffsetTree tree_;
  int spacing_;
  int reach_;  // the largest offset; none on the plain grid
};

}  // namespace facescan
