// A small int8 network: square byte patches in, kOutputs floats for each out.
#pragma once

#include "nn/layer.hpp"

namespace facescan {

class Network {
 public:
  explicit Network(const StageSpec& spec);

  int patch_size() const { return patch_size_; }
  // A colour patch has a line of chroma behind every two of luma.
  bool reads_colour() const { return colour_; }
  int patch_bytes() const { return patch_size_ * patch_size_ * (colour_ ? 3 : 2) / 2; }
  // As many patches as keep the layers' outputs in the cache.
  int batch() const { return batch_; }
  // `patches` has room for batch() of them, since a tile may read on into the next. The result is this thread's, until
  // its next call.
  const float* run(const uint8_t* patches, int count) const;

 private:
  struct Step {
    Layer layer;
    int pixels = 0;                     // of output, for one patch
    std::vector<int32_t> origins = {};  // where each output pixel of a batch reads
    std::vector<int32_t> offsets = {};
  };

  int patch_size_, batch_;
  bool colour_;
  size_t largest_output_ = 0;
  std::vector<Step> steps_;
};

}  // namespace facescan
