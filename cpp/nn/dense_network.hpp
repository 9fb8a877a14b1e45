// An int8 network that slides over a whole scale, so that neighbouring windows share their work.
//
// Its trunk runs everywhere. A gate then scores each window from the trunk's features at its centre, and the head,
// which holds most of the weights, runs only on those that pass.
#pragma once

#include <functional>

#include "nn/layer.hpp"

namespace facescan {

class DenseNetwork {
 public:
  // Each two rows of cells are five lines of input: two of means, two of census, and one of chroma.
  static constexpr int kLinesPerBlock = 5;

  explicit DenseNetwork(const StageSpec& spec);
  // The spec of a valid network with its kernels turned, so that it sees faces of that turn as upright.
  static StageSpec turned_spec(StageSpec spec, int turn);

  int window_cells() const { return window_cells_; }
  int stride_cells() const { return stride_cells_; }
  int cells_for(int windows) const { return (windows - 1) * stride_cells_ + window_cells_; }

  using Receive = std::function<void(int column, int row, const float* outputs)>;
  // Gives `receive` the kOutputs values of each window that passes the gate, row by row. `lines` holds
  // cells_for(columns) by cells_for(rows) cells, with slack behind them.
  void run(const uint8_t* lines, int columns, int rows, float gate_cutoff, const Receive& receive) const;

 private:
  struct Map {
    const uint8_t* data;
    int columns, rows;
  };

  Map run_trunk(Map cells) const;
  std::vector<int32_t> open_windows(Map features, float gate_cutoff) const;
  const float* run_head(Map features, std::span<const int32_t> pixels) const;

  std::vector<int> strides_;  // of the trunk
  std::vector<Layer> trunk_, head_;
  std::unique_ptr<Layer> gate_;
  int window_cells_ = 1, stride_cells_ = 1;
};

}  // namespace facescan
