// A verifier's input: the mean of the pixels under each of its cells, at fractional coordinates.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

constexpr int kFullWeight = 64;
constexpr int kMaxRowTaps = 8;

XSIMD_INLINE int floor_within(float value, int low, int high) {
  return int(lesser(greater(value, float(low)), float(high)));
}

// Boxes along one axis of the image, one in each lane. None is narrower than a pixel, so enlarging interpolates.
struct Footprints {
  F32 starts;
  float gain;
  int pixels;

  Footprints(F32 cells, float origin, float step, int pixels_on_axis) : pixels(pixels_on_axis) {
    const float width = greater(step, 1.f);
    starts = (cells + 0.5f) * step + (origin - width / 2);
    gain = kFullWeight / width;
  }

  // The weight that lies before a pixel edge. What falls outside the image goes to its outermost pixels.
  XSIMD_INLINE I32 before(F32 edge) const {
    const F32 inside = xsimd::min(xsimd::max((edge - starts) * gain, F32(0)), F32(kFullWeight));
    const F32 started = xsimd::select(edge > F32(0), inside, F32(0));
    return xsimd::nearbyint_as_int(xsimd::select(edge >= F32(float(pixels)), F32(kFullWeight), started));
  }
};

// Averages rows: `size` rows come out, each `width` pixels from column `left`.
XSIMD_INLINE void blend_rows(GreyView image, const PatchArea& area, int left, int width, int pitch, uint8_t* rows) {
  // Three or more rows to a cell are plenty, so a large face costs in line with its width, not its area.
  const int skip = floor_within(area.step_y / 3, 1, image.height);
  const int height = (image.height + skip - 1) / skip;
  const float step = area.step_y / float(skip), top = (area.top - 0.5f) / float(skip) + 0.5f;
  const int taps = floor_within(step + 2, 2, kMaxRowTaps);
  for (int block = 0; block < area.size; block += kInts) {
    const Footprints boxes(lane_numbers() + float(block), top, step, height);
    const I32 first = xsimd::to_int(xsimd::min(xsimd::max(boxes.starts, F32(0)), F32(float(height - 1))));
    int32_t sources[kMaxRowTaps][kInts], weights[kMaxRowTaps][kInts];
    I32 given(0);
    for (int tap = 0; tap < taps; ++tap) {
      const I32 total = tap + 1 < taps ? boxes.before(xsimd::to_float(first + (tap + 1))) : I32(kFullWeight);
      ((total - given) * 0x10001).store_unaligned(weights[tap]);
      (xsimd::min(first + tap, I32(height - 1)) * skip).store_unaligned(sources[tap]);
      given = total;
    }
    for (int lane = 0; lane < lesser(kInts, area.size - block); ++lane) {
      for (int column = 0; column < width; column += kShorts) {
        const int x = lesser(column, width - kShorts);
        U16 sum(kFullWeight / 2);
        for (int tap = 0; tap < taps; ++tap)
          sum += load_shorts(image.data + sources[tap][lane] * image.bytes_per_row + left + x) *
                 as<U16>(I32(weights[tap][lane]));
        store_bytes(rows + (block + lane) * pitch + x, sum >> 6);
      }
    }
  }
}

// Averaging columns is a product with a banded matrix, which the dot product does without any gather.
XSIMD_INLINE void blend_columns(const uint8_t* rows, int pitch, int left, int image_width, const PatchArea& area,
                                int32_t (*cells)[kMaxPatchSize]) {
  for (int block = 0; block < area.size; block += kInts) {
    F32 columns = xsimd::min(lane_numbers() + float(block), F32(float(area.size - 1)));
    if (area.mirrored) columns = F32(float(area.size - 1)) - columns;
    const Footprints boxes(columns, area.left, area.step_x, image_width);
    const int first = floor_within(xsimd::reduce_min(boxes.starts), left, image_width - 1);
    const int last = floor_within(xsimd::reduce_max(boxes.starts) + greater(area.step_x, 1.f), left, image_width - 1);
    for (int row = 0; row < area.size; ++row) I32(0).store_aligned(cells[row] + block);
    I32 given(0);
    for (int x = first; x <= last; x += 8) {
      I32 weights[2] = {I32(0), I32(0)};
      FACESCAN_UNROLL
      for (int pixel = 0; pixel < 8; ++pixel) {
        const I32 total = boxes.before(F32(float(x + pixel + 1)));
        weights[pixel / 4] |= (total - given) << (8 * (pixel % 4));
        given = total;
      }
      const uint8_t* source = rows + (x - left);
      for (int row = 0; row < area.size; ++row, source += pitch) {
        I32 sum = dot4(I32::load_aligned(cells[row] + block), as<U8>(I32(load_quad(source))), as<I8>(weights[0]));
        dot4(sum, as<U8>(I32(load_quad(source + 4))), as<I8>(weights[1])).store_aligned(cells[row] + block);
      }
    }
  }
}

// The middle of the patch is the face, so a bright window behind it does not flatten it.
XSIMD_INLINE void normalise(const int32_t (*cells)[kMaxPatchSize], int size, uint8_t* patch) {
  constexpr float kContrast = 40, kNoiseFloor = 4 * 3;  // statistics are in quarter levels
  const int first = size / 4, last = size - first;
  I32 sums(0), squares(0);
  for (int column = first; column < last; column += kInts) {
    const auto inside = xsimd::to_int(lane_numbers()) < I32(last - column);
    for (int row = first; row < last; ++row) {
      const I32 value = xsimd::select(inside, I32::load_unaligned(cells[row] + column) >> 4, I32(0));
      sums += value;
      squares += value * value;
    }
  }
  const double count = (last - first) * (last - first), mean = xsimd::reduce_add(sums) / count;
  const auto variance = float(xsimd::reduce_add(squares) / count - mean * mean);
  const F32 gain = F32(kContrast / 16) / xsimd::sqrt(F32(variance + kNoiseFloor * kNoiseFloor));
  const F32 offset = F32(128) - gain * float(mean * 16);
  for (int row = 0; row < size; ++row)
    for (int column = 0; column < size; column += kInts)
      store_bytes(patch + row * size + column,
                  xsimd::nearbyint_as_int(xsimd::to_float(I32::load_aligned(cells[row] + column)) * gain + offset));
}

void sample_patch(GreyView image, const PatchArea& area, uint8_t* scratch, uint8_t* patch) {
  const int left = floor_within(area.left - 1, 0, image.width - kShorts);
  const int right = floor_within(area.left + area.step_x * float(area.size) + 2, left + kShorts, image.width);
  const int pitch = right - left + 8;
  alignas(64) int32_t cells[kMaxPatchSize][kMaxPatchSize];
  blend_rows(image, area, left, right - left, pitch, scratch);
  blend_columns(scratch, pitch, left, image.width, area, cells);
  normalise(cells, area.size, patch);
}

}  // namespace
}  // namespace facescan
