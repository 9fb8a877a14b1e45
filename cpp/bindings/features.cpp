// The engine's intermediate results as arrays, for users, training and tests.
#include <cstring>

#include "bindings/convert.hpp"
#include "image/cell_planes.hpp"
#include "image/patch.hpp"
#include "simd/dispatch.hpp"
#include "stages/dense_scan.hpp"

namespace facescan {
namespace {

py::array_t<int64_t> integral(const py::tuple& pixels) {
  const Luma luma(pixels);
  py::array_t<int64_t> sums({luma.image.luma.height + 1, luma.image.luma.width + 1});
  without_gil([&, out = sums.mutable_data()] { integral_image(luma.image.luma, out); });
  return sums;
}

py::array_t<float> cell_sums(const py::tuple& pixels, double cell, int threads) {
  require_cell(cell);
  const Luma luma(pixels);
  const GreyView image = luma.image.luma;
  const CellGrid grid{cell_edges(image.width, cell, 0, cell_count(image.width, cell)),
                      cell_edges(image.height, cell, 0, cell_count(image.height, cell))};
  py::array_t<float> sums({grid.rows(), grid.columns()});
  sweep_cells(image, kLumaIntegrand, {&grid, 1}, threads, nullptr,
              [&, out = sums.mutable_data()](const CellRow& cells) {
                std::copy_n(cells.sums, grid.columns(), out + size_t(cells.row) * grid.columns());
              });
  return sums;
}

// Every kind of plane at one scale, with `border` repeated cells around the image.
py::array_t<int8_t> cell_planes(const py::tuple& pixels, double cell, int border) {
  require_cell(cell);
  if (border < 0 || border > 64) throw py::value_error("a border is 0 to 64 cells wide");
  const Luma luma(pixels);
  const int rim = border + kPlaneReach;
  const int columns = cell_count(luma.image.luma.width, cell), rows = cell_count(luma.image.luma.height, cell);
  const PlaneArea area{cell, cell, -rim, -rim, columns + 2 * rim, rows + 2 * rim};
  Buffer<int8_t> storage;
  const CellPlanes planes = build_cell_planes(luma.image, {&area, 1}, ~0u, 1, nullptr, storage).front();
  return py::array_t<int8_t>({kPlaneKinds, rows + 2 * border, columns + 2 * border},
                             {planes.bytes_per_plane, area.columns, 1}, planes.data + kPlaneReach * (area.columns + 1));
}

// `squares` has the centre and size of each face.
py::array_t<uint8_t> patches(const py::tuple& pixels, const Dense<float>& squares, float context, int size,
                             bool mirrored, bool colour) {
  if (size < 8 || size > kMaxPatchSize) throw py::value_error("a patch is 8 to 64 pixels wide");
  if (colour && size % 2) throw py::value_error("a colour patch has an even size");
  const size_t lines = colour ? size * 3 / 2 : size;
  const Luma luma(pixels);
  const auto rows = squares.unchecked<2>();
  py::array_t<uint8_t> result({rows.shape(0), py::ssize_t(lines), py::ssize_t(size)});
  Buffer<uint8_t> patch;
  for (py::ssize_t row = 0; row < rows.shape(0); ++row) {
    const Candidate face{squares.at(row, 0), rows(row, 1), squares.at(row, 2), rows(row, 2)};
    sample_patch(luma.image, face, context, size, mirrored, colour, patch.room_for(lines * size));
    std::memcpy(result.mutable_data(row), patch.data(), lines * size);
  }
  return result;
}

// `corners` has, for each patch, the column and row of the cell right of and below its centre.
py::array_t<uint8_t> cell_patches(const Dense<int8_t>& means, const Dense<int32_t>& corners) {
  constexpr int kHalf = kCellPatchSize / 2;
  py::array_t<uint8_t> result({corners.shape(0), py::ssize_t(kCellPatchSize), py::ssize_t(kCellPatchSize)});
  for (py::ssize_t index = 0; index < corners.shape(0); ++index) {
    const py::ssize_t column = corners.at(index, 0), row = corners.at(index, 1);
    if (std::min(column, row) < kHalf || row + kHalf > means.shape(0) || column + kHalf > means.shape(1))
      throw py::value_error("a patch lies outside the plane");
    kernels().cell_patch(means.data(row - kHalf, column - kHalf), int(means.shape(1)), result.mutable_data(index));
  }
  return result;
}

// The dense network's input for a whole image at one scale, without an odd last row or column.
py::array_t<uint8_t> dense_lines(const py::tuple& pixels, double cell) {
  require_cell(cell);
  const Luma luma(pixels);
  const int columns = cell_count(luma.image.luma.width, cell) / 2 * 2,
            rows = cell_count(luma.image.luma.height, cell) / 2 * 2;
  if (!columns || !rows) throw py::value_error("the image is smaller than two cells");
  const PlaneArea area{cell, cell, -kPlaneReach, -kPlaneReach, columns + 2 * kPlaneReach, rows + 2 * kPlaneReach};
  Buffer<int8_t> storage;
  py::array_t<uint8_t> lines({rows / 2 * DenseNetwork::kLinesPerBlock, columns});
  pack_lines(luma.image, build_cell_planes(luma.image, {&area, 1}, kDensePlanes, 1, nullptr, storage).front(), 0, rows,
             lines.mutable_data());
  return lines;
}

}  // namespace

void bind_features(py::module_& module) {
  module.def("integral", integral);
  module.def("cell_sums", cell_sums);
  module.def("cell_planes", cell_planes);
  module.def("dense_lines", dense_lines);
  module.def("patches", patches);
  module.def("cell_patches", cell_patches);
}

}  // namespace facescan
