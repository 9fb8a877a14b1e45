// Statistics of gradient images (SGI): five features for each cell, at any number of scales, with no resizing.
#pragma once

#include "image/integral.hpp"

namespace facescan {

// A window is 6 by 6 cells, and 5 by 5 more that overlap them, half a cell down and to the right.
constexpr int kSgiSide = 6;
constexpr int kSgiCells = kSgiSide * kSgiSide + (kSgiSide - 1) * (kSgiSide - 1);

// Ix, Ix², Iy, Iy² and IxIy. A gradient is the difference of a pixel's two neighbours; the image's edge repeats.
extern const Integrand kGradientIntegrand;

// A rectangle of whole cells inside the image.
struct SgiArea {
  double cell_width, cell_height;  // pixels
  double first_column, first_row;  // cells; only the scan's are whole numbers
  int columns, rows;
  float mean_gain = 1, contrast_floor = 0;  // as they stand, the features are the paper's

  CellGrid grid(GreyView image) const;
  SgiArea overlapping() const;
};

// Turns the rows of sums that a sweep gives for one area into features, in full-range levels and display pixels.
class SgiFeatures {
 public:
  SgiFeatures(const Image& image, const SgiArea& area, const CellGrid& grid);

  // Whole vectors are written: `floats_per_feature` is at least `padded(columns)`.
  void store(const CellRow& cells, float* features, int floats_per_feature) const;
  static int padded(int columns) { return (columns + 15) / 16 * 16; }

 private:
  const CellGrid& grid_;
  std::vector<float> widths_;
  SgiGains gains_;
};

// Each row of windows of each area, from the top down, on the caller's thread. `cells` points at the first window's
// 36 cells and then its 25; the next window's are one float further.
struct SgiWindows {
  int area, row;
  const float* const* cells;
  int floats_per_feature;
};
void sweep_sgi_windows(const Image& image, std::span<const SgiArea> areas, Profile* profile,
                       const std::function<void(const SgiWindows&)>& receive);

// A mean gradient falls as a face grows. This gain on the means makes up for it, and is 1 for a window of 24 pixels.
inline float sgi_mean_gain(float window_size) { return window_size / 24; }

}  // namespace facescan
