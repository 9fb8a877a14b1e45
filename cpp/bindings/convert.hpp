// Between Python's objects and the engine's.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "base/spec.hpp"
#include "stages/search.hpp"

namespace facescan {

namespace py = pybind11;

template <class T>
using Dense = py::array_t<T, py::array::c_style | py::array::forcecast>;

// From a pyfacescan.luma.Pixels, which must outlive the result.
Pixels to_pixels(const py::tuple& pixels);
// From a pyfacescan.model.Stage.
StageSpec to_spec(const py::handle& stage);
// The fields of a pyfacescan.Faces: boxes clipped to the image, scores from 0 to 1, landmarks or None, ids and
// qualities.
py::tuple to_arrays(const Candidates& faces, const Pixels& pixels, bool landmarks, py::object ids = py::none());

// Holds the luma for as long as the image is in use.
struct Luma {
  explicit Luma(const py::tuple& pixels) : image(luma_image(to_pixels(pixels), storage)) {}
  Buffer<uint8_t> storage;
  Image image;
};

inline void require_cell(double cell) {
  if (!(cell >= 1 && cell <= 1e6)) throw py::value_error("a cell is 1 to a million pixels wide");
}

// Lets go of the GIL. A daemon thread that wants it back after the interpreter has ended is stopped by unwinding,
// which must not pass through a destructor, as it would with py::gil_scoped_release.
template <class Work>
void without_gil(Work work) {
  std::exception_ptr error;
  PyThreadState* state = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  PyEval_RestoreThread(state);
  if (error) std::rethrow_exception(error);
}

void bind_detection(py::module_& module);
void bind_features(py::module_& module);
void bind_papers(py::module_& module);
void bind_training(py::module_& module);

}  // namespace facescan
