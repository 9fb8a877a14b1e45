#include "stages/papers/mct_scan.hpp"

#include "base/workers.hpp"
#include "simd/dispatch.hpp"

namespace facescan {
namespace {

constexpr int kOverhang = 4;
constexpr int kCellsPerTask = 1 << 17, kFewestRowsPerTask = 64;
constexpr int kWindowsAtOnce = 1024;  // they and their codes stay in the first-level cache

int divide_up(int value, int divisor) { return value > 0 ? (value + divisor - 1) / divisor : value / divisor; }

}  // namespace

MctScan::MctScan(const StageSpec& spec)
    : Stage(spec, Role::kScan),
      scales_(spec, kMctSide, kOverhang),
      cascade_(spec),
      tree_(spec),
      spacing_(spec.integer("grid_spacing", 1, kMctSide)),
      reach_(spec.integer("use_offsets", 0, 1) ? kMctSide - tree_.patch() : 0) {}

Places MctScan::grid_points(Places windows) const {
  return {divide_up(windows.first, spacing_), divide_up(windows.last + reach_, spacing_)};
}

Places MctScan::cells_read(Places points) const {
  return {points.first * spacing_ - reach_, (points.last - 1) * spacing_ + kMctSide};
}

Candidates MctScan::scan_rows(const Search& search, const WindowScale& scale, const CellPlanes& means,
                              Places rows) const {
  thread_local Buffer<uint16_t> code_storage;
  thread_local Buffer<WindowScore> window_storage;
  const Places strip = cells_read(rows);
  const int pitch = means.area.columns, across = grid_points(scale.columns).count();
  const int8_t* plane = means.data + (strip.first - means.area.first_row) * pitch;
  const int code_count = (strip.count() - 2) * pitch - 2;
  uint16_t* codes = code_storage.room_for(code_count);
  kernels().mct_codes(plane, pitch, code_count, codes);

  Candidates found;
  WindowScore* windows = window_storage.room_for(kWindowsAtOnce + across);
  size_t count = 0;
  for (int row = 0; row < rows.count(); ++row) {
    const int first = (row * spacing_ + reach_) * pitch + reach_;
    for (int column = 0; column < across; ++column) windows[count + column].window = first + column * spacing_;
    if (reach_) tree_.move_to_faces(plane, pitch, {windows + count, size_t(across)});
    count += across;
    if (count < kWindowsAtOnce && row + 1 < rows.count()) continue;
    for (const auto [window, votes] : cascade_.survivors(codes, pitch, {windows, count})) {
      const int x = means.area.first_column + window % pitch, y = strip.first + window / pitch;
      if (scale.columns.holds(x) && scale.rows.holds(y)) scales_.add_face(search, scale, x, y, float(votes), found);
    }
    count = 0;
  }
  return found;
}

void MctScan::run(const Search& search, Candidates& candidates) const {
  struct Task {
    WindowScale scale;
    size_t area;
    Places rows;
    Candidates found;
  };
  std::vector<PlaneArea> areas;
  std::vector<Task> tasks;
  for (const WindowScale& scale : scales_.of(search)) {
    const Places across = grid_points(scale.columns), down = grid_points(scale.rows);
    if (!across.count() || !down.count()) continue;
    const Places columns = cells_read(across), rows = cells_read(down);
    const int step = std::max(kCellsPerTask / columns.count(), kFewestRowsPerTask) / spacing_;
    for (int first = down.first; first < down.last; first += step)
      tasks.push_back({scale, areas.size(), {first, std::min(first + step, down.last)}, {}});
    areas.push_back({scale.cell_width, scale.cell_height, columns.first, rows.first, columns.count(), rows.count()});
  }
  thread_local Buffer<int8_t> storage;
  const int threads = search.settings.threads;
  const auto means = build_cell_planes(search.image, areas, 1u << int(Plane::kMean), threads, search.profile, storage);
  parallel_for(int(tasks.size()), threads, [&](int index) {
    Task& task = tasks[index];
    task.found = scan_rows(search, task.scale, means[task.area], task.rows);
  });
  for (const Task& task : tasks) candidates.insert(candidates.end(), task.found.begin(), task.found.end());
}

}  // namespace facescan
