#include "stages/papers/mct.hpp"

#include <numeric>

#include "base/buffer.hpp"

namespace facescan {
namespace {

constexpr int kCodes = 512, kMaxSteps = 64, kMaxLookups = 2048, kMaxDepth = 18;
constexpr int kLookupsAtOnce = 4, kPatchesAtOnce = 8;

}  // namespace

MctCascade::MctCascade(const StageSpec& spec)
    : ends_(spec.rising("ends", kMaxSteps, kMaxLookups)),
      cutoffs_(spec.copy<int32_t>("cutoffs", {int(ends_.size())}, -1e6, 1e6)),
      places_(spec.copy<uint8_t>("places", {ends_.back(), 2}, 0, kMctSide - 3)),
      votes_(spec.copy<int8_t>("votes", {ends_.back(), kCodes}, -128, 127)) {
  if (std::ranges::any_of(ends_, [](int end) { return end % kLookupsAtOnce; }))
    spec.fail("'ends' are not multiples of 4");
}

std::span<WindowScore> MctCascade::survivors(const uint16_t* codes, int codes_per_row,
                                             std::span<WindowScore> windows) const {
  for (WindowScore& window : windows) window.score = 0;
  for (size_t step = 0, lookup = 0; step < ends_.size() && !windows.empty(); ++step) {
    for (; int(lookup) < ends_[step]; lookup += kLookupsAtOnce) {
      const uint16_t* at[kLookupsAtOnce];
      for (size_t next = 0; next < kLookupsAtOnce; ++next)
        at[next] = codes + places_[2 * (lookup + next)] * codes_per_row + places_[2 * (lookup + next) + 1];
      const int8_t* votes = &votes_[lookup * kCodes];
      for (auto& [window, score] : windows) {
        int sum = 0;
        for (int next = 0; next < kLookupsAtOnce; ++next) sum += votes[next * kCodes + at[next][window]];
        score += sum;
      }
    }
    size_t kept = 0;
    for (const int cutoff = cutoffs_[step]; const WindowScore window : windows) {
      windows[kept] = window;
      kept += window.score >= cutoff;
    }
    windows = windows.first(kept);
  }
  return windows;
}

OffsetTree::OffsetTree(const StageSpec& spec)
    : patch_(spec.integer("patch", 2, kMctSide)),
      depth_(spec.integer("depth", 0, kMaxDepth)),
      against_mean_(spec.integer("against_mean", 0, 1)),
      tests_(spec.copy<uint8_t>("tests", {(1 << depth_) - 1, 2, 2}, 0, patch_ - 1)),
      offsets_(spec.copy<uint8_t>("offsets", {1 << depth_, 2}, 0, kMctSide - patch_)) {}

// Rounded down, which a whole number exceeds exactly when it exceeds the mean.
void OffsetTree::patch_means(const int8_t* plane, int cells_per_row, std::span<const WindowScore> patches,
                             int8_t* means) const {
  thread_local Buffer<int16_t> scratch;
  const int first = patches.front().window, columns = patches.back().window - first + patch_;
  int16_t* sums = scratch.room_for(columns);
  std::fill_n(sums, columns, int16_t(128 * patch_));
  for (int row = 0; row < patch_; ++row) {
    const int8_t* cells = plane + first + row * cells_per_row;
    for (int column = 0; column < columns; ++column) sums[column] = int16_t(sums[column] + cells[column]);
  }
  for (const WindowScore& patch : patches) {
    const int16_t* own = sums + (patch.window - first);
    *means++ = int8_t(std::accumulate(own, own + patch_, 0) / (patch_ * patch_) - 128);
  }
}

// A few patches go down together, so that none waits for its own last load. The last one fills a short group.
void OffsetTree::move_to_faces(const int8_t* plane, int cells_per_row, std::span<WindowScore> patches) const {
  if (patches.empty()) return;
  const auto descend = [&, tests = tests_.data(), pitch = size_t(cells_per_row)](auto bar) {
    for (size_t first = 0; first < patches.size(); first += kPatchesAtOnce) {
      const auto index = [&](size_t lane) { return std::min(first + lane, patches.size() - 1); };
      const int8_t* cells[kPatchesAtOnce];
      size_t nodes[kPatchesAtOnce] = {};
      for (size_t lane = 0; lane < kPatchesAtOnce; ++lane) cells[lane] = plane + patches[index(lane)].window;
      for (int level = 0; level < depth_; ++level)
        for (size_t lane = 0; lane < kPatchesAtOnce; ++lane) {
          const uint8_t* test = tests + 4 * nodes[lane];
          nodes[lane] =
              2 * nodes[lane] + 1 + (cells[lane][test[0] * pitch + test[1]] <= bar(index(lane), cells[lane], test));
        }
      for (size_t lane = 0; lane < kPatchesAtOnce; ++lane) {
        const uint8_t* offset = &offsets_[2 * (nodes[lane] - tests_.size() / 4)];
        patches[index(lane)].window = int(cells[lane] - plane) - (offset[0] * cells_per_row + offset[1]);
      }
    }
  };
  if (against_mean_) {
    thread_local Buffer<int8_t> scratch;
    int8_t* means = scratch.room_for(patches.size());
    patch_means(plane, cells_per_row, patches, means);
    descend([&](size_t index, const int8_t*, const uint8_t*) { return means[index]; });
  } else {
    descend([pitch = size_t(cells_per_row)](size_t, const int8_t* cells, const uint8_t* test) {
      return cells[test[2] * pitch + test[3]];
    });
  }
}

}  // namespace facescan
