#include "tracking/thumbnail.hpp"

#include <cmath>
#include <numeric>

namespace facescan {
namespace {

// In grey levels. The upper limit keeps a moving camera, where everything differs, from passing for noise.
constexpr float kLeastChange = 3.5f, kMostNoise = 11;
constexpr int kLeastCells = 3;

void match_exposure(Thumbnail& reference, const Thumbnail& now) {
  const float gain = (now.total() + 1) / (reference.total() + 1);
  for (float& mean : reference.means) mean *= gain;
}

// The least difference that counts as a change: a multiple of the mean one, in which real changes count only as noise.
float change_bar(const Thumbnail& reference, const Thumbnail& now) {
  constexpr int kStepsPerLevel = 4, kMostSteps = 4 * kStepsPerLevel;
  int steps = 0;  // an int, so that the loop vectorises
  for (size_t cell = 0; cell < now.means.size(); ++cell)
    steps +=
        std::min(int(kStepsPerLevel * std::min(std::abs(now.means[cell] - reference.means[cell]), 255.f)), kMostSteps);
  return std::clamp(5 * float(steps) / kStepsPerLevel / float(now.means.size()), kLeastChange, kMostNoise);
}

// For each column, how many cells changed and the rows that they span.
struct ColumnChanges {
  std::vector<int> counts, tops, bottoms;

  ColumnChanges(const Thumbnail& reference, const Thumbnail& now, float bar)
      : counts(now.columns), tops(now.columns, now.rows), bottoms(now.columns) {
    for (int row = 0, rows = now.rows, columns = now.columns; row < rows; ++row) {
      const float *a = &reference.means[size_t(row) * columns], *b = &now.means[size_t(row) * columns];
      for (int column = 0; column < columns; ++column) {
        const int changed = std::abs(a[column] - b[column]) > bar;
        counts[column] += changed;
        tops[column] = std::min(tops[column], rows - changed * (rows - row));
        bottoms[column] = std::max(bottoms[column], changed * (row + 1));
      }
    }
  }
};

std::vector<CellBox> group_columns(const ColumnChanges& changes, int gap) {
  std::vector<CellBox> boxes;
  const int columns = int(changes.counts.size());
  for (int column = 0; column < columns;) {
    if (!changes.counts[column]) {
      ++column;
      continue;
    }
    CellBox box{column, changes.tops[column], column + 1, 0};
    int count = 0;
    for (; column < std::min(box.right + gap, columns); ++column) {
      if (!changes.counts[column]) continue;
      box = {box.left, std::min(box.top, changes.tops[column]), column + 1,
             std::max(box.bottom, changes.bottoms[column])};
      count += changes.counts[column];
    }
    if (count >= kLeastCells) boxes.push_back(box);
  }
  return boxes;
}

}  // namespace

void Thumbnail::read(const Image& image, int top, int bottom, int cell_width, int line_step, int lines) {
  const GreyView luma = image.luma;
  image.need({0, top, luma.width, bottom, line_step});
  const GreyView sparse{luma.data + top * luma.bytes_per_row, luma.width, (bottom - top + line_step - 1) / line_step,
                        luma.bytes_per_row * line_step};
  cell_width = std::min(cell_width, luma.width);
  lines = std::min(lines, sparse.height);
  columns = luma.width / cell_width;
  rows = sparse.height / lines;
  means.resize(size_t(columns) * rows);
  const CellGrid grid{cell_edges(sparse.width, cell_width, 0, columns), cell_edges(sparse.height, lines, 0, rows)};
  sweep_cells(sparse, kLumaIntegrand, {&grid, 1}, 1, nullptr, [&](const CellRow& cells) {
    std::transform(cells.sums, cells.sums + columns, &means[size_t(cells.row) * columns],
                   [gain = 1 / float(cell_width * lines)](float sum) { return sum * gain; });
  });
}

float Thumbnail::total() const { return std::reduce(means.begin(), means.end()); }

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

void copy_cells(const Thumbnail& from, CellBox box, Thumbnail& to) {
  for (size_t row = box.top; row < size_t(box.bottom); ++row)
    std::copy_n(from.means.data() + row * from.columns + box.left, box.right - box.left,
                to.means.data() + row * from.columns + box.left);
}

std::vector<CellBox> take_changes(Thumbnail& reference, const Thumbnail& now, int gap) {
  match_exposure(reference, now);
  const std::vector<CellBox> boxes = group_columns({reference, now, change_bar(reference, now)}, gap);
  for (const CellBox& box : boxes) copy_cells(now, {box.left, 0, box.right, now.rows}, reference);
  return boxes;
}

}  // namespace facescan
