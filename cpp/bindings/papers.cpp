// The two papers' features as arrays, for users, training and tests.
#include "bindings/convert.hpp"
#include "image/cell_planes.hpp"
#include "simd/dispatch.hpp"
#include "stages/papers/mct.hpp"
#include "stages/papers/sgi.hpp"

namespace facescan {
namespace {

// The codes of `count` planes that lie one after the other in `planes`, as (count, rows - 2, columns - 2).
py::array_t<uint16_t> codes_of(const Buffer<int8_t>& planes, py::ssize_t count, int rows, int columns) {
  const int code_rows = std::max(rows - 2, 0), code_columns = std::max(columns - 2, 0);
  py::array_t<uint16_t> codes({count, py::ssize_t(code_rows), py::ssize_t(code_columns)});
  without_gil([&, out = codes.mutable_data()]() mutable {
    Buffer<uint16_t> line;
    for (py::ssize_t plane = 0; plane < count; ++plane)
      for (int row = 0; row < code_rows; ++row) {
        kernels().mct_codes(planes.data() + (plane * rows + row) * columns, columns, code_columns,
                            line.room_for(code_columns));
        out = std::copy_n(line.data(), code_columns, out);
      }
  });
  return codes;
}

py::object mct(const py::tuple& pixels) {
  const Luma luma(pixels);
  const GreyView image = luma.image.luma;
  Buffer<int8_t> plane;
  int8_t* next = plane.room_for(size_t(image.width) * image.height);
  for (int y = 0; y < image.height; ++y) {
    const uint8_t* row = image.data + y * image.bytes_per_row;
    next = std::transform(row, row + image.width, next, [](uint8_t level) { return int8_t(level - 128); });
  }
  return codes_of(plane, 1, image.height, image.width)[py::int_(0)];
}

py::array_t<uint16_t> mct_of_windows(const Dense<int8_t>& windows) {
  const auto shape = windows.unchecked<3>();
  return codes_of(Buffer<int8_t>({windows.data(), size_t(windows.size())}), shape.shape(0), int(shape.shape(1)),
                  int(shape.shape(2)));
}

// The cell means of the scan's window that is nearest to each square (centre and side), and of `margin` cells around
// it.
py::array_t<int8_t> mct_windows(const py::tuple& pixels, const Dense<double>& squares, int margin) {
  if (margin < 0 || margin > 64) throw py::value_error("a margin is 0 to 64 cells wide");
  const Luma luma(pixels);
  const int side = kMctSide + 2 * margin;
  std::vector<PlaneArea> areas;
  for (py::ssize_t index = 0; index < squares.shape(0); ++index) {
    const double x = squares.at(index, 0), y = squares.at(index, 1),
                 cell = std::max(squares.at(index, 2) / kMctSide, 1.);
    require_cell(cell);
    if (!(x >= 0 && y >= 0 && x <= luma.image.luma.width && y <= luma.image.luma.height))
      throw py::value_error("a window's centre is outside the image");
    areas.push_back({cell, cell, int(x / cell) - side / 2, int(y / cell) - side / 2, side, side});
  }
  py::array_t<int8_t> windows({squares.shape(0), py::ssize_t(side), py::ssize_t(side)});
  Buffer<int8_t> storage;
  int8_t* out = windows.mutable_data();
  for (const CellPlanes& means : build_cell_planes(luma.image, areas, 1u << int(Plane::kMean), 1, nullptr, storage))
    out = std::copy_n(means.data, side * side, out);
  return windows;
}

// The row and column in its window that the stage's tree gives each patch. They lie side by side in `patches`.
py::array_t<int32_t> patch_offsets(const py::handle& stage, const Dense<int8_t>& patches) {
  const OffsetTree tree(to_spec(stage));
  if (patches.ndim() != 3 || patches.shape(0) != tree.patch() || patches.shape(2) != tree.patch() ||
      patches.shape(1) < 2 * kMctSide / tree.patch() || patches.size() > 1 << 26)
    throw py::value_error("patches must be (side, count, side), and neither very few nor very many");
  const int count = int(patches.shape(1)), pitch = count * tree.patch();
  std::vector<WindowScore> places(count);
  for (int index = 0; index < count; ++index) places[index].window = index * tree.patch();
  tree.move_to_faces(patches.data(), pitch, places);
  py::array_t<int32_t> offsets({count, 2});
  for (int index = 0; index < count; ++index) {
    const int moved = index * tree.patch() - places[index].window;
    offsets.mutable_at(index, 0) = moved / pitch;
    offsets.mutable_at(index, 1) = moved % pitch;
  }
  return offsets;
}

// (rows, columns, 5) for every whole cell: its features, or with `raw` the sums that they come from.
py::array_t<float> sgi(const py::tuple& pixels, double cell, bool overlapping, bool raw) {
  require_cell(cell);
  const Luma luma(pixels);
  const GreyView image = luma.image.luma;
  const SgiArea whole{cell, cell, 0, 0, whole_cells(image.width, cell), whole_cells(image.height, cell)};
  const SgiArea area = overlapping ? whole.overlapping() : whole;
  py::array_t<float> result({area.rows, area.columns, kSgiFeatures});
  without_gil([&, out = result.mutable_data()]() mutable {
    const CellGrid grid = area.grid(image);
    const SgiFeatures features(luma.image, area, grid);
    const int pitch = SgiFeatures::padded(area.columns);
    std::vector<float> row(size_t(kSgiFeatures) * pitch);
    sweep_cells(image, kGradientIntegrand, {&grid, 1}, 1, nullptr, [&](const CellRow& cells) {
      features.store(cells, row.data(), pitch);
      for (int column = 0; column < area.columns; ++column)
        for (int feature = 0; feature < kSgiFeatures; ++feature)
          *out++ = raw ? cells.sums[feature * cells.floats_per_channel + column] : row[feature * pitch + column];
    });
  });
  return result;
}

// (squares, 61, 5): what the scan's SVM would see of each square (centre and side), moved inside the image.
py::array_t<float> sgi_windows(const py::tuple& pixels, const Dense<double>& squares, float contrast_floor) {
  const Luma luma(pixels);
  const GreyView image = luma.image.luma;
  std::vector<SgiArea> areas;
  for (py::ssize_t index = 0; index < squares.shape(0); ++index) {
    const double x = squares.at(index, 0), y = squares.at(index, 1), side = squares.at(index, 2),
                 cell = side / kSgiSide;
    require_cell(cell);
    if (!std::isfinite(x + y) || side >= std::min(image.width, image.height) + 0.5)
      throw py::value_error("a window does not fit the image");
    const auto first = [&](double centre, int limit) {
      return std::max(std::min(centre - side / 2, limit + 0.49 - side), 0.) / cell;
    };
    areas.push_back({cell, cell, first(x, image.width), first(y, image.height), kSgiSide, kSgiSide,
                     sgi_mean_gain(float(side)), contrast_floor});
  }
  py::array_t<float> result({squares.shape(0), py::ssize_t(kSgiCells), py::ssize_t(kSgiFeatures)});
  sweep_sgi_windows(luma.image, areas, nullptr, [&](const SgiWindows& window) {
    float* out = result.mutable_data(window.area);
    for (const float* cell : std::span(window.cells, kSgiCells))
      for (int feature = 0; feature < kSgiFeatures; ++feature) *out++ = cell[feature * window.floats_per_feature];
  });
  return result;
}

}  // namespace

void bind_papers(py::module_& module) {
  module.def("mct", mct);
  module.def("mct_of_windows", mct_of_windows);
  module.def("mct_windows", mct_windows);
  module.def("patch_offsets", patch_offsets);
  module.def("sgi", sgi);
  module.def("sgi_windows", sgi_windows);
}

}  // namespace facescan
