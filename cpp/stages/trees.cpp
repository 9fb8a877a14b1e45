#include "stages/trees.hpp"

#include "base/workers.hpp"
#include "simd/dispatch.hpp"

namespace facescan {
namespace {

constexpr int kMaxTrees = 128;  // their votes sum within a signed short
constexpr int kWindowsPerTask = 8192;
constexpr int kOverhang = 2;  // cells of a face that may lie outside the image

}  // namespace

TreeScan::TreeScan(const StageSpec& spec)
    : Stage(spec, Role::kScan),
      window_cells_(2 * spec.integer("half_window_cells", 2, 16)),
      face_cells_(spec.integer("face_cells", 4, std::min(window_cells_, 12))),
      trees_(spec.extent("leaves", 0, kTreesPerCheck, kMaxTrees)),
      first_scale_(spec.number("first_scale", 1, 2)),
      scale_step_(spec.number("scale_step", 1.05, 2)),
      score_scale_(spec.number("score_scale", 0, 1e3)),
      score_offset_(spec.number("score_offset", -1e6, 1e6)),
      leniency_(spec.number("leniency", 0, INT16_MAX)),
      leaves_(spec.array<uint8_t>("leaves", {trees_, kTreeLeaves}, 0, 255)) {
  if (trees_ % kTreesPerCheck) spec.fail("the number of trees is not a multiple of 4");
  const auto cells = spec.array<uint8_t>("cells", {trees_, kTreeDepth, 2, 3}, 0, window_cells_ - 1);
  cells_.assign(cells.begin(), cells.end());
  for (size_t cell = 0; cell < cells.size(); cell += 3) {
    if (cells[cell] >= kPlaneKinds) spec.fail("a test reads an unknown plane");
    planes_read_ |= 1u << cells[cell];
  }
  for (const int8_t margin : spec.array<int8_t>("margins", {trees_, kTreeDepth}, -128, 127))
    margins_.push_back(int32_t(uint8_t(margin) * 0x01010101u));
  const auto cutoffs = spec.array<int16_t>("cutoffs", {trees_ / kTreesPerCheck}, 0, INT16_MAX);
  cutoffs_.assign(cutoffs.begin(), cutoffs.end());
}

// The cells that the region's windows read, with one more window to each side to tell the maxima by.
Places TreeScan::cells_needed(const ScaleAxis& axis) const {
  const int cells = cell_count(axis.pixels, axis.cell), inset = std::min(face_cells_ / 2 - kOverhang, cells / 2);
  const Places centres = axis.places({inset, cells - inset + 1}, 0, 1);
  const int reach = cells_around() / 2;
  return centres.count() ? Places{centres.first - reach, centres.last - 1 + reach} : Places{};
}

std::vector<PlaneArea> TreeScan::areas(const Search& search) const {
  std::vector<PlaneArea> found;
  for (const Scale& scale : scan_scales(search, {first_scale_, scale_step_, float(face_cells_)})) {
    const Places columns = cells_needed(scale.x), rows = cells_needed(scale.y);
    if (columns.count() && rows.count())
      found.push_back({scale.x.cell, scale.y.cell, columns.first, rows.first, columns.count(), rows.count()});
  }
  return found;
}

std::vector<std::vector<WindowScore>> TreeScan::survivors(std::span<const CellPlanes> scales,
                                                          std::span<const float> closenesses, int threads) const {
  struct Task {
    int scale, first, last;
    std::vector<WindowScore> found;
  };
  const size_t reads = cells_.size() / 3;
  const int border = window_cells_ + kPlaneReach;
  std::vector<int32_t> offsets(scales.size() * reads);
  std::vector<int16_t> cutoffs;
  std::vector<Task> tasks;
  for (int scale = 0; scale < int(scales.size()); ++scale) {
    const CellPlanes& planes = scales[scale];
    const int columns = planes.area.columns;
    for (size_t read = 0; read < reads; ++read) {
      const uint8_t* cell = &cells_[3 * read];
      offsets[scale * reads + read] = planes.offsets[cell[0]] + cell[1] * columns + cell[2];
    }
    for (const int cutoff : cutoffs_)
      cutoffs.push_back(int16_t(std::max(cutoff - int(leniency_ * closenesses[scale]), 0)));
    const int end = (planes.area.rows - border) * columns + columns - border + 1;
    for (int first = kPlaneReach * (columns + 1); first < end; first += kWindowsPerTask)
      tasks.push_back({scale, first, std::min(first + kWindowsPerTask, end), {}});
  }
  parallel_for(int(tasks.size()), threads, [&](int index) {
    thread_local Buffer<WindowScore> scratch;
    Task& task = tasks[index];
    const CellPlanes& planes = scales[task.scale];
    const TreeTables tables{trees_, &offsets[task.scale * reads], margins_.data(), leaves_.data(),
                            &cutoffs[task.scale * cutoffs_.size()]};
    WindowScore* found = scratch.room_for(kWindowsPerTask);
    const int count = kernels().run_trees(tables, planes.data, task.first, task.last, found);
    const auto wraps = [&, columns = planes.area.columns](WindowScore window) {
      return window.window % columns < kPlaneReach || window.window % columns > columns - border;
    };
    task.found.assign(found, std::remove_if(found, found + count, wraps));
  });
  std::vector<std::vector<WindowScore>> by_scale(scales.size());
  for (const Task& task : tasks)
    by_scale[task.scale].insert(by_scale[task.scale].end(), task.found.begin(), task.found.end());
  return by_scale;
}

void TreeScan::add_maxima(const Search& search, size_t scale, std::span<const WindowScore> windows,
                          Candidates& candidates) const {
  thread_local Buffer<uint16_t> spare;  // all zeros, and only handed back once it is so again
  Buffer<uint16_t> zeros = std::move(spare);
  const Image& image = search.image;
  const PlaneArea& area = search.planes->scales[scale].area;
  const int columns = area.columns;
  uint16_t* map = zeros.room_for(size_t(columns) * area.rows);
  const auto across = float(area.cell_width * image.scale_x), down = float(area.cell_height * image.scale_y);
  for (const auto [window, score] : windows) map[window] = uint16_t(score + 1);
  for (const auto [window, score] : windows) {
    const uint16_t *own = map + window, *above = own - columns, *below = own + columns;
    const int earlier = std::max(std::max<int>(above[-1], above[0]), std::max<int>(above[1], own[-1]));
    const int later = std::max(std::max<int>(below[-1], below[0]), std::max<int>(below[1], own[1]));
    if (*own < std::max(earlier + 1, later)) continue;
    candidates.push_back({.x = float(area.first_column + window % columns + window_cells_ / 2) * across,
                          .y = float(area.first_row + window / columns + window_cells_ / 2) * down,
                          .width = float(face_cells_) * across,
                          .height = float(face_cells_) * down,
                          .score = float(score) * score_scale_ + score_offset_,
                          .scale = uint16_t(scale)});
  }
  for (const WindowScore& window : windows) map[window.window] = 0;
  spare = std::move(zeros);
}

void TreeScan::run(const Search& search, Candidates& candidates) const {
  auto& [storage, scales] = *search.planes;
  const int threads = search.settings.threads;
  scales = build_cell_planes(search.image, areas(search), planes_read_, threads, search.profile, storage);
  std::vector<float> closenesses;
  for (const CellPlanes& planes : scales)
    closenesses.push_back(closeness(search.image, float(planes.area.cell_width * face_cells_) * search.image.scale_x));
  const auto windows = survivors(scales, closenesses, threads);
  for (size_t scale = 0; scale < scales.size(); ++scale) add_maxima(search, scale, windows[scale], candidates);
  std::erase_if(candidates, [&](const Candidate& face) { return !search.region.holds(face); });
}

}  // namespace facescan
