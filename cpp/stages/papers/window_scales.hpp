// Where a square window of cells goes at each scale of a search, and the face that it stands for.
#pragma once

#include "base/spec.hpp"
#include "stages/scales.hpp"

namespace facescan {

struct WindowScale {
  float face_size;
  double cell_width, cell_height;  // pixels
  Places columns, rows;            // of the window's first cell
};

class WindowScales {
 public:
  // `overhang` is how many of the window's `side` cells may lie outside the image.
  WindowScales(const StageSpec& spec, int side, int overhang);

  // Only scales with a window whose centre is in the search's region, or a rounding error outside it.
  std::vector<WindowScale> of(const Search& search) const;
  // Adds the window's face, if the region holds it.
  void add_face(const Search& search, const WindowScale& scale, int column, int row, float score,
                Candidates& candidates) const;

  float window_size(float face_size) const { return face_size * window_per_face_; }

 private:
  Places places(const ScaleAxis& axis) const;

  int side_, overhang_;
  float first_scale_, scale_step_, window_per_face_, face_stretch_, score_scale_, score_offset_;
};

}  // namespace facescan
