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

  bool is_luma() const { return channels == 1 && bytes_per_pixel == 1; }
};

// Right and bottom are excluded. What lies outside the image stands for its edge.
struct PixelArea {
  int left, top, right, bottom;
  int row_step = 1;  // only the rows at its multiples
};

class LazyLuma;

// Boxes are in display coordinates: pixels times the scale. Cells stretch to match, so nothing is resized.
struct Image {
  GreyView luma;
  bool limited_range = false;
  float scale_x = 1, scale_y = 1;
  ColourView colour = {};
  LazyLuma* lazy = nullptr;

  // Whoever reads the luma asks for that part of it first.
  void need(PixelArea area, int threads = 1) const {
    if (lazy) fill(area, threads);
  }
  void need_all(int threads) const { need({0, 0, luma.width, luma.height}, threads); }
  void fill(PixelArea area, int threads) const;

  float range_gain() const { return limited_range ? 255.f / 219 : 1; }
  float display_width() const { return float(luma.width) * scale_x; }
  float display_height() const { return float(luma.height) * scale_y; }
};

// Cb and Cr as two planes of one size, which need not be the luma's.
ColourView chroma_planes(const Pixels& cb, const Pixels& cr);

// An image of these pixels, whose luma is or will be at `luma`.
Image image_of(const Pixels& pixels, GreyView luma);
// Columns `left` to `right` (exclusive) of row `y`.
void convert_to_luma(const Pixels& pixels, int y, int left, int right, uint8_t* luma);

// Reads the pixels in place where they are rows of luma already, and otherwise fills `storage`.
Image luma_image(const Pixels& pixels, Buffer<uint8_t>& storage, int threads = 1);

}  // namespace facescan
