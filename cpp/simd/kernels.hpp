// The vector kernels, as a table that each target fills in.
//
// The per-target code includes this file, so it holds plain data only: an inline function here could be compiled
// with AVX-512 and then be chosen by the linker for everyone.
#pragma once

#include <cstddef>
#include <cstdint>

namespace facescan {

// Kernels work in whole vectors. Every buffer of ours has this many spare bytes behind it, which they may read and
// overwrite. The caller's pixels have none, and are never read past their end.
constexpr int kSlackBytes = 256;

constexpr int kTreeDepth = 6;
constexpr int kTreeLeaves = 1 << kTreeDepth;
constexpr int kTreesPerCheck = 4;
constexpr int kPlaneReach = 2;  // cells that a derived plane reads to each side
constexpr int kMaxPatchSize = 64;
constexpr int kCellPatchSize = 16;
constexpr int kChannelBlock = 16;
constexpr int kMaxTilePixels = 8;
constexpr int kSgiFeatures = 5;  // mean and deviation of Ix, the same of Iy, and their correlation

struct GreyView {
  const uint8_t* data;
  int width, height;
  ptrdiff_t bytes_per_row;
};

// Three channels at any strides, and how they mix to Cb and Cr. A grey image has no width.
constexpr int kChromaUnit = 128;
struct ColourView {
  const uint8_t* channels[3];
  ptrdiff_t bytes_per_row[3], bytes_per_pixel;
  int width, height;
  int8_t weights[2][4];  // with `offset`, in 1 / kChromaUnit
  int32_t offset;
};

struct ChromaGrid {
  const ptrdiff_t* columns;  // in bytes
  const int32_t* rows;
  int points, lines;
};

// Oblivious trees: every node of a level makes the same test, first > second + margin.
struct TreeTables {
  int trees;
  const int32_t* cells;    // [tree][level][2]: byte offsets from the window's first cell
  const int32_t* margins;  // [tree][level]: the signed byte, four times over
  const uint8_t* leaves;   // [tree][leaf]
  const int16_t* cutoffs;  // [tree / kTreesPerCheck]: a window whose sum so far is lower is rejected
};

struct WindowScore {
  int32_t window, score;
};

struct PatchArea {
  float left, top, step_x, step_y;  // source pixels
  int size;
  int row_step;  // only rows at its multiples are read; step_y is less than four of it
  bool mirrored = false;
  bool colour = false;      // a line is left free behind every two
  bool own_levels = false;  // rather than a standard contrast
};

// Consecutive quads of one block of channels whose products can be summed in shorts, two for each channel. With inputs
// centred on zero, that holds while the sizes of the weights that feed a short add up to no more than 255.
struct ShortRun {
  int16_t starts[2 * kChannelBlock];  // -128 times those weights, which centres unsigned inputs
  int32_t quads;
};

// A convolution without padding over channel-last bytes. Pair sums must fit 16 bits, so weights lie within ±63.
struct Convolution {
  int quads, channels;
  int quads_per_row;       // that follow one another in the input
  const int32_t* offsets;  // [quad]: where four neighbouring inputs lie, from a pixel's origin
  const int8_t* weights;   // [quad][channel][4]
  const int32_t* biases;
  const float* scales;
  const int32_t* centred_biases;  // for inputs less 128
  const ShortRun* runs;
  const int32_t* first_runs;  // [channel / kChannelBlock]
};

// One row of cells: the sums of Ix, Ix², Iy, Iy² and IxIy, and each cell's size in pixels.
struct SgiSums {
  const float* sums;
  int floats_per_channel, cells;
  const float* widths;
  float height;
};

struct SgiGains {
  float mean_x, deviation_x, mean_y, deviation_y;
  float contrast_floor;  // unless it is about zero, those four are divided by their length as a vector plus this
};

// Linear classifiers `first` to `count` (exclusive). A window needs a margin of zero from each, and `cutoff` from the
// last.
struct SvmTables {
  int first, count;
  const int32_t* ends;   // [svm]: where its terms end and the next one's begin
  const uint8_t* cells;  // [term]
  const float* weights;  // [term][feature]
  const float* biases;   // [svm]
  float cutoff;
};

struct WindowMargin {
  int32_t window;
  float margin;
};

struct Kernels {
  const char* name;
  // `channels` is 3 for BGR and 4 for BGRA.
  void (*colour_to_luma)(const uint8_t* pixels, int channels, bool red_first, int width, uint8_t* luma);
  void (*every_second_byte)(const uint8_t* pixels, int width, uint8_t* luma);
  // Moves a row of the integral image down over `rows`. integral[x] sums columns 0 to x, and wraps.
  void (*advance_integral)(GreyView rows, uint32_t* integral);
  // Cell sums from the integral's row at their lower edge. `above` holds the upper edge's strips, and is updated.
  void (*cell_sums)(const uint32_t* integral, const int32_t* edges, int cells, int32_t* above, float* sums);
  // round(sqrt(255 * clamp(sum * column_gain * gain + offset))) - 128: the root gives shadows their share of levels.
  void (*mean_plane)(const float* sums, const float* column_gains, float gain, float offset, int cells, int8_t* plane);
  void (*census_plane)(const int8_t* means, int cells_per_row, int cells, int8_t* plane);
  void (*gradient_plane)(const int8_t* means, int neighbour, int cells, int8_t* plane);
  // Scores windows `first` to `last` (exclusive), and returns how many passed every cutoff, in order.
  int (*run_trees)(const TreeTables& trees, const int8_t* planes, int first, int last, WindowScore* survivors);
  // Area means, normalised by the mean and contrast of the patch's middle. The image's edge repeats outwards.
  // The image is at least 32 pixels wide, and `scratch` holds kMaxPatchSize * (width + kSlackBytes) bytes.
  // Returns the factor by which the contrast was raised.
  float (*sample_patch)(GreyView image, PatchArea area, uint8_t* scratch, uint8_t* patch);
  // For each of the grid's rows a line of Cb and Cr in turn, times `gain`, around 128. Nothing is written past them.
  void (*sample_chroma)(const ColourView& colour, ChromaGrid grid, float gain, uint8_t* lines,
                        ptrdiff_t bytes_per_line);
  // A patch from kCellPatchSize rows and columns of the mean plane, which need no sampling.
  void (*cell_patch)(const int8_t* means, int cells_per_row, uint8_t* patch);
  // `origins` and `output` have room for kMaxTilePixels more pixels.
  void (*convolve_to_bytes)(const Convolution& layer, const uint8_t* input, const int32_t* origins, int pixels,
                            uint8_t* output);
  void (*convolve_to_floats)(const Convolution& layer, const uint8_t* input, const int32_t* origins, int pixels,
                             float* output);
  // As advance_integral, for the five sums of SgiSums over columns `left` to `right` of rows `top` to `bottom`.
  void (*advance_gradient_integrals)(GreyView image, int left, int right, int top, int bottom, uint32_t* integrals,
                                     int ints_per_channel);
  void (*sgi_features)(const SgiSums& row, SgiGains gains, float* features, int floats_per_feature);
  // Scores a row of windows, and returns how many passed, in order. `cells` points at the first one's features.
  int (*run_svms)(const SvmTables& svms, const float* const* cells, int floats_per_feature, int windows,
                  WindowMargin* survivors);
  // Which of the 3 by 3 cells from each cell on exceed their mean, the first being the highest of nine bits.
  void (*mct_codes)(const int8_t* plane, int cells_per_row, int cells, uint16_t* codes);
};

extern const Kernels baseline_kernels, avx2_kernels, avx_vnni_kernels, avx512_vnni_kernels, avx512_kernels;
extern const Kernels neon_kernels, neon_dot_kernels;

}  // namespace facescan
