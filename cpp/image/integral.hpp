// The resize-free scan's foundation: the cell sums of every scale, from one pass of integral images.
//
// An integral image is only ever read at the edges of cells, and from top to bottom. So only its current row is
// kept, in the first-level cache, and each grid takes its corners as that row passes.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/profile.hpp"
#include "image/image.hpp"

namespace facescan {

// Cell edges in pixels, rising and inside the image.
struct CellGrid {
  std::vector<int32_t> xs, ys;

  int columns() const { return int(xs.size()) - 1; }
  int rows() const { return int(ys.size()) - 1; }
};

// Cells across an axis of `pixels`. A last cell counts when half of it is there.
int cell_count(int pixels, double cell);
// The same without a last cell that is cut short.
inline int whole_cells(int pixels, double cell) { return int((pixels + 0.49) / cell); }
// The rounded edges of cells `first` to `last` (exclusive), moved on by `shift` cells. A cell is a pixel or more.
std::vector<int32_t> cell_edges(int pixels, double cell, int first, int last, double shift = 0);

// What is summed: `channels` values for each pixel, none beyond ±`largest`.
struct Integrand {
  int channels;
  int64_t largest;
  // Adds rows `top` to `bottom` of columns `left` to `right`, as Kernels::advance_integral does, to each channel's row.
  void (*advance)(GreyView image, int left, int right, int top, int bottom, uint32_t* integrals, int ints_per_channel);
};

extern const Integrand kLumaIntegrand;

// One row of one grid; each channel has slack behind it. The sums are exact until their one rounding to float.
struct CellRow {
  int grid, row;
  const float* sums;
  int floats_per_channel;
};

// Gives `receive` every row of every grid once, from up to `threads` threads.
void sweep_cells(GreyView image, const Integrand& integrand, std::span<const CellGrid> grids, int threads,
                 Profile* profile, const std::function<void(const CellRow&)>& receive);

// The whole integral image, (height + 1) by (width + 1).
void integral_image(GreyView image, int64_t* integral);

}  // namespace facescan
