#include "nn/network.hpp"

#include "simd/dispatch.hpp"

namespace facescan {

Network::Network(const StageSpec& spec)
    : patch_size_(spec.integer("patch_size", 8, kMaxPatchSize)),
      batch_(patch_size_ <= 32 ? 24 : 6),
      colour_(spec.kind == "colour-network") {
  const int count = spec.extent("strides", 0, 1, kMaxLayers);
  const auto strides = spec.array<uint8_t>("strides", {count}, 1, 8);
  if (colour_ && (patch_size_ % 2 || strides[0] % 2)) spec.fail("a colour patch's size and first stride are even");
  int side = patch_size_, depth = 1;
  for (int index = 0; index < count; ++index) {
    Step& step = steps_.emplace_back(Step{Layer(spec, std::to_string(index), depth)});
    const Layer& layer = step.layer;
    const auto lines = [&](int rows) { return colour_ && index == 0 ? rows * 3 / 2 : rows; };
    if (layer.columns > side || layer.rows != lines(layer.columns))
      spec.fail("'weights" + std::to_string(index) + "' has the wrong shape");
    const int stride = strides[index], output_side = (side - layer.columns) / stride + 1;
    step.offsets.resize(layer.quads());
    layer.fill_offsets(side, step.offsets.data());
    step.pixels = output_side * output_side;
    for (int patch = 0; patch < batch_; ++patch)
      for (int y = 0; y < output_side; ++y)
        for (int x = 0; x < output_side; ++x)
          step.origins.push_back((lines(patch * side + y * stride) * side + x * stride) * depth);
    step.origins.resize(step.origins.size() + kMaxTilePixels);
    largest_output_ = std::max(largest_output_, step.origins.size() * layer.channels);
    side = output_side;
    depth = layer.channels;
  }
  if (side != 1 || depth != kOutputs) spec.fail("the last layer must give 16 values");
}

const float* Network::run(const uint8_t* patches, int count) const {
  thread_local Buffer<uint8_t> hidden[2];
  thread_local Buffer<float> outputs;
  const uint8_t* input = patches;
  for (size_t index = 0; index + 1 < steps_.size(); ++index) {
    const Step& step = steps_[index];
    uint8_t* output = hidden[index % 2].room_for(largest_output_);
    kernels().convolve_to_bytes(step.layer.convolution(step.offsets.data()), input, step.origins.data(),
                                count * step.pixels, output);
    input = output;
  }
  const Step& last = steps_.back();
  kernels().convolve_to_floats(last.layer.convolution(last.offsets.data()), input, last.origins.data(), count,
                               outputs.room_for(last.origins.size() * kOutputs));
  return outputs.data();
}

}  // namespace facescan
