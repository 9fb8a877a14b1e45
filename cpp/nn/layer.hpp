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
    return {quads(),        channels,       columns * depth / 4,    offsets,      weights_.data(),
            biases_.data(), scales_.data(), centred_biases_.data(), runs_.data(), first_runs_.data()};
  }
  int quads() const { return rows * columns * depth / 4; }

  int channels, rows, columns, depth;

 private:
  void centre_biases();
  void plan_short_runs();

  Buffer<int8_t> weights_;
  Buffer<int32_t> biases_, centred_biases_;
  Buffer<float> scales_;
  std::vector<ShortRun> runs_;
  std::vector<int32_t> first_runs_;
};

}  // namespace facescan
