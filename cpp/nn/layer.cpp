#include "nn/layer.hpp"

namespace facescan {
namespace {

constexpr int kMaxChannels = 512, kMaxTaps = 1 << 14;

// From [channel][tap] to the order in which the kernel reads them.
void interleave(std::span<const int8_t> weights, int channels, int8_t* packed) {
  const int taps = int(weights.size()) / channels;
  for (int channel = 0; channel < channels; ++channel)
    for (int tap = 0; tap < taps; ++tap)
      packed[(tap / 4 * channels + channel) * 4 + tap % 4] = weights[channel * taps + tap];
}

}  // namespace

Layer::Layer(const StageSpec& spec, const std::string& suffix, int input_depth) : depth(input_depth) {
  const std::string weights = "weights" + suffix;
  channels = spec.extent(weights, 0, kChannelBlock, kMaxChannels);
  rows = spec.extent(weights, 1, 1, kMaxPatchSize);
  columns = spec.extent(weights, 2, 1, kMaxPatchSize);
  const int taps = rows * columns * depth;
  if (channels % kChannelBlock || columns * depth % 4 || taps > kMaxTaps)
    spec.fail("'" + weights + "' has the wrong shape");
  interleave(spec.array<int8_t>(weights, {channels, rows, columns, depth}, -63, 63), channels,
             weights_.room_for(size_t(taps) * channels));
  // With these bounds no output leaves the range of an int, where the targets would differ.
  biases_ = Buffer<int32_t>(spec.array<int32_t>("biases" + suffix, {channels}, -1e9, 1e9));
  scales_ = Buffer<float>(spec.array<float>("scales" + suffix, {channels}, 0, 1));
}

void Layer::fill_offsets(int pixels_per_row, int32_t* offsets) const {
  for (int row = 0; row < rows; ++row)
    for (int tap = 0; tap < columns * depth; tap += 4) *offsets++ = row * pixels_per_row * depth + tap;
}

}  // namespace facescan
