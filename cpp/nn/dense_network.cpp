#include "nn/dense_network.hpp"

#include "base/turns.hpp"
#include "simd/dispatch.hpp"

namespace facescan {
namespace {

constexpr int kWindowsAtOnce = 96, kMaxWindowCells = 64;

Convolution over_rows_of(int pixels_per_row, const Layer& layer) {
  thread_local Buffer<int32_t> offsets;
  layer.fill_offsets(pixels_per_row, offsets.room_for(layer.quads()));
  return layer.convolution(offsets.data());
}

// The origins of a grid of outputs, with the spare ones that a last tile reads.
const int32_t* grid_origins(int columns, int rows, int bytes_across, int bytes_down) {
  thread_local Buffer<int32_t> storage;
  int32_t* origin = storage.room_for(size_t(columns) * rows + kMaxTilePixels);
  for (int row = 0; row < rows; ++row)
    for (int column = 0; column < columns; ++column) *origin++ = row * bytes_down + column * bytes_across;
  std::fill_n(origin, kMaxTilePixels, 0);
  return storage.data();
}

}  // namespace

DenseNetwork::DenseNetwork(const StageSpec& spec) {
  const int count = spec.extent("strides", 0, 3, kMaxLayers), trunk = spec.integer("trunk_layers", 1, count - 2);
  const auto strides = spec.array<uint8_t>("strides", {count}, 1, 2);
  strides_.assign(strides.begin(), strides.begin() + trunk);
  for (int index = 0, depth = 1; index < count; ++index) {
    const Layer& layer = (index < trunk ? trunk_ : head_).emplace_back(spec, std::to_string(index), depth);
    const int side = layer.columns, stride = strides[index];
    const bool fits = index == 0       ? stride == 2 && 2 * layer.rows == kLinesPerBlock * side
                      : index < trunk  ? layer.rows == side && side >= stride
                      : index == trunk ? layer.rows == side && side % 2 && stride == 1
                                       : layer.rows == 1 && side == 1 && stride == 1;
    window_cells_ += (side - 1) * stride_cells_;
    stride_cells_ *= stride;
    if (!fits || window_cells_ > kMaxWindowCells)
      spec.fail("'weights" + std::to_string(index) + "' has the wrong shape");
    depth = layer.channels;
  }
  gate_ = std::make_unique<Layer>(spec, "_gate", trunk_.back().channels);
  if (gate_->rows != 1 || gate_->columns != 1 || gate_->channels != kOutputs || head_.back().channels != kOutputs)
    spec.fail("the gate and the last layer must each give 16 values");
}

// A window's layers tile it exactly, and the census ring is symmetric, so this equals turning the image.
StageSpec DenseNetwork::turned_spec(StageSpec spec, int turn) {
  for (int index = 0; index < spec.extent("strides", 0, 1, kMaxLayers); ++index) {
    auto& [shape, values] = spec.arrays.at("weights" + std::to_string(index));
    auto& weights = std::get<std::vector<int8_t>>(values);
    const std::vector<int8_t> upright = weights;
    const auto side = int(shape[2]), depth = int(shape[3]);
    for (size_t kernel = 0; kernel < weights.size(); kernel += weights.size() / shape[0]) {
      const auto turn_part = [&](int cells, int values_per_cell, auto line_of) {
        turn_square(
            &upright[kernel], cells, values_per_cell, turn, [&](int row) { return line_of(row) * side * depth; },
            &weights[kernel]);
      };
      if (index > 0) {
        turn_part(side, depth, [](int row) { return row; });
        continue;
      }
      for (const int plane : {0, 2})
        turn_part(side, 1, [&](int row) { return row / 2 * kLinesPerBlock + plane + row % 2; });
      turn_part(side / 2, 2, [](int row) { return row * kLinesPerBlock + 4; });
    }
  }
  return spec;
}

DenseNetwork::Map DenseNetwork::run_trunk(Map map) const {
  thread_local Buffer<uint8_t> hidden[2];
  for (size_t index = 0; index < trunk_.size(); ++index) {
    const Layer& layer = trunk_[index];
    const int stride = strides_[index], lines = index == 0 ? kLinesPerBlock : stride;
    const int columns = (map.columns - layer.columns) / stride + 1, rows = (map.rows - layer.columns) / stride + 1;
    uint8_t* output = hidden[index % 2].room_for((size_t(columns) * rows + kMaxTilePixels) * layer.channels);
    const int32_t* origins = grid_origins(columns, rows, stride * layer.depth, lines * map.columns * layer.depth);
    kernels().convolve_to_bytes(over_rows_of(map.columns, layer), map.data, origins, columns * rows, output);
    map = {output, columns, rows};
  }
  return map;
}

// A window is known by the first pixel of the features that its head reads.
std::vector<int32_t> DenseNetwork::open_windows(Map features, float gate_cutoff) const {
  thread_local Buffer<float> storage;
  const int reach = head_.front().columns / 2, columns = features.columns - 2 * reach, depth = gate_->depth;
  const Convolution gate = over_rows_of(features.columns, *gate_);
  const int32_t* origins = grid_origins(columns, 1, depth, 0);
  float* scores = storage.room_for(size_t(columns + kMaxTilePixels) * kOutputs);
  std::vector<int32_t> open(size_t(columns) * (features.rows - 2 * reach));
  size_t count = 0;
  for (int row = 0; row < features.rows - 2 * reach; ++row) {
    const uint8_t* centres = features.data + ((row + reach) * features.columns + reach) * depth;
    kernels().convolve_to_floats(gate, centres, origins, columns, scores);
    for (int column = 0; column < columns; ++column) {
      open[count] = row * features.columns + column;
      count += scores[column * kOutputs] >= gate_cutoff;
    }
  }
  open.resize(count);
  return open;
}

const float* DenseNetwork::run_head(Map features, std::span<const int32_t> pixels) const {
  thread_local Buffer<uint8_t> hidden[2];
  thread_local Buffer<float> outputs;
  constexpr size_t kRoom = kWindowsAtOnce + kMaxTilePixels;
  const int count = int(pixels.size());
  int32_t chosen[kRoom] = {};
  std::ranges::transform(pixels, chosen, [&](int32_t pixel) { return pixel * head_.front().depth; });
  const int32_t* origins = chosen;
  const uint8_t* input = features.data;
  for (size_t index = 0; index + 1 < head_.size(); ++index) {
    const Layer& layer = head_[index];
    uint8_t* output = hidden[index % 2].room_for(kRoom * layer.channels);
    kernels().convolve_to_bytes(over_rows_of(features.columns, layer), input, origins, count, output);
    input = output;
    origins = grid_origins(count, 1, layer.channels, 0);
  }
  kernels().convolve_to_floats(over_rows_of(1, head_.back()), input, origins, count,
                               outputs.room_for(kRoom * kOutputs));
  return outputs.data();
}

void DenseNetwork::run(const uint8_t* lines, int columns, int rows, float gate_cutoff, const Receive& receive) const {
  const Map features = run_trunk({lines, cells_for(columns), cells_for(rows)});
  const std::vector<int32_t> open = open_windows(features, gate_cutoff);
  for (size_t first = 0; first < open.size(); first += kWindowsAtOnce) {
    const auto group = std::span(open).subspan(first, std::min<size_t>(kWindowsAtOnce, open.size() - first));
    const float* outputs = run_head(features, group);
    for (const int32_t pixel : group) {
      receive(pixel % features.columns, pixel / features.columns, outputs);
      outputs += kOutputs;
    }
  }
}

}  // namespace facescan
