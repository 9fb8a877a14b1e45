#include "stages/dense_scan.hpp"

#include "base/workers.hpp"
#include "image/chroma.hpp"
#include "nn/outputs.hpp"
#include "stages/scales.hpp"

namespace facescan {
namespace {

constexpr float kChromaGain = 2;
constexpr float kLargestFace = 1.6f;  // times one that fills the frame
// Bands overlap by a window, so they are as tall as the cache and the threads' shares allow.
constexpr int kWindowsPerBand = 8192, kLeastBandRows = 16;

// The cells along one axis that are read by the windows which answer for the region.
Places cells_needed(const ScaleAxis& axis, const DenseNetwork& network) {
  constexpr double kReach = 0.75;  // strides from a window's centre to its face's
  const int stride = network.stride_cells(), count = (cell_count(axis.pixels, axis.cell) + stride - 1) / stride;
  const ScaleAxis by_strides{.pixels = 0, .cell = 0, .shown = 0, .low = axis.low / stride, .high = axis.high / stride};
  const Places windows = by_strides.places({0, count}, 0.5, kReach);
  const int first = windows.first * stride - (network.window_cells() - stride) / 2 - kPlaneReach;
  return {first, windows.count() > 0 ? first + network.cells_for(windows.count()) + 2 * kPlaneReach : first};
}

}  // namespace

void pack_lines(const Image& image, const CellPlanes& planes, int first_row, int rows, uint8_t* lines) {
  constexpr int kLines = DenseNetwork::kLinesPerBlock;
  const PlaneArea& area = planes.area;
  const int columns = area.columns - 2 * kPlaneReach;
  for (int row = 0; row < rows; ++row) {
    const int8_t* means = planes.data + (first_row + row + kPlaneReach) * area.columns + kPlaneReach;
    uint8_t* line = lines + (row / 2 * kLines + row % 2) * columns;
    const auto to_unsigned = [](int8_t value) { return uint8_t(value ^ 128); };
    std::transform(means, means + columns, line, to_unsigned);
    const int8_t* census = means + planes.offsets[int(Plane::kCensus)];
    std::transform(census, census + columns, line + 2 * columns, to_unsigned);
  }
  const Ruler across{area.cell_width, 2 * area.cell_width, (area.first_column + kPlaneReach) / 2, columns / 2};
  const Ruler down{area.cell_height, 2 * area.cell_height, (area.first_row + kPlaneReach + first_row) / 2, rows / 2};
  sample_chroma(image, across, down, kChromaGain, lines + 4 * columns, kLines * columns);
}

DenseScan::DenseScan(const StageSpec& spec)
    : Stage(spec, Role::kScan),
      network_(spec),
      face_cells_(spec.number("face_cells", 4, 32)),
      first_scale_(spec.number("first_scale", 1, 2)),
      scale_step_(spec.number("scale_step", 1.05, 2)),
      gate_cutoff_(spec.number("gate_cutoff", -1e3, 1e3)),
      cutoff_(spec.number("cutoff", -1e3, 1e3)),
      leniency_(spec.number("leniency", 0, 1e3)) {
  for (int turn = 1; turn < kTurns; ++turn) turned_networks_.emplace_back(DenseNetwork::turned_spec(spec, turn));
}

std::vector<PlaneArea> DenseScan::areas(const Search& search) const {
  std::vector<PlaneArea> found;
  for (const Scale& scale : scan_scales(search, {first_scale_, scale_step_, face_cells_, 1, kLargestFace})) {
    const Places columns = cells_needed(scale.x, network_), rows = cells_needed(scale.y, network_);
    if (columns.count() && rows.count())
      found.push_back({scale.x.cell, scale.y.cell, columns.first, rows.first, columns.count(), rows.count()});
  }
  return found;
}

int DenseScan::windows_in(int cells) const {
  return (cells - 2 * kPlaneReach - network_.window_cells()) / network_.stride_cells() + 1;
}

Candidates DenseScan::scan_band(const Search& search, const CellPlanes& planes, int first_row, int rows) const {
  thread_local Buffer<uint8_t> storage;
  const PlaneArea& area = planes.area;
  const int columns = windows_in(area.columns), stride = network_.stride_cells();
  uint8_t* lines = storage.room_for(size_t(area.columns) * network_.cells_for(rows) / 2 * DenseNetwork::kLinesPerBlock);
  pack_lines(search.image, planes, first_row * stride, network_.cells_for(rows), lines);
  const auto across = float(area.cell_width * search.image.scale_x),
             down = float(area.cell_height * search.image.scale_y);
  const float lenience = leniency_ * closeness(search.image, face_cells_ * across) + search.leniency;
  const int middle = kPlaneReach + network_.window_cells() / 2;
  Candidates found;
  for (uint8_t turn = 0; turn < (search.settings.any_orientation ? kTurns : 1); ++turn) {
    const DenseNetwork& network = turn ? turned_networks_[turn - 1] : network_;
    network.run(lines, columns, rows, gate_cutoff_ - lenience, [&](int column, int row, const float* outputs) {
      if (outputs[0] < cutoff_ - lenience) return;
      Candidate face{.x = float(area.first_column + middle + column * stride) * across,
                     .y = float(area.first_row + middle + (first_row + row) * stride) * down,
                     .width = face_cells_ * across,
                     .height = face_cells_ * down,
                     .score = outputs[0],
                     .turn = turn};
      correct(face, outputs, false);
      if (search.region.holds(face)) found.push_back(face);
    });
  }
  return found;
}

void DenseScan::run(const Search& search, Candidates& candidates) const {
  auto& [storage, scales] = *search.planes;
  const int threads = search.settings.threads;
  scales = build_cell_planes(search.image, areas(search), kDensePlanes, threads, search.profile, storage);
  struct Band {
    const CellPlanes& planes;
    int first_row, rows;
    Candidates found = {};
  };
  std::vector<Band> bands;
  for (const CellPlanes& planes : scales) {
    const int columns = windows_in(planes.area.columns), rows = windows_in(planes.area.rows);
    const int wanted = (columns * rows / (kWindowsPerBand * threads) + 1) * threads;
    const int count = std::clamp(rows / kLeastBandRows, 1, wanted);
    for (int band = 0; band < count; ++band)
      bands.push_back({planes, rows * band / count, rows * (band + 1) / count - rows * band / count});
  }
  parallel_for(int(bands.size()), threads, [&](int index) {
    Band& band = bands[index];
    band.found = scan_band(search, band.planes, band.first_row, band.rows);
  });
  for (const Band& band : bands) candidates.insert(candidates.end(), band.found.begin(), band.found.end());
}

}  // namespace facescan
