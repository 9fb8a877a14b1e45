// The caller's pixels, and the luma that the stages read.
#pragma once

#include "base/buffer.hpp"

namespace facescan {

struct Pixels {
  const uint8_t* data;
  int width, height, channels;  // grey, BGR or BGRA
  ptrdiff_t bytes_per_row, bytes_per_pixel, bytes_per_channel;
  bool limited_range = false;
  float scale_x = 1, scale_y = 1;
  ColourView chroma = {};  // of a picture whose colour lies apart from its luma
};

// Boxes are in display coordinates: pixels times the scale. Cells stretch to match, so nothing is resized.
struct Image {
  GreyView luma;
  bool limited_range = false;
  float scale_x = 1, scale_y = 1;
  ColourView colour = {};

  float range_gain() const { return limited_range ? 255.f / 219 : 1; }
  float display_width() const { return float(luma.width) * scale_x; }
  float display_height() const { return float(luma.height) * scale_y; }
};

// Cb and Cr as two planes of one size, which need not be the luma's.
ColourView chroma_planes(const Pixels& cb, const Pixels& cr);

// Reads the pixels in place where they are rows of luma already, and otherwise fills `storage`.
Image luma_image(const Pixels& pixels, Buffer<uint8_t>& storage, int threads = 1);

}  // namespace facescan
