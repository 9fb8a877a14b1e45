// A cheap summary of a strip of the picture, and what two of them say about change.
#pragma once

#include "image/image.hpp"
#include "image/integral.hpp"

namespace facescan {

struct Thumbnail {
  int columns = 0, rows = 0;
  std::vector<float> means;

  // Rows `top` to `bottom` in cells `cell_width` pixels wide, each read from `lines` lines of pixels. The lines are
  // `line_step` rows apart, and `top` is a multiple of that.
  void read(const Image& image, int top, int bottom, int cell_width, int line_step, int lines);
  float total() const;
};

// From 1 for the same picture, at any exposure, to 0 for an unrelated one. Two blank pictures are the same.
// The picture is taken to have moved by the given cells.
float likeness(const Thumbnail& before, const Thumbnail& now, int across = 0, int down = 0);

// Cells, with the right and bottom ones excluded.
struct CellBox {
  int left, top, right, bottom;
};

void copy_cells(const Thumbnail& from, CellBox box, Thumbnail& to);

// The boxes around what changed by more than noise and exposure explain, from left to right. Changes fewer than `gap`
// columns apart share a box. `reference` takes over those columns; elsewhere a slow change goes on adding up.
std::vector<CellBox> take_changes(Thumbnail& reference, const Thumbnail& now, int gap);

}  // namespace facescan
