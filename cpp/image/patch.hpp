// Cuts a verifier's input out of the image.
#pragma once

#include "base/candidate.hpp"
#include "image/image.hpp"

namespace facescan {

// `size` by `size` bytes that show `context` times the face's size, with slack behind them. With `colour`, every two
// lines are followed by one of their Cb and Cr.
void sample_patch(const Image& image, const Candidate& face, float context, int size, bool mirrored, bool colour,
                  uint8_t* patch);

}  // namespace facescan
