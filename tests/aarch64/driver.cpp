// The engine without Python. It reads a model and frames as rig/arm.py writes them, and prints for each frame one
// line of what detection found and one of what the tracker found.
#include <cstdio>
#include <iomanip>
#include <iostream>

#include "detect/detect.hpp"
#include "simd/dispatch.hpp"
#include "tracking/tracker.hpp"

using namespace facescan;

template <class T>
T next() {
  T value{};
  std::cin >> value;
  return value;
}

std::string next_name() {
  std::string name;
  std::cin >> std::quoted(name);
  return name;
}

template <class T>
std::vector<T> next_block() {
  std::vector<T> values(next<size_t>());
  std::cin.ignore().read(reinterpret_cast<char*>(values.data()), std::streamsize(values.size() * sizeof(T)));
  return values;
}

StageSpec::Values next_values() {
  const std::string type = next_name();
  if (type == "int8") return next_block<int8_t>();
  if (type == "uint8") return next_block<uint8_t>();
  if (type == "int16") return next_block<int16_t>();
  if (type == "int32") return next_block<int32_t>();
  return next_block<float>();
}

StageSpec next_stage() {
  StageSpec spec;
  spec.kind = next_name();
  spec.name = next_name();
  for (int left = next<int>(); left > 0; --left) {
    double& setting = spec.settings[next_name()];
    setting = next<double>();
  }
  for (int left = next<int>(); left > 0; --left) {
    StageSpec::Array& array = spec.arrays[next_name()];
    array = {next_block<int64_t>(), next_values()};
  }
  return spec;
}

void print(const Candidates& faces) {
  for (const Candidate& face : faces) {
    for (const float value : {face.x, face.y, face.width, face.height, face.score, face.quality})
      std::printf("%.9g ", value);
    for (const float value : face.landmarks) std::printf("%.9g ", value);
  }
  std::puts("");
}

int main() {
  std::puts(simd_target().c_str());
  std::vector<StageSpec> specs(next<size_t>());
  std::ranges::generate(specs, next_stage);
  const auto model = std::make_shared<const Model>(specs);
  const Settings settings{
      .min_face = next<float>(), .threshold = next<float>(), .threads = next<int>(), .any_orientation = next<bool>()};
  const bool track = next<bool>();
  Tracker tracker(model);
  for (int left = next<int>(); left > 0; --left) {
    const auto time = next<double>();
    const int height = next<int>(), width = next<int>(), channels = next<int>(), step = next<int>();
    const auto bytes = next_block<uint8_t>();
    const Pixels pixels{bytes.data(), width, height, channels, width * step, step, 1};
    print(detect(*model, pixels, settings, nullptr));
    if (track) print(tracker.update(pixels, settings, time, nullptr).seen.faces);
  }
}
