// Chooses the kernels for this processor.
#pragma once

#include <string>
#include <vector>

#include "simd/kernels.hpp"

namespace facescan {

// The targets that this processor runs, best first.
std::vector<std::string> simd_targets();
std::string simd_target();
void use_simd_target(const std::string& name);
const Kernels& kernels();

}  // namespace facescan
