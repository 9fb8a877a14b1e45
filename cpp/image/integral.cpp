#include "image/integral.hpp"

#include <atomic>
#include <climits>
#include <cmath>

#include "base/workers.hpp"
#include "simd/dispatch.hpp"

namespace facescan {
namespace {

constexpr int kLead = 16;  // keeps a row aligned behind the zero that stands left of column 0

int padded(int count) { return (count + 2 * kLead + kLead - 1) / kLead * kLead; }

// One grid's way down a band of the image.
struct Cursor {
  int grid, edge, first_edge, last_edge;  // `edge` is the next of the grid's to be reached
  int stop;                               // the next pixel row at which the integral is read
  int safe_rows;                          // rows that the widest cell can sum without wrapping
  int pitch;
  size_t edges_at, above_at;
  std::vector<int64_t> partial;  // only for a cell so large that it is summed in strips
};

class BandSweep {
 public:
  // Takes the cell rows that begin between `top` and `bottom`.
  BandSweep(const Integrand& integrand, std::span<const CellGrid> grids, int top, int bottom)
      : integrand_(integrand), grids_(grids) {
    size_t ints = 0;
    for (int index = 0; index < int(grids.size()); ++index) {
      const CellGrid& grid = grids[index];
      if (grid.columns() < 1 || grid.rows() < 1) continue;
      const auto edge_at = [&](int y) {
        return int(std::lower_bound(grid.ys.begin(), grid.ys.end() - 1, y) - grid.ys.begin());
      };
      const int first = edge_at(top), last = edge_at(bottom), pitch = padded(grid.columns());
      if (first == last) continue;
      int widest = 1;
      for (int column = 0; column < grid.columns(); ++column)
        widest = std::max(widest, grid.xs[column + 1] - grid.xs[column]);
      const auto safe_rows = int(std::max<int64_t>(INT_MAX / (integrand.largest * widest), 1));
      cursors_.push_back({index, first, first, last, grid.ys[first], safe_rows, pitch, ints, ints + pitch, {}});
      ints += size_t(pitch) * (1 + integrand.channels);
      left_ = std::min(left_, grid.xs.front());
      right_ = std::max(right_, grid.xs.back());
    }
    if (cursors_.empty()) return;
    thread_local Buffer<int32_t> state;
    thread_local Buffer<uint32_t> integrals;
    thread_local Buffer<float> sums;
    pitch_ = padded(right_ - left_);
    const size_t row_ints = size_t(pitch_) * integrand.channels;
    state_ = state.room_for(ints);
    sums_ = sums.room_for(row_ints);
    std::fill_n(integrals.room_for(row_ints), row_ints, 0);
    integrals_ = integrals.data() + kLead;
    for (const Cursor& cursor : cursors_)
      std::ranges::transform(grids[cursor.grid].xs, state_ + cursor.edges_at, [&](int x) { return x - left_; });
  }

  // Returns the share of the time that went into the integrals, if `timed`.
  double run(GreyView image, bool timed, const std::function<void(const CellRow&)>& receive) {
    const double start = timed ? seconds_now() : 0;
    double integrating = 0;
    for (int y = next_stop(); y != INT_MAX;) {
      for (Cursor& cursor : cursors_)
        if (cursor.stop == y) read(cursor, receive);
      const int next = next_stop();
      if (next == INT_MAX) break;
      if (timed) integrating -= seconds_now();
      integrand_.advance(image, left_, right_, y, next, integrals_, pitch_);
      if (timed) integrating += seconds_now();
      y = next;
    }
    return integrating > 0 ? integrating / (seconds_now() - start) : 0;
  }

 private:
  int next_stop() const {
    int stop = INT_MAX;
    for (const Cursor& cursor : cursors_) stop = std::min(stop, cursor.stop);
    return stop;
  }

