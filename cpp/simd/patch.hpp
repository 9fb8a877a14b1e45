// A verifier's input: the mean of the pixels under each of its cells, at fractional coordinates.
//
// Rows are averaged first, then columns, and the result is brought to a standard contrast.
#pragma once

#include "simd/primitives.hpp"

namespace facescan {
namespace {

constexpr int kFullWeight = 64;
constexpr int kPatchRowsAtOnce = 8, kQuadsAtOnce = 64;

using PatchSums = int32_t[kMaxPatchSize][kMaxPatchSize];  // levels, times kFullWeight

XSIMD_INLINE int floor_within(float value, int low, int high) {
  return int(lesser(greater(value, float(low)), float(high)));
}

// Boxes along one axis of the image, one in each lane. None is narrower than a pixel, so enlarging interpolates.
// What falls outside the image goes to its outermost pixels.
struct Footprints {
  F32 starts;
  float gain;

  Footprints(F32 cells, float origin, float step) {
    const float width = greater(step, 1.f);
    starts = (cells + 0.5f) * step + (origin - width / 2);
    gain = kFullWeight / width;
  }

  // The weight that lies before a pixel's edge.
  XSIMD_INLINE I32 before(F32 edge) const {
    return xsimd::nearbyint_as_int(xsimd::min(xsimd::max((edge - starts) * gain, F32(0)), F32(kFullWeight)));
  }
};

// For each box, the rows that it covers and their weights. A weight fills both halves of its int.
template <int kTaps>
struct RowTaps {
  int32_t rows[kTaps][kInts], weights[kTaps][kInts];

