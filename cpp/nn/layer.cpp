#include "nn/layer.hpp"

#include <array>
#include <cstdlib>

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
  centre_biases();
  plan_short_runs();
}

void Layer::centre_biases() {
  int32_t* const centred = centred_biases_.room_for(channels);
  std::copy_n(biases_.data(), channels, centred);
  const int8_t* weight = weights_.data();
  for (int quad = 0; quad < quads(); ++quad)
    for (int channel = 0; channel < channels; ++channel, weight += 4)
      centred[channel] += 128 * (weight[0] + weight[1] + weight[2] + weight[3]);
}

void Layer::plan_short_runs() {
  constexpr int kShorts = 2 * kChannelBlock, kMostWeight = INT16_MAX / 128;
  for (int block = 0; block < channels; block += kChannelBlock) {
    first_runs_.push_back(int32_t(runs_.size()));
    runs_.emplace_back();
    std::array<int, kShorts> loads{};
    for (int quad = 0; quad < quads(); ++quad) {
      const int8_t* pairs = weights_.data() + 4 * (size_t(quad) * channels + block);
      std::array<int, kShorts> added;
      for (int lane = 0; lane < kShorts; ++lane) {
        added[lane] = std::abs(pairs[2 * lane]) + std::abs(pairs[2 * lane + 1]);
        loads[lane] += added[lane];
      }
      if (std::ranges::max(loads) > kMostWeight) {
        runs_.emplace_back();
        loads = added;
      }
      ShortRun& run = runs_.back();
      ++run.quads;
      for (int lane = 0; lane < kShorts; ++lane)
        run.starts[lane] = int16_t(run.starts[lane] - 128 * (pairs[2 * lane] + pairs[2 * lane + 1]));
    }
  }
}

void Layer::fill_offsets(int pixels_per_row, int32_t* offsets) const {
  for (int row = 0; row < rows; ++row)
    for (int tap = 0; tap < columns * depth; tap += 4) *offsets++ = row * pixels_per_row * depth + tap;
}

}  // namespace facescan
