// Reads colour in place from the caller's pixels, on a grid of points.
#pragma once

#include "image/image.hpp"

namespace facescan {

// Points along one axis, in pixels of the luma. Those outside the image take the colour of its edge.
struct Ruler {
  double origin, step;
  int first, count;  // point N lies at origin + N * step
};

// For each point of `down` a line of Cb and Cr in turn, times `gain`, around 128. A grey image gives 128.
void sample_chroma(const Image& image, Ruler across, Ruler down, float gain, uint8_t* lines, ptrdiff_t bytes_per_line);

}  // namespace facescan
