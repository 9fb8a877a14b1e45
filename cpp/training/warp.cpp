#include "training/warp.hpp"

#include <algorithm>

namespace facescan {

void warp(const uint8_t* crop, int crop_side, const float* matrix, int side, float* canvas) {
  constexpr int kOne = 1 << 16;
  const float first = float(1 - side) / 2, middle = float(crop_side - 1) / 2;
  const int limit = (crop_side - 1) * kOne - 1, step_x = int(matrix[0] * kOne), step_y = int(matrix[3] * kOne);
  for (int row = 0; row < side; ++row) {
    int x = int((matrix[0] * first + matrix[1] * (first + float(row)) + matrix[2] + middle) * kOne);
    int y = int((matrix[3] * first + matrix[4] * (first + float(row)) + matrix[5] + middle) * kOne);
    for (int column = 0; column < side; ++column, x += step_x, y += step_y) {
      const int inside_x = std::clamp(x, 0, limit), inside_y = std::clamp(y, 0, limit);
      const int right = inside_x >> 8 & 255, down = inside_y >> 8 & 255;
      const uint8_t *above = crop + (inside_y >> 16) * crop_side + (inside_x >> 16), *below = above + crop_side;
      const int top = above[0] * 256 + (above[1] - above[0]) * right;
      const int bottom = below[0] * 256 + (below[1] - below[0]) * right;
      *canvas++ = float(top * 256 + (bottom - top) * down) * (1.f / kOne);
    }
  }
}

}  // namespace facescan
