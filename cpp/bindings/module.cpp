#include <cstdlib>

#include "bindings/convert.hpp"
#include "simd/dispatch.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace facescan;
  const char* forced = std::getenv("PYFACESCAN_SIMD");
  use_simd_target(forced && *forced ? forced : simd_targets().front());
  module.def("simd_targets", simd_targets);
  module.def("simd_target", simd_target, "The instruction set in use, as PYFACESCAN_SIMD names it.");
  module.def("use_simd_target", use_simd_target);
  bind_detection(module);
  bind_features(module);
  bind_papers(module);
  bind_training(module);
}
