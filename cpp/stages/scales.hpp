// The sizes at which a scan looks, and which cells of each it needs for a region.
#pragma once

#include "stages/search.hpp"

namespace facescan {

// Places `first` to `last` (exclusive) along one axis, in cells.
struct Places {
  int first, last;

  int count() const { return last - first; }
  bool holds(int place) const { return place >= first && place < last; }
};

// One direction of one scale.
struct ScaleAxis {
  int pixels;
  double cell;       // pixels
  double shown;      // the same in display coordinates
  double low, high;  // the search's region, in cells

  // Those of the `allowed` places whose centre, `centre` cells further on, is in the region or within `give` of it.
  Places places(Places allowed, double centre, double give) const;
};

struct Scale {
  float face_size;
  ScaleAxis x, y;
};

struct ScaleLadder {
  float first, step;  // sizes go from `first` times min_face, and on by `step` until the frame is filled
  float cells;        // that span...
  float faces = 1;    // ...this many face sizes
  float frames = 1;   // the largest face, against one that fills the frame
};

// The region only picks among the ladder's scales, so a search in pieces sees the same windows as a whole one.
std::vector<Scale> scan_scales(const Search& search, const ScaleLadder& ladder);

}  // namespace facescan
