// Cuts squares around a face out of the image.
#pragma once

#include "base/candidate.hpp"
#include "image/image.hpp"

namespace facescan {

// A verifier's input: `size` by `size` bytes that show `context` times the face's size, upright and at a standard
// contrast, with slack behind them. With `colour`, every two lines are followed by one of their Cb and Cr.
void sample_patch(const Image& image, const Candidate& face, float context, int size, bool mirrored, bool colour,
                  uint8_t* patch);

// The same in grey, as the picture has it: not turned, and at its own levels.
void sample_levels(const Image& image, const Candidate& face, float context, int size, uint8_t* patch);

}  // namespace facescan