  void read(Cursor& cursor, const std::function<void(const CellRow&)>& receive) {
    const CellGrid& grid = grids_[cursor.grid];
    const int columns = grid.columns();
    const bool at_edge = cursor.stop == grid.ys[cursor.edge], in_strips = !at_edge || !cursor.partial.empty();
    if (in_strips) cursor.partial.resize(size_t(columns) * integrand_.channels);
    for (int channel = 0; channel < integrand_.channels; ++channel) {
      int32_t* above = state_ + cursor.above_at + channel * cursor.pitch;
      float* sums = sums_ + channel * cursor.pitch;
      std::vector<uint32_t> before;
      if (in_strips) before.assign(above, above + columns);
      kernels_.cell_sums(integrals_ + channel * pitch_ - 1, state_ + cursor.edges_at, columns, above, sums);
      for (size_t column = 0; column < before.size(); ++column)
        sums[column] = float(cursor.partial[channel * columns + column] += int32_t(above[column] - before[column]));
    }
    if (at_edge) {
      if (cursor.edge > cursor.first_edge) receive({cursor.grid, cursor.edge - 1, sums_, cursor.pitch});
      cursor.partial.clear();
      ++cursor.edge;
    }
    const bool done = cursor.edge > cursor.last_edge;
    cursor.stop = done ? INT_MAX : cursor.stop + std::min(cursor.safe_rows, grid.ys[cursor.edge] - cursor.stop);
  }

  const Kernels& kernels_ = kernels();
  const Integrand& integrand_;
  std::span<const CellGrid> grids_;
  std::vector<Cursor> cursors_;
  int left_ = INT_MAX, right_ = 0, pitch_ = 0;
  int32_t* state_ = nullptr;
  uint32_t* integrals_ = nullptr;
  float* sums_ = nullptr;
};

void advance_luma(GreyView image, int left, int right, int top, int bottom, uint32_t* integral, int) {
  const uint8_t* corner = image.data + top * image.bytes_per_row + left;
  kernels().advance_integral({corner, right - left, bottom - top, image.bytes_per_row}, integral);
}

}  // namespace

const Integrand kLumaIntegrand = {1, 255, advance_luma};

int cell_count(int pixels, double cell) {
  const int count = std::max(int(pixels / cell + 0.5), 1);
  return count > 1 && int((count - 1) * cell + 0.5) >= pixels ? count - 1 : count;
}

std::vector<int32_t> cell_edges(int pixels, double cell, int first, int last, double shift) {
  std::vector<int32_t> edges(size_t(last - first) + 1);
  for (int edge = first; edge <= last; ++edge) edges[edge - first] = std::min(int((edge + shift) * cell + 0.5), pixels);
  return edges;
}

void sweep_cells(GreyView image, const Integrand& integrand, std::span<const CellGrid> grids, int threads,
                 Profile* profile, const std::function<void(const CellRow&)>& receive) {
  int top = image.height, bottom = 0;
  for (const CellGrid& grid : grids) {
    if (grid.ys.empty()) continue;
    top = std::min(top, grid.ys.front());
    bottom = std::max(bottom, grid.ys.back());
  }
  std::atomic<double> share = 0;
  parallel_for(threads, threads, [&](int band) {
    const auto start = [&](int index) { return top + (bottom - top) * index / threads; };
    share = BandSweep(integrand, grids, start(band), start(band + 1)).run(image, profile != nullptr, receive);
  });
  if (profile) profile->lap_share("integrals", share);
}

void integral_image(GreyView image, int64_t* integral) {
  const size_t pitch = size_t(image.width) + 1;
  std::vector<uint32_t> row(pitch);
  std::fill_n(integral, pitch, 0);
  for (int y = 0; y < image.height; ++y, integral += pitch) {
    std::ranges::fill(row, 0);
    advance_luma(image, 0, image.width, y, y + 1, row.data() + 1, 0);
    for (size_t x = 0; x < pitch; ++x) integral[pitch + x] = integral[x] + row[x];
  }
}

}  // namespace facescan
