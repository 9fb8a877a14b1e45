// Single stages on prepared inputs, for training and tests.
#include <cstring>

#include "bindings/convert.hpp"
#include "nn/network.hpp"
#include "stages/trees.hpp"

namespace facescan {
namespace {

// Rows of row, column and summed votes, for each window of `cell_planes`' result that passes every cutoff.
py::array_t<int32_t> surviving_windows(const TreeScan& trees, const Dense<int8_t>& planes) {
  if (planes.ndim() != 3 || planes.shape(0) != kPlaneKinds) throw py::value_error("planes must be (4, rows, columns)");
  const int rows = int(planes.shape(1)), columns = int(planes.shape(2)), pitch = columns + 2 * kPlaneReach;
  CellPlanes scale{{1, 1, 0, 0, pitch, rows + 2 * kPlaneReach}, nullptr, pitch * (rows + 2 * kPlaneReach), {}};
  Buffer<int8_t> storage;
  scale.data = storage.room_for(size_t(kPlaneKinds) * scale.bytes_per_plane);
  for (int kind = 0; kind < kPlaneKinds; ++kind) {
    scale.offsets[kind] = kind * scale.bytes_per_plane;
    for (int row = 0; row < rows; ++row)
      std::memcpy(scale.data + scale.offsets[kind] + (row + kPlaneReach) * pitch + kPlaneReach, planes.data(kind, row),
                  columns);
  }
  const auto windows = trees.survivors({&scale, 1}, std::array{0.f}, 1).front();
  py::array_t<int32_t> found({py::ssize_t(windows.size()), py::ssize_t(3)});
  int32_t* out = found.mutable_data();
  for (const auto [window, score] : windows)
    for (const int value : {window / pitch - kPlaneReach, window % pitch - kPlaneReach, score}) *out++ = value;
  return found;
}

py::array_t<float> network_outputs(const py::handle& stage, const Dense<uint8_t>& patches) {
  const Network network(to_spec(stage));
  if (patches.ndim() != 3 || patches.shape(1) * patches.shape(2) != network.patch_bytes() ||
      patches.shape(2) != network.patch_size())
    throw py::value_error("the patches are not of the network's size");
  py::array_t<float> outputs({patches.shape(0), py::ssize_t(kOutputs)});
  const size_t area = network.patch_bytes();
  Buffer<uint8_t> batch;
  for (py::ssize_t first = 0; first < patches.shape(0); first += network.batch()) {
    const auto count = int(std::min<py::ssize_t>(network.batch(), patches.shape(0) - first));
    std::copy_n(patches.data(first), count * area, batch.room_for(network.batch() * area));
    std::copy_n(network.run(batch.data(), count), count * kOutputs, outputs.mutable_data(first));
  }
  return outputs;
}

}  // namespace

void bind_training(py::module_& module) {
  py::class_<TreeScan>(module, "TreeScan")
      .def(py::init([](const py::handle& stage) { return std::make_unique<TreeScan>(to_spec(stage)); }))
      .def("surviving_windows", surviving_windows);
  module.def("network_outputs", network_outputs);
}

}  // namespace facescan
