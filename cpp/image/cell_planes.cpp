#include "image/cell_planes.hpp"

#include <cstring>

#include "base/workers.hpp"
#include "simd/dispatch.hpp"

namespace facescan {
namespace {

// The part of an area that lies on the image. Every area has one.
struct Inside {
  int left, top;  // in the area's cells
  std::vector<float> column_gains;
};

std::vector<int32_t> edges_inside(int pixels, double cell, int first, int count) {
  return cell_edges(pixels, cell, std::max(first, 0), std::min(first + count, cell_count(pixels, cell)));
}

void store_means(const Image& image, const CellRow& cells, const CellGrid& grid, const Inside& inside,
                 const CellPlanes& planes) {
  const float stretch = image.range_gain(), black = image.limited_range ? 16 : 0;
  const float gain = stretch / float(grid.ys[cells.row + 1] - grid.ys[cells.row]);
  const size_t columns = planes.area.columns;
  const int y = inside.top + cells.row;
  int8_t* const row = planes.data + y * columns;
  int8_t *const first = row + inside.left, *const last = first + grid.columns();
  kernels().mean_plane(cells.sums, inside.column_gains.data(), gain, -black * stretch, grid.columns(), first);
  std::fill(row, first, *first);
  std::fill(last, row + columns, last[-1]);
  const int top = cells.row == 0 ? 0 : y, bottom = cells.row + 1 == grid.rows() ? planes.area.rows : y + 1;
  for (int copy = top; copy < bottom; ++copy)
    if (copy != y) std::memcpy(planes.data + copy * columns, row, columns);
}

// Each plane is derived in two halves, which meet on a whole vector.
void derive(const CellPlanes& planes, Plane kind, int half) {
  const int columns = planes.area.columns, margin = kPlaneReach * (columns + 1);
  const int cells = columns * planes.area.rows - 2 * margin, middle = cells / 128 * 64;
  const int first = margin + (half ? middle : 0), count = half ? cells - middle : middle;
  int8_t* plane = planes.data + planes.offsets[int(kind)] + first;
  if (kind == Plane::kCensus) {
    kernels().census_plane(planes.data + first, columns, count, plane);
  } else {
    kernels().gradient_plane(planes.data + first, kind == Plane::kGradientX ? 1 : columns, count, plane);
  }
}

}  // namespace

void list_plane_laps(Profile& profile) {
  profile.entry("integrals");
  profile.entry("cell planes");
}

std::vector<CellPlanes> build_cell_planes(const Image& image, std::span<const PlaneArea> areas, unsigned wanted,
                                          int threads, Profile* profile, Buffer<int8_t>& storage) {
  std::vector<Plane> derived;
  for (int kind = 1; kind < kPlaneKinds; ++kind)
    if (wanted >> kind & 1) derived.push_back(Plane(kind));

  std::vector<CellPlanes> scales;
  std::vector<CellGrid> grids;
  std::vector<Inside> insides;
  size_t bytes = 0;
  for (const PlaneArea& area : areas) {
    CellPlanes planes{area, nullptr, (area.columns * area.rows + 127) / 64 * 64, {}};
    for (size_t index = 0; index < derived.size(); ++index)
      planes.offsets[int(derived[index])] = int(index + 1) * planes.bytes_per_plane;
    bytes += (derived.size() + 1) * planes.bytes_per_plane;
    scales.push_back(planes);
    const CellGrid& grid =
        grids.emplace_back(CellGrid{edges_inside(image.luma.width, area.cell_width, area.first_column, area.columns),
                                    edges_inside(image.luma.height, area.cell_height, area.first_row, area.rows)});
    std::vector<float> gains(grid.columns() + kSlackBytes / sizeof(float));
    for (int column = 0; column < grid.columns(); ++column)
      gains[column] = 1 / float(grid.xs[column + 1] - grid.xs[column]);
    insides.push_back({std::max(-area.first_column, 0), std::max(-area.first_row, 0), std::move(gains)});
  }
  int8_t* next = storage.room_for(bytes);
  for (CellPlanes& planes : scales) {
    planes.data = next;
    next += (derived.size() + 1) * planes.bytes_per_plane;
  }

  for (const CellGrid& grid : grids)
    image.need({grid.xs.front(), grid.ys.front(), grid.xs.back(), grid.ys.back()}, threads);
  sweep_cells(image.luma, kLumaIntegrand, grids, threads, profile, [&](const CellRow& cells) {
    store_means(image, cells, grids[cells.grid], insides[cells.grid], scales[cells.grid]);
  });
  parallel_for(2 * int(scales.size()), threads, [&](int task) {
    for (const Plane kind : derived) derive(scales[task / 2], kind, task % 2);
  });
  if (profile) profile->lap("cell planes");
  return scales;
}

}  // namespace facescan
