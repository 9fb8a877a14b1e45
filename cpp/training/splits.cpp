#include "training/splits.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "simd/kernels.hpp"

namespace facescan {
namespace {

constexpr std::array kMargins = {-60, -42, -30, -21, -15, -10, -6, -3, 0, 2, 5, 9, 14, 20, 29, 41, 59};
constexpr int kBins = kMargins.size() + 1;

// For each difference of two bytes, how many of the margins it exceeds.
constexpr auto kBinOfDifference = [] {
  std::array<uint8_t, 511> bins{};
  for (int difference = -255; difference <= 255; ++difference)
    for (const int margin : kMargins) bins[difference + 255] += difference > margin;
  return bins;
}();

}  // namespace

Split best_margin(const int8_t* first, const int8_t* second, const uint8_t* groups, int samples, int leaves) {
  int counts[kTreeLeaves][kBins] = {};
  for (int sample = 0; sample < samples; ++sample)
    ++counts[groups[sample] % kTreeLeaves][kBinOfDifference[first[sample] - second[sample] + 255]];
  float costs[kBins] = {};
  for (int leaf = 0; leaf < leaves; ++leaf) {
    int *others = counts[2 * leaf], *faces = counts[2 * leaf + 1];
    for (int bin = 1; bin < kBins; ++bin) others[bin] += others[bin - 1], faces[bin] += faces[bin - 1];
    for (int bin = 0; bin < kBins; ++bin)
      costs[bin] += std::sqrt(float(faces[bin] + 1) * float(others[bin] + 1)) +
                    std::sqrt(float(faces[kBins - 1] - faces[bin] + 1) * float(others[kBins - 1] - others[bin] + 1));
  }
  const float* best = std::min_element(costs, costs + kMargins.size());
  return {*best, kMargins[best - costs]};
}

}  // namespace facescan
