// The byte planes that the trees read, for any number of scales at once.
#pragma once

#include <array>

#include "image/integral.hpp"

namespace facescan {

enum class Plane { kMean, kCensus, kGradientX, kGradientY };
constexpr int kPlaneKinds = 4;

// A rectangle of one scale's cells. It may reach outside the image, whose outermost cells then repeat.
struct PlaneArea {
  double cell_width, cell_height;  // pixels
  int first_column, first_row, columns, rows;
};

// Planes are flat: a vector runs on from the end of one row into the next, so a narrow scale wastes no lanes.
// The outer kPlaneReach cells of a derived plane are not valid.
struct CellPlanes {
  PlaneArea area;
  int8_t* data;
  int bytes_per_plane;
  std::array<int, kPlaneKinds> offsets;  // of each kind that was built, from `data`
};

// What a scan leaves for a sift.
struct ScanPlanes {
  Buffer<int8_t> storage;
  std::vector<CellPlanes> scales;
};

void list_plane_laps(Profile& profile);

// `wanted` has a bit for each kind of plane. The result lives in `storage`.
std::vector<CellPlanes> build_cell_planes(const Image& image, std::span<const PlaneArea> areas, unsigned wanted,
                                          int threads, Profile* profile, Buffer<int8_t>& storage);

}  // namespace facescan
