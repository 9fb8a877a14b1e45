// A small int8 network: square byte patches in, kOutputs floats for each out.
#pragma once

#include "base/buffer.hpp"
#include "base/spec.hpp"

namespace facescan {

class Network {
 public:
  static constexpr int kOutputs = 16;

  explicit Network(const StageSpec& spec);

  int patch_size() const { return patch_size_; }
  // As many patches as keep the layers' outputs in the cache.
  int batch() const { return batch_; }
  // `patches` has room for batch() of them, since a tile may read on into the next. The result is this thread's, until
  // its next call.
  const float* run(const uint8_t* patches, int count) const;

 private:
  struct Layer {
    Convolution convolution;
    int pixels;                    // of output, for one patch
    std::vector<int32_t> origins;  // where each output pixel of a batch reads
    std::vector<int32_t> offsets;
    Buffer<int8_t> weights;
    Buffer<int32_t> biases;
    Buffer<float> scales;
  };

  int patch_size_, batch_;
  size_t largest_output_ = 0;
  std::vector<Layer> layers_;
};

}  // namespace facescan
