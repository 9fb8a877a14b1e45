// Compiled once for each target, with that target's flags. All that it includes has internal linkage.
#include "simd/chroma.hpp"
#include "simd/convolution.hpp"
#include "simd/integral.hpp"
#include "simd/luma.hpp"
#include "simd/mct.hpp"
#include "simd/patch.hpp"
#include "simd/planes.hpp"
#include "simd/sgi.hpp"
#include "simd/trees.hpp"

namespace facescan {

const Kernels PYFACESCAN_KERNELS = {
    .name = kTargetName,
    .colour_to_luma = colour_to_luma,
    .every_second_byte = every_second_byte,
    .advance_integral = advance_integral,
    .cell_sums = cell_sums,
    .mean_plane = mean_plane,
    .census_plane = census_plane,
    .gradient_plane = gradient_plane,
    .run_trees = run_trees,
    .sample_patch = sample_patch,
    .sample_chroma = sample_chroma,
    .cell_patch = cell_patch,
    .convolve_to_bytes = convolve<uint8_t>,
    .convolve_to_floats = convolve<float>,
    .advance_gradient_integrals = advance_gradient_integrals,
    .sgi_features = sgi_features,
    .run_svms = run_svms,
    .mct_codes = mct_codes,
};

}  // namespace facescan
