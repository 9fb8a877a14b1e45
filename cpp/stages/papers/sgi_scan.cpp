#include "stages/papers/sgi_scan.hpp"

#include "base/workers.hpp"
#include "simd/dispatch.hpp"
#include "stages/papers/sgi.hpp"

namespace facescan {
namespace {

constexpr int kMaxBands = 32, kMaxSvms = 8;
constexpr double kMaxWeight = 1e4;  // no sum can overflow

}  // namespace

SgiScan::SgiScan(const StageSpec& spec)
    : Stage(spec, Role::kScan),
      scales_(spec, kSgiSide, 0),
      early_exit_(spec.integer("early_exit", 0, 1)),
      contrast_floor_(spec.number("contrast_floor", 0, 1e3)),
      cutoff_(spec.number("cutoff", -1e6, 1e6)),
      ends_(spec.rising("ends", kMaxSvms, kMaxSvms * kSgiCells)) {
  const int bands = spec.extent("weights", 0, 1, kMaxBands), terms = ends_.back();
  band_sizes_ = spec.copy<float>("band_sizes", {bands - 1}, 1, 1e6);
  if (!std::ranges::is_sorted(band_sizes_)) spec.fail("'band_sizes' does not rise");
  cells_ = spec.copy<uint8_t>("cells", {terms}, 0, kSgiCells - 1);
  weights_ = spec.copy<float>("weights", {bands, terms, kSgiFeatures}, -kMaxWeight, kMaxWeight);
  biases_ = spec.copy<float>("biases", {bands, int(ends_.size())}, -1e6, 1e6);
}

SvmTables SgiScan::tables(float face_size) const {
  const auto band = size_t(std::ranges::upper_bound(band_sizes_, face_size) - band_sizes_.begin());
  const int count = int(ends_.size());
  return {.first = early_exit_ ? 0 : count - 1,
          .count = count,
          .ends = ends_.data(),
          .cells = cells_.data(),
          .weights = &weights_[band * cells_.size() * kSgiFeatures],
          .biases = &biases_[band * count],
          .cutoff = cutoff_};
}

// Each thread takes a share of every scale's rows, and sweeps the integrals over those alone.
void SgiScan::run(const Search& search, Candidates& candidates) const {
  const std::vector<WindowScale> scales = scales_.of(search);
  if (scales.empty()) return;
  search.image.need_all(search.settings.threads);
  const WindowScale& finest = scales.front();
  const double pixels = finest.columns.count() * finest.cell_width * finest.rows.count() * finest.cell_height;
  const int shares = useful_threads(search.settings.threads, pixels);
  std::vector<Candidates> found(scales.size() * shares);
  parallel_for(shares, shares, [&](int share) {
    std::vector<SgiArea> areas;
    std::vector<int> scale_of_area;
    for (int index = 0; index < int(scales.size()); ++index) {
      const auto& [face_size, width, height, columns, rows] = scales[index];
      const int top = rows.count() * share / shares, bottom = rows.count() * (share + 1) / shares;
      if (top == bottom) continue;
      areas.push_back({width, height, double(columns.first), double(rows.first + top), columns.count() + kSgiSide - 1,
                       bottom - top + kSgiSide - 1, sgi_mean_gain(scales_.window_size(face_size)), contrast_floor_});
      scale_of_area.push_back(index);
    }
    thread_local Buffer<WindowMargin> scratch;
    sweep_sgi_windows(search.image, areas, share ? nullptr : search.profile, [&](const SgiWindows& windows) {
      const int index = scale_of_area[windows.area], row = int(areas[windows.area].first_row) + windows.row;
      const WindowScale& scale = scales[index];
      WindowMargin* survivors = scratch.room_for(scale.columns.count());
      const int count = kernels().run_svms(tables(scale.face_size), windows.cells, windows.floats_per_feature,
                                           scale.columns.count(), survivors);
      for (const auto [window, margin] : std::span(survivors, count))
        scales_.add_face(search, scale, scale.columns.first + window, row, margin, found[index * shares + share]);
    });
  });
  for (const Candidates& part : found) candidates.insert(candidates.end(), part.begin(), part.end());
}

}  // namespace facescan
