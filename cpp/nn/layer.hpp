// The weights of one int8 convolution without padding.
#pragma once

#include "base/buffer.hpp"
#include "base/spec.hpp"

namespace facescan {

constexpr int kMaxLayers = 16;
constexpr int kOutputs = 16;  // of every network's last layer

class Layer {
 public:
  // The arrays whose names end in `suffix`, for an input of `input_depth` channels.
  Layer(const StageSpec& spec, const std::string& suffix, int input_depth);

  // Where each four inputs lie from an output's origin, when the input's rows are this many pixels apart.
  void fill_offsets(int pixels_per_row, int32_t* offsets) const;
  Convolution convolution(const int32_t* offsets) const {
    return {quads(), channels, offsets, weights_.data(), biases_.data(), scales_.data()};
  }
  int quads() const { return rows * columns * depth / 4; }

  int channels, rows, columns, depth;

 private:
  Buffer<int8_t> weights_;
  Buffer<int32_t> biases_;
  Buffer<float> scales_;
};

}  // namespace facescan
