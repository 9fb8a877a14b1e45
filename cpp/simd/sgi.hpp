// Statistics of gradient images: their integrals, each cell's five features, and linear classifiers over them.
#pragma once

#include "simd/integral.hpp"

namespace facescan {
namespace {

// The pixels of a row from column `x` on. Its first and last pixels repeat outwards.
XSIMD_INLINE I32 load_clamped(const uint8_t* row, int x, int width) {
  if (x >= 0 && x + kInts <= width) return load_ints(row + x);
  uint8_t pixels[kInts];
  for (int lane = 0; lane < kInts; ++lane) pixels[lane] = row[lesser(greater(x + lane, 0), width - 1)];
  return load_ints(pixels);
}

void advance_gradient_integrals(GreyView image, int left, int right, int top, int bottom, uint32_t* integrals,
                                int ints_per_channel) {
  I32 carries[kSgiFeatures];
  for (I32& carry : carries) carry = I32(0);
  for (int x = left; x < right; x += kInts) {
    I32 columns[kSgiFeatures];
    for (I32& column : columns) column = I32(0);
    for (int y = top; y < bottom; ++y) {
      const uint8_t* row = image.data + y * image.bytes_per_row;
      const uint8_t* above = y > 0 ? row - image.bytes_per_row : row;
      const uint8_t* below = y + 1 < image.height ? row + image.bytes_per_row : row;
      const I32 across = load_clamped(row, x + 1, image.width) - load_clamped(row, x - 1, image.width);
      const I32 down = load_clamped(below, x, image.width) - load_clamped(above, x, image.width);
      columns[0] += across;
      columns[1] += across * across;
      columns[2] += down;
      columns[3] += down * down;
      columns[4] += across * down;
    }
    FACESCAN_UNROLL
    for (int channel = 0; channel < kSgiFeatures; ++channel) {
      auto* out = reinterpret_cast<int32_t*>(integrals + channel * ints_per_channel + (x - left));
      (I32::load_unaligned(out) + running_sums(columns[channel], carries[channel])).store_unaligned(out);
    }
  }
}

// Variances are kept times the squared pixel count, so that an even slope in a small cell gives exactly zero.
void sgi_features(const SgiSums& row, SgiGains gains, float* features, int floats_per_feature) {
  for (int cell = 0; cell < row.cells; cell += kInts) {
    const auto sum = [&](int channel) {
      return F32::load_unaligned(row.sums + channel * row.floats_per_channel + cell);
    };
    const auto store = [&](int feature, F32 values) {
      values.store_unaligned(features + feature * floats_per_feature + cell);
    };
    const F32 pixels = F32::load_unaligned(row.widths + cell) * row.height, share = quotient(F32(1), pixels);
    const F32 across = sum(0), down = sum(2);
    const F32 spread_x = root(xsimd::max(pixels * sum(1) - across * across, F32(0)));
    const F32 spread_y = root(xsimd::max(pixels * sum(3) - down * down, F32(0)));
    const F32 spreads = spread_x * spread_y;  // zero, or at least one
    const F32 correlation = quotient(pixels * sum(4) - across * down, xsimd::max(spreads, F32(1)));
    const F32 levels[4] = {across * share * gains.mean_x, spread_x * share * gains.deviation_x,
                           down * share * gains.mean_y, spread_y * share * gains.deviation_y};
    F32 gain(1);
    if (gains.contrast_floor >= 1e-3f) {
      const F32 energy =
          (levels[0] * levels[0] + levels[1] * levels[1]) + (levels[2] * levels[2] + levels[3] * levels[3]);
      gain = quotient(gain, root(energy) + gains.contrast_floor);
    }
    for (int feature = 0; feature < 4; ++feature) store(feature, levels[feature] * gain);
    store(4, xsimd::select(spreads > F32(0), xsimd::min(xsimd::max(correlation, F32(-1)), F32(1)), F32(0)));
  }
}

// One window in each lane. A cell's five products are summed apart from the total, which keeps the chain of dependent
// additions short. A window once rejected stays so, whichever windows share its vector.
int run_svms(const SvmTables& svms, const float* const* cells, int floats_per_feature, int windows,
             WindowMargin* survivors) {
  int count = 0;
  for (int window = 0; window < windows; window += kInts) {
    auto alive = lane_numbers() < F32(float(windows - window));
    F32 margin(0);
    for (int svm = svms.first; svm < svms.count && xsimd::any(alive); ++svm) {
      margin = F32(svms.biases[svm]);
      for (int term = svm ? svms.ends[svm - 1] : 0; term < svms.ends[svm]; ++term) {
        const float *cell = cells[svms.cells[term]] + window, *weights = svms.weights + term * kSgiFeatures;
        const auto product = [&](int feature) {
          return F32::load_unaligned(cell + feature * floats_per_feature) * weights[feature];
        };
        margin += (product(0) + product(1)) + (product(2) + product(3)) + product(4);
      }
      alive = alive & (margin >= F32(svm + 1 < svms.count ? 0 : svms.cutoff));
    }
    if (!xsimd::any(alive)) continue;
    float margins[kInts];
    margin.store_unaligned(margins);
    const uint64_t lanes = alive.mask();
    for (int lane = 0; lane < kInts; ++lane)
      if (lanes >> lane & 1) survivors[count++] = {window + lane, margins[lane]};
  }
  return count;
}

}  // namespace
}  // namespace facescan