  XSIMD_INLINE RowTaps(const Footprints& boxes, int height) {
    const I32 first = xsimd::to_int(xsimd::min(xsimd::max(boxes.starts, F32(0)), F32(float(height - 1))));
    I32 given(0);
    FACESCAN_UNROLL
    for (int tap = 0; tap < kTaps; ++tap) {
      const I32 total = tap + 1 < kTaps ? boxes.before(xsimd::to_float(first + (tap + 1))) : I32(kFullWeight);
      ((total - given) | (total - given) << 16).store_unaligned(weights[tap]);
      xsimd::min(first + tap, I32(height - 1)).store_unaligned(rows[tap]);
      given = total;
    }
  }
};

// With kPairs, each pixel of the strip is two of the image's.
template <int kTaps, bool kPairs>
XSIMD_INLINE void blend_row(GreyView strip, const RowTaps<kTaps>& taps, int lane, uint8_t* row) {
  const uint8_t* source[kTaps];
  U16 weight[kTaps];
  FACESCAN_UNROLL
  for (int tap = 0; tap < kTaps; ++tap) {
    source[tap] = strip.data + taps.rows[tap][lane] * strip.bytes_per_row;
    weight[tap] = as<U16>(I32(taps.weights[tap][lane]));
  }
  const auto blend = [&](ptrdiff_t x) FACESCAN_INLINE_LAMBDA {
    U16 sum(kPairs ? kFullWeight : kFullWeight / 2);
    FACESCAN_UNROLL
    for (int tap = 0; tap < kTaps; ++tap) {
      if constexpr (kPairs) {
        const U16 pairs = as<U16>(U8::load_unaligned(source[tap] + 2 * x));
        sum += ((pairs & 255) + (pairs >> 8)) * weight[tap];
      } else {
        sum += load_shorts(source[tap] + x) * weight[tap];
      }
    }
    store_bytes(row + x, sum >> (kPairs ? 7 : 6));
  };
  for (ptrdiff_t x = 0; x < strip.width - kShorts; x += kShorts) blend(x);
  blend(strip.width - kShorts);
}

// `size` rows come out, `pitch` apart.
template <int kTaps, bool kPairs>
void blend_rows(GreyView strip, float top, float step, int size, ptrdiff_t pitch, uint8_t* rows) {
  for (int block = 0; block < size; block += kInts) {
    const RowTaps<kTaps> taps(Footprints(lane_numbers() + float(block), top, step), strip.height);
    for (int lane = 0; lane < lesser(kInts, size - block); ++lane, rows += pitch)
      blend_row<kTaps, kPairs>(strip, taps, lane, rows);
  }
}

template <bool kPairs>
auto row_blender(float step) {
  if (step <= 2) return step <= 1 ? blend_rows<2, kPairs> : blend_rows<3, kPairs>;
  return step <= 3 ? blend_rows<4, kPairs> : blend_rows<5, kPairs>;
}

// Each box's weights for `quads` times four pixels from `x` on, a byte each. `given` is the weight before them, and
// moves on.
XSIMD_INLINE void weigh_columns(const Footprints& boxes, int x, int quads, int image_width, I32& given, I32* weights) {
  F32 edge(float(x + 1));
  for (int quad = 0; quad < quads; ++quad, edge += 4.f) {
    I32 totals = boxes.before(edge) | boxes.before(edge + 1.f) << 8 | boxes.before(edge + 2.f) << 16 |
                 boxes.before(edge + 3.f) << 24;
    if (const int inside = image_width - 1 - (x + 4 * quad); inside < 4) {
      const I32 beyond(int32_t(~0u << 8 * inside));
      totals = (totals & ~beyond) | (beyond & 0x01010101 * kFullWeight);
    }
    weights[quad] = totals - (totals << 8 | given);  // totals rise, so no byte borrows
    given = totals >> 24;
  }
}

// Weighs kPatchRowsAtOnce rows into one vector of each of their sums, which start afresh if `first`.
XSIMD_INLINE void add_columns(const uint8_t* rows, ptrdiff_t pitch, const I32* weights, int quads, bool first,
                              int32_t* cells) {
  I32 sums[kPatchRowsAtOnce];
  FACESCAN_UNROLL
  for (int line = 0; line < kPatchRowsAtOnce; ++line)
    sums[line] = first ? I32(0) : I32::load_aligned(cells + line * kMaxPatchSize);
  int quad = 0;
  do {
    FACESCAN_UNROLL
    for (int line = 0; line < kPatchRowsAtOnce; ++line)
      sums[line] = dot4(sums[line], repeated_quad(rows + line * pitch + 4 * quad), as<U8>(weights[quad]));
  } while (++quad < quads);
  FACESCAN_UNROLL
  for (int line = 0; line < kPatchRowsAtOnce; ++line) sums[line].store_aligned(cells + line * kMaxPatchSize);
}

// Averaging columns is a product with a banded matrix, which the dot product does without any gather.
XSIMD_INLINE void blend_columns(const uint8_t* rows, ptrdiff_t pitch, int left, int image_width, const PatchArea& area,
                                PatchSums& cells) {
  for (int block = 0; block < area.size; block += kInts) {
    F32 columns = xsimd::min(lane_numbers() + float(block), F32(float(area.size - 1)));
    if (area.mirrored) columns = F32(float(area.size - 1)) - columns;
    const Footprints boxes(columns, area.left, area.step_x);
    const float ends[2] = {boxes.starts.first(), as<F32>(last_lane(as<I32>(boxes.starts))).first()};
    const int first = floor_within(ends[area.mirrored], left, image_width - 1);
    const int last = floor_within(ends[!area.mirrored] + greater(area.step_x, 1.f), left, image_width - 1);
    I32 given(0), weights[kQuadsAtOnce];
    for (int x = first; x <= last; x += 4 * kQuadsAtOnce) {
      const int quads = lesser((last - x) / 4 + 1, kQuadsAtOnce);
      weigh_columns(boxes, x, quads, image_width, given, weights);
      for (int row = 0; row < area.size; row += kPatchRowsAtOnce)
        add_columns(rows + row * pitch + (x - left), pitch, weights, quads, x == first, cells[row] + block);
    }
  }
}

// From a sum to its byte.
struct Levels {
  F32 gain, offset;
};

// Mean and contrast are those of the patch's middle. That is the face, so a bright window behind does not flatten it.
XSIMD_INLINE Levels standard_levels(const PatchSums& cells, int size) {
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
  const F32 gain = quotient(F32(kContrast / 16), root(F32(variance + kNoiseFloor * kNoiseFloor)));
  return {gain, F32(128) - gain * float(mean * 16)};
}

XSIMD_INLINE void store_patch(const PatchSums& cells, int size, Levels levels, bool colour, uint8_t* patch) {
  for (int row = 0; row < size; ++row) {
    uint8_t* const line = patch + (row + (colour ? row / 2 : 0)) * size;
    for (int column = 0; column < size; column += kInts) {
      const F32 sums = xsimd::to_float(I32::load_aligned(cells[row] + column));
      store_bytes(line + column, xsimd::nearbyint_as_int(sums * levels.gain + levels.offset));
    }
  }
}

// Two samples each way are plenty for a cell: wide cells take pixels in pairs, and tall ones skip rows.
float sample_patch(GreyView image, PatchArea area, uint8_t* scratch, uint8_t* patch) {
  const bool pairs = area.step_x >= 4 && image.width >= 64;
  if (pairs) image.width /= 2, area.left /= 2, area.step_x /= 2;
  const int skip = area.row_step;
  const int left = floor_within(area.left - 1, 0, image.width - kShorts);
  const int right = floor_within(area.left + area.step_x * float(area.size) + 2, left + kShorts, image.width);
  const int pitch = (right - left + 63) / 64 * 64;
  const GreyView strip{image.data + (left << pairs), right - left, (image.height + skip - 1) / skip,
                       image.bytes_per_row * skip};
  const float step = area.step_y / float(skip), top = (area.top - 0.5f) / float(skip) + 0.5f;
  (pairs ? row_blender<true>(step) : row_blender<false>(step))(strip, top, step, area.size, pitch, scratch);
  alignas(64) PatchSums cells;
  blend_columns(scratch, pitch, left, image.width, area, cells);
  const Levels levels = area.own_levels ? Levels{F32(1.f / kFullWeight), F32(0)} : standard_levels(cells, area.size);
  store_patch(cells, area.size, levels, area.colour, patch);
  return levels.gain.first() * kFullWeight;
}

void cell_patch(const int8_t* means, int cells_per_row, uint8_t* patch) {
  alignas(64) PatchSums cells;
  const auto* bytes = reinterpret_cast<const uint8_t*>(means);
  for (int row = 0; row < kCellPatchSize; ++row, bytes += cells_per_row)
    for (int column = 0; column < kCellPatchSize; column += kInts)
      ((load_ints(bytes + column) ^ 128) * kFullWeight).store_aligned(cells[row] + column);
  store_patch(cells, kCellPatchSize, standard_levels(cells, kCellPatchSize), false, patch);
}

}  // namespace
}  // namespace facescan
