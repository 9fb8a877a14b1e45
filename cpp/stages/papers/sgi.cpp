#include "stages/papers/sgi.hpp"

#include "simd/dispatch.hpp"

namespace facescan {
namespace {

void advance_gradients(GreyView image, int left, int right, int top, int bottom, uint32_t* integrals, int pitch) {
  kernels().advance_gradient_integrals(image, left, right, top, bottom, integrals, pitch);
}

std::vector<int32_t> edges_from(int pixels, double cell, double first, int count) {
  const int whole = int(first);
  return cell_edges(pixels, cell, whole, whole + count, first - whole);
}

// The last rows of one grid's features. No more are ever kept, so a scan stays in the cache and needs little memory.
struct RecentRows {
  SgiFeatures features;
  int floats_per_feature;
  size_t start;

  size_t row(int number) const { return start + size_t(number % kSgiSide) * kSgiFeatures * floats_per_feature; }
};

}  // namespace

const Integrand kGradientIntegrand = {kSgiFeatures, 255 * 255, advance_gradients};

CellGrid SgiArea::grid(GreyView image) const {
  return {edges_from(image.width, cell_width, first_column, columns),
          edges_from(image.height, cell_height, first_row, rows)};
}

SgiArea SgiArea::overlapping() const {
  SgiArea area = *this;
  area.first_column += 0.5;
  area.first_row += 0.5;
  area.columns = std::max(columns - 1, 0);
  area.rows = std::max(rows - 1, 0);
  return area;
}

SgiFeatures::SgiFeatures(const Image& image, const SgiArea& area, const CellGrid& grid)
    : grid_(grid), widths_(padded(grid.columns()), 1) {
  for (int column = 0; column < grid.columns(); ++column)
    widths_[column] = float(grid.xs[column + 1] - grid.xs[column]);
  const float across = image.range_gain() / image.scale_x, down = image.range_gain() / image.scale_y;
  gains_ = {across * area.mean_gain, across, down * area.mean_gain, down, area.contrast_floor};
}

void SgiFeatures::store(const CellRow& cells, float* features, int floats_per_feature) const {
  const auto height = float(grid_.ys[cells.row + 1] - grid_.ys[cells.row]);
  kernels().sgi_features({cells.sums, cells.floats_per_channel, grid_.columns(), widths_.data(), height}, gains_,
                         features, floats_per_feature);
}

void sweep_sgi_windows(const Image& image, std::span<const SgiArea> areas, Profile* profile,
                       const std::function<void(const SgiWindows&)>& receive) {
  // An area's overlapping grid comes first, so that it is ready even where both grids end on one row of pixels.
  std::vector<CellGrid> grids(2 * areas.size());
  std::vector<RecentRows> recent;
  recent.reserve(grids.size());
  size_t floats = 0;
  for (size_t index = 0; index < grids.size(); ++index) {
    const SgiArea& area = areas[index / 2];
    grids[index] = (index % 2 ? area : area.overlapping()).grid(image.luma);
    const int pitch = SgiFeatures::padded(area.columns);
    recent.push_back({{image, area, grids[index]}, pitch, floats});
    floats += size_t(kSgiSide) * kSgiFeatures * pitch;
  }
  thread_local Buffer<float> storage;
  float* const features = storage.room_for(floats);
  sweep_cells(image.luma, kGradientIntegrand, grids, 1, profile, [&](const CellRow& cells) {
    const RecentRows& own = recent[cells.grid];
    own.features.store(cells, features + own.row(cells.row), own.floats_per_feature);
    const int top = cells.row - (kSgiSide - 1);
    if (cells.grid % 2 == 0 || top < 0) return;
    const float *window[kSgiCells], **next = window;
    for (const int overlaps : {0, 1})
      for (int row = 0; row < kSgiSide - overlaps; ++row) {
        const float* first = features + recent[cells.grid - overlaps].row(top + row);
        for (int column = 0; column < kSgiSide - overlaps; ++column) *next++ = first + column;
      }
    receive({cells.grid / 2, top, window, own.floats_per_feature});
  });
}

}  // namespace facescan
