#include "nn/network.hpp"

#include "simd/dispatch.hpp"

namespace facescan {
namespace {

constexpr int kMaxLayers = 16, kMaxChannels = 512, kMaxTaps = 1 << 14;

// From [channel][tap] to the order in which the kernel reads them.
void interleave(std::span<const int8_t> weights, int channels, int8_t* packed) {
  const int taps = int(weights.size()) / channels;
  for (int channel = 0; channel < channels; ++channel)
    for (int tap = 0; tap < taps; ++tap)
      packed[(tap / 4 * channels + channel) * 4 + tap % 4] = weights[channel * taps + tap];
}

}  // namespace

Network::Network(const StageSpec& spec)
    : patch_size_(spec.integer("patch_size", 8, kMaxPatchSize)), batch_(patch_size_ <= 32 ? 24 : 6) {
  const int count = spec.extent("strides", 0, 1, kMaxLayers);
  const auto strides = spec.array<uint8_t>("strides", {count}, 1, 8);
  layers_.reserve(count);
  int side = patch_size_, depth = 1;
  for (int index = 0; index < count; ++index) {
    const std::string number = std::to_string(index), weights = "weights" + number;
    const int channels = spec.extent(weights, 0, kChannelBlock, kMaxChannels),
              kernel = spec.extent(weights, 1, 1, side);
    const int taps = kernel * kernel * depth, stride = strides[index], output_side = (side - kernel) / stride + 1;
    if (channels % kChannelBlock || kernel * depth % 4 || taps > kMaxTaps)
      spec.fail("'" + weights + "' has the wrong shape");
    Layer& layer = layers_.emplace_back();
    interleave(spec.array<int8_t>(weights, {channels, kernel, kernel, depth}, -63, 63), channels,
               layer.weights.room_for(size_t(taps) * channels));
    // With these bounds no output leaves the range of an int, where the targets would differ.
    layer.biases = Buffer<int32_t>(spec.array<int32_t>("biases" + number, {channels}, -1e9, 1e9));
    layer.scales = Buffer<float>(spec.array<float>("scales" + number, {channels}, 0, 1));
    for (int tap = 0; tap < taps; tap += 4)
      layer.offsets.push_back(tap / (kernel * depth) * side * depth + tap % (kernel * depth));
    layer.convolution = {taps / 4,           channels, layer.offsets.data(), layer.weights.data(), layer.biases.data(),
                         layer.scales.data()};
    layer.pixels = output_side * output_side;
    for (int patch = 0; patch < batch_; ++patch)
      for (int y = 0; y < output_side; ++y)
        for (int x = 0; x < output_side; ++x)
          layer.origins.push_back(((patch * side + y * stride) * side + x * stride) * depth);
    layer.origins.resize(layer.origins.size() + kMaxTilePixels);
    largest_output_ = std::max(largest_output_, layer.origins.size() * channels);
    side = output_side;
    depth = channels;
  }
  if (side != 1 || depth != kOutputs) spec.fail("the last layer must give 16 values");
}

const float* Network::run(const uint8_t* patches, int count) const {
  thread_local Buffer<uint8_t> hidden[2];
  thread_local Buffer<float> outputs;
  const uint8_t* input = patches;
  for (size_t index = 0; index + 1 < layers_.size(); ++index) {
    const Layer& layer = layers_[index];
    uint8_t* output = hidden[index % 2].room_for(largest_output_);
    kernels().convolve_to_bytes(layer.convolution, input, layer.origins.data(), count * layer.pixels, output);
    input = output;
  }
  const Layer& last = layers_.back();
  kernels().convolve_to_floats(last.convolution, input, last.origins.data(), count,
                               outputs.room_for(last.origins.size() * kOutputs));
  return outputs.data();
}

}  // namespace facescan
