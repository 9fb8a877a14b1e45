#include "tracking/thumbnail.hpp"

#include <cmath>
#include <numeric>

namespace facescan {
namespace {

// In grey levels. The upper limit keeps a moving camera, where everything differs, from passing for noise.
constexpr float kLeastChange = 3.5f, kMostNoise = 11;
constexpr int kLeastCells = 3;

float total(const Thumbnail& thumbnail) { return std::reduce(thumbnail.means.begin(), thumbnail.means.end()); }

}  // namespace

void Thumbnail::read(GreyView image, int cell_width, int line_step, int lines) {
  const GreyView sparse{image.data, image.width, (image.height + line_step - 1) / line_step,
                        image.bytes_per_row * line_step};
  cell_width = std::min(cell_width, image.width);
  lines = std::min(lines, sparse.height);
  columns = image.width / cell_width;
  rows = sparse.height / lines;
  means.resize(size_t(columns) * rows);
  const CellGrid grid{cell_edges(sparse.width, cell_width, 0, columns), cell_edges(sparse.height, lines, 0, rows)};
  sweep_cells(sparse, kLumaIntegrand, {&grid, 1}, 1, nullptr, [&](const CellRow& cells) {
    std::transform(cells.sums, cells.sums + columns, &means[size_t(cells.row) * columns],
                   [gain = 1 / float(cell_width * lines)](float sum) { return sum * gain; });
  });
}

float likeness(const Thumbnail& before, const Thumbnail& now, int across, int down) {
  constexpr double kBlank = 3 * 3;
  double count = 0, sum_a = 0, sum_b = 0, sum_aa = 0, sum_bb = 0, sum_ab = 0;
  for (int row = std::max(-down, 0); row < now.rows - std::max(down, 0); ++row) {
    for (int column = std::max(-across, 0); column < now.columns - std::max(across, 0); ++column, ++count) {
      const double a = before.means[row * now.columns + column];
      const double b = now.means[(row + down) * now.columns + column + across];
      sum_a += a, sum_b += b, sum_aa += a * a, sum_bb += b * b, sum_ab += a * b;
    }
  }
  if (count == 0) return 0;
  const auto covariance = [&](double products, double a, double b) {
    return (products - a * b / count) / count + kBlank;
  };
  return float(covariance(sum_ab, sum_a, sum_b) /
               std::sqrt(covariance(sum_aa, sum_a, sum_a) * covariance(sum_bb, sum_b, sum_b)));
}

std::vector<CellBox> take_changes(Thumbnail& reference, const Thumbnail& now, int gap) {
  const size_t cells = now.means.size();
  const float gain = (total(now) + 1) / (total(reference) + 1);
  int clipped = 0;  // quarter levels; an int, so that the loop vectorises
  for (size_t cell = 0; cell < cells; ++cell) {
    reference.means[cell] *= gain;
    clipped += std::min(int(4 * std::min(std::abs(now.means[cell] - reference.means[cell]), 255.f)), 16);
  }
  const float bar = std::clamp(5 * float(clipped) / 4 / float(cells), kLeastChange, kMostNoise);

  std::vector<int> counts(now.columns), tops(now.columns, now.rows), bottoms(now.columns);
  for (int row = 0, rows = now.rows, columns = now.columns; row < rows; ++row) {
    const float *a = &reference.means[size_t(row) * columns], *b = &now.means[size_t(row) * columns];
    for (int column = 0; column < columns; ++column) {
      const int changed = std::abs(a[column] - b[column]) > bar;
      counts[column] += changed;
      tops[column] = std::min(tops[column], rows - changed * (rows - row));
      bottoms[column] = std::max(bottoms[column], changed * (row + 1));
    }
  }

  std::vector<CellBox> boxes;
  for (int column = 0; column < now.columns; ++column) {
    if (!counts[column]) continue;
    CellBox box{column, now.rows, column + 1, 0};
    int count = 0;
    for (; column < std::min(box.right + gap, now.columns); ++column) {
      if (!counts[column]) continue;
      box = {box.left, std::min(box.top, tops[column]), column + 1, std::max(box.bottom, bottoms[column])};
      count += counts[column];
    }
    --column;
    if (count < kLeastCells) continue;
    boxes.push_back(box);
    for (size_t first = box.left; first < cells; first += now.columns)
      std::copy_n(&now.means[first], box.right - box.left, &reference.means[first]);
  }
  return boxes;
}

}  // namespace facescan
