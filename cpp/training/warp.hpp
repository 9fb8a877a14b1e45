// Training's affine warp. The libraries' own took as long as the small networks' learning.
#pragma once

#include <cstdint>

namespace facescan {

// `matrix` is 2 by 3, from the canvas's centre to the crop's. Bilinear; the crop's edge repeats outwards.
void warp(const uint8_t* crop, int crop_side, const float* matrix, int side, float* canvas);

}  // namespace facescan
